package cascade

import (
	"context"
	"errors"
	"fmt"
	"image"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// Kind implements [kind.Design].
func (d Design) Kind() kind.Kind { return &cascade{design: d} }

// A cascade is the kind of a [Design]. It has no step beside the network.
type cascade struct {
	design Design

	integers    *nn.Network // the last that has predicted
	calibration []float32   // of that
}

func (*cascade) Traits() kind.Traits {
	return kind.Traits{
		Preset: "cascade", Search: "every disparity", Integers: true, Overlap: 128, Block: 16, BandMemory: 800_000_000,
		Levels:    slices.Sorted(maps.Keys(levels)),
		Inference: kind.Inference{Solving: kind.Solving{Level: "ground"}, Subpixel: true},
	}
}

func (*cascade) Check(m *kind.Model) error {
	if m.Edges != nil || m.Pruner != nil || len(m.Networks) > 0 || len(m.Numbers) > min(len(calibrationOf(m)), 1) {
		return errors.New("a cascade has no part beside its network and its calibration")
	}
	return checkPairwise(m.Pairwise)
}

func checkPairwise(p kind.Pairwise) error {
	if p != (kind.Pairwise{Weight: p.Weight}) {
		return errors.New("a cascade learns the costs of its edges: of the pairwise term, give only the weight, which scales them")
	}
	return nil
}

func (*cascade) Resolve(m *kind.Model, s kind.Inference) (kind.Inference, error) {
	s.Level = strings.ToLower(s.Level)
	if s.Fast && (s.Level == "ground" || s.Level == "unpruned" && m.Solving.Level == s.Level) {
		s.Level = "blocks2"
	}
	s.Labels = labelsAt(m, s.Level, s.Labels)
	own, known := levels[s.Level]
	switch {
	case s.Solver != "" || s.Iterations != 0:
		return s, errors.New("a cascade sweeps its own CRFs, and takes no `solver` or `iterations`: `fast` and `level` trade accuracy for time")
	case s.Vote || s.Detail || s.CrossCheck:
		return s, errors.New("a cascade has no `vote`, `detail` or `cross_check`: to leave out doubtful pixels, give `min_confidence`")
	case !known || own.crossEntropy:
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(levels)), func(name string) bool { return name == schedules.CrossEntropy })
		return s, fmt.Errorf("a cascade does not predict at the level %q: choose from %s", s.Level, strings.Join(names, ", "))
	case s.Fast && s.Level != "blocks2" && s.Level != m.Solving.Level:
		return s, fmt.Errorf("on a cascade, `fast` is the level blocks2: leave out `fast` or the level %s", s.Level)
	}
	var err error
	s.Arithmetic, err = arithmeticOf(m, s)
	return s, errors.Join(err, checkPairwise(s.Pairwise))
}

// labelsAt returns the labels of a prediction that asks for so many. Unpruned, every disparity would take gigabytes, so 0 means the model's own.
func labelsAt(m *kind.Model, level string, labels int) int {
	if level == "unpruned" && labels == 0 {
		return m.Labels
	}
	return labels
}

// A search is a range of labels at the coarsest scale.
type search struct{ first, count int }

// searchOf returns the range of the disparities from 0 to labels-1. For 0 labels, it reaches from minus a quarter of the width
// to three quarters of it, or in a small image to all of it. Beyond that, two cameras share too little of their view.
func searchOf(labels, width int) search {
	const small = 512 / coarsest
	if labels > 0 {
		return search{0, (labels+coarsest-2)/coarsest + 1}
	}
	s := across(width)
	s.count = min(s.count, max((s.first+s.count)*3/4, small)-s.first)
	return s
}

// across returns the range from minus a quarter of a width to all of it.
func across(width int) search {
	cells := (width + coarsest - 1) / coarsest
	return search{-cells / 4, cells + cells/4}
}

func (s search) holds(d float32) bool {
	return d >= float32(coarsest*s.first) && d <= float32(coarsest*(s.first+s.count-1))
}

// input returns the network's for two images that have the same columns.
func (s search) input(left, right nn.Image, level string, weight float64) nn.Input {
	return nn.Input{Left: left, Right: right, Labels: s.count, FirstLabel: s.first, Level: level, Others: map[string]nn.Image{weightInput: number(weight)}}
}

// input is [search.input] for a crop.
func input(crop *dataset.Crop, s search, level string, weight float64) nn.Input {
	view := func(pix []float32) nn.Image {
		return nn.Image{Width: crop.Width, Height: crop.Height, Channels: dataset.Channels, Pix: pix}
	}
	return s.input(view(crop.Left), view(crop.Right), level, weight)
}

func number(x float64) nn.Image {
	return nn.Image{Width: 1, Height: 1, Channels: 1, Pix: []float32{float32(x)}}
}

// weighted returns a map as the network takes it: each disparity that counts, and a weight.
func weighted(m *disparity.Map, counts func(d float32) bool, weight float32) nn.Image {
	im := nn.Image{Width: m.Width, Height: m.Height, Channels: 2, Pix: make([]float32, 2*len(m.Pix))}
	for i, d := range m.Pix {
		if counts(d) {
			im.Pix[2*i], im.Pix[2*i+1] = d, weight
		}
	}
	return im
}

func (c *cascade) Predict(ctx context.Context, j *kind.Job, pair *dataset.Pair) (*kind.Prediction, error) {
	network, channels := j.Model.Network, dataset.Channels
	if j.Arithmetic == nn.Int8 {
		network, channels = c.inIntegers(j.Model), pair.Channels()
	}
	p, err := j.Match(pair, func(v kind.View) (*kind.Prediction, error) {
		hints, s := v.Hints(1), searchOf(v.Labels, v.Pair.Left.Width)
		left, right := v.Pair.Rows()
		return v.InBands(func(band image.Rectangle) (*kind.Prediction, error) {
			part := func(row func([]float32, int)) nn.Image {
				return nn.Image{Width: band.Dx(), Height: band.Dy(), Channels: channels, Row: func(dst []float32, y int) { row(dst, band.Min.Y+y) }}
			}
			in := s.input(part(left), part(right), j.Level, j.Pairwise.Weight)
			if hints != nil {
				in.Others[hintsInput] = weighted(hints.Crop(band), s.holds, 1)
			}
			if j.Validating {
				return predict(ctx, network, in, unaryHead)
			}
			return predict(ctx, network, in)
		})
	})
	if err == nil && !j.Subpixel {
		for i, d := range p.Disparity.Pix {
			p.Disparity.Pix[i] = float32(math.Round(float64(d)))
		}
	}
	return p, err
}

// predict returns the maps, with that before the last CRF if its head is among the further ones.
func predict(ctx context.Context, network *nn.Network, in nn.Input, further ...string) (*kind.Prediction, error) {
	heads, err := network.Heads(ctx, in, append(further, disparityHead, confidenceHead)...)
	mapOf := func(head string) *disparity.Map {
		if heads[head].Data == nil {
			return nil
		}
		return &disparity.Map{Width: in.Left.Width, Height: in.Left.Height, Pix: heads[head].Data}
	}
	return &kind.Prediction{Disparity: mapOf(disparityHead), Network: mapOf(unaryHead), Confidence: mapOf(confidenceHead)}, err
}

// Warnings has none, since only a user's own number of labels can leave out a disparity.
func (*cascade) Warnings(*dataset.Pair, *kind.Prediction) []string { return nil }

// CRFMemory counts the whole graph, of which the CRFs are a part.
func (c *cascade) CRFMemory(m *kind.Model, size image.Point, labels int) memory.Bytes {
	const volumes, perWidth, beside = 11, 5, 60 // arrays with every label, with the sweeps' copies, and bytes for each pixel
	cell := coarsest                            // of the finest scale that has every label
	if m.Solving.Level == "unpruned" {
		cell = finest
	}
	perPixel := volumes*4*searchOf(labels, size.X).count*coarsest/(cell*cell*cell) + perWidth*c.design.Width + beside
	return memory.Bytes(size.X * size.Y * perPixel)
}

// NetworkMemory returns what training takes beyond [cascade.CRFMemory].
func (c *cascade) NetworkMemory(m *kind.Model, size image.Point, _ int, training bool) (memory.Bytes, error) {
	if !training {
		return 0, nil
	}
	const (
		step, fitting = 6, 3      // times as much as a prediction
		sideBySide    = 320 << 20 // the most that several crops take together
		beside        = 48 << 20  // the graphs, and the textures of the rendered scenes
	)
	prediction := c.CRFMemory(m, size, 0)
	crops := max(step*prediction, min(memory.Bytes(runtime.GOMAXPROCS(0))*step*prediction, sideBySide))
	return crops + fitting*prediction + beside, nil
}
