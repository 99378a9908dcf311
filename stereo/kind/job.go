package kind

import (
	"cmp"
	"fmt"
	"image"
	"sort"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/memory"
)

// A Job is a model with the settings that its kind has resolved. Model.Pairwise and Model.Solving are those of the settings.
type Job struct {
	Kind  Kind
	Model *Model
	Inference

	// Limit is the most that the process may take for the job, or 0.
	Limit memory.Bytes

	// Validating says that the caller reads [Prediction.Network].
	Validating bool
}

// Match calls find with a pair at the job's scale, and returns its maps at the pair's own size.
// It refuses a pair that needs too much memory.
func (j *Job) Match(pair *dataset.Pair, find func(View) (*Prediction, error)) (*Prediction, error) {
	size := pair.Left.Bounds().Size()
	if err := j.CheckSize(size); err != nil {
		return nil, err
	}
	p, err := find(View{Pair: j.Scale.apply(pair), Labels: j.Scale.Of(j.Labels), job: j, hints: pair.Hints, rows: j.bandRows(size)})
	if err != nil {
		return nil, err
	}
	p = j.Scale.undo(p, size.X, size.Y)
	p.Labels, p.Scale = j.Labels, j.Scale
	return p, nil
}

// A View is a pair and its labels at a job's scale.
type View struct {
	Pair   *dataset.Pair
	Labels int

	job   *Job
	hints *disparity.Map // at the pair's own size
	rows  int            // that each band contributes
}

// Mirrored returns the view of [dataset.Pair.Mirrored].
func (v View) Mirrored() View {
	v.Pair = v.Pair.Mirrored()
	if v.hints != nil {
		v.hints = v.hints.Mirrored()
	}
	return v
}

// Hints returns the pair's hints for the view's cells of so many pixels a side, and in units of that side. It is nil if there are none.
func (v View) Hints(stride int) *disparity.Map {
	if v.hints == nil {
		return nil
	}
	cells := disparity.New((v.Pair.Left.Width+stride-1)/stride, (v.Pair.Left.Height+stride-1)/stride)
	side := v.job.Scale.step() * float32(stride)
	for i, d := range v.hints.Pix {
		if disparity.Known(d) {
			x, y := float32(i%v.hints.Width)/side, float32(i/v.hints.Width)/side
			cells.Pix[int(y)*cells.Width+int(x)] = d / side
		}
	}
	return cells
}

// InBands calls find for overlapping bands of rows that fit in memory, and joins their maps, which have the bands' sizes.
func (v View) InBands(find func(band image.Rectangle) (*Prediction, error)) (*Prediction, error) {
	bounds := v.Pair.Left.Bounds()
	width, height := bounds.Dx(), bounds.Dy()
	if v.rows >= height {
		return find(bounds)
	}
	var whole []*disparity.Map
	for n, band := range v.job.cut(bounds, v.rows) {
		top := n * v.rows
		part, err := find(band)
		if err != nil {
			return nil, err
		}
		if top == 0 {
			whole = part.maps()
		}
		for k, m := range part.maps() {
			if m == nil {
				continue
			}
			if top == 0 {
				whole[k] = disparity.New(width, height)
			}
			copy(whole[k].Pix[top*width:min(top+v.rows, height)*width], m.Pix[(top-band.Min.Y)*width:])
		}
	}
	return &Prediction{Disparity: whole[0], Network: whole[1], Confidence: whole[2], Further: whole[3:]}, nil
}

// Bands returns those of [View.InBands] for a pair of a size, or refuses it as [Job.CheckSize] does.
func (j *Job) Bands(pair image.Point) ([]image.Rectangle, error) {
	if err := j.CheckSize(pair); err != nil {
		return nil, err
	}
	return j.cut(image.Rect(0, 0, j.Scale.Of(pair.X), j.Scale.Of(pair.Y)), j.bandRows(pair)), nil
}

// cut returns the overlapping bands of an image, of which each contributes so many rows.
func (j *Job) cut(bounds image.Rectangle, rows int) (bands []image.Rectangle) {
	overlap := j.Kind.Traits().Overlap
	for top := 0; top < bounds.Dy(); top += rows {
		bands = append(bands, image.Rect(0, top-overlap, bounds.Dx(), top+rows+overlap).Intersect(bounds))
	}
	return bands
}

// CheckSize refuses a pair of which not even a band fits in memory.
func (j *Job) CheckSize(pair image.Point) error {
	return j.checkBand(pair, min(j.Scale.Of(pair.Y), 3*j.Kind.Traits().Overlap), cmp.Or(j.Memory, memory.Default))
}

// checkBand refuses to solve so many rows at once, counted at the job's scale, with a limit on their CRFs.
func (j *Job) checkBand(pair image.Point, rows int, limit memory.Bytes) error {
	band, labels := image.Pt(j.Scale.Of(pair.X), rows), j.Scale.Of(j.Labels)
	crfs := j.Kind.CRFMemory(j.Model, band, labels)
	if j.Limit > 0 {
		network, err := j.Kind.NetworkMemory(j.Model, band, labels, false)
		if err != nil {
			return err
		}
		need := memory.Program + j.mapMemory(pair) + network + crfs*5/4 // Fast-PD and the garbage between collections take more
		if err := memory.Check(describe(pair, j.Labels), need, j.Limit); err != nil {
			return err
		}
	}
	return memory.Check(describe(band, labels), crfs, limit)
}

func describe(size image.Point, labels int) string {
	if labels == 0 {
		return fmt.Sprintf("%dx%d pixels", size.X, size.Y)
	}
	return fmt.Sprintf("%dx%d pixels with %d labels", size.X, size.Y, labels)
}

// mapMemory counts what bands do not reduce: the images, the truth and the maps, at the pair's own size and at the job's.
func (j *Job) mapMemory(pair image.Point) memory.Bytes {
	own, scaled := 56, 40 // bytes for each pixel
	if j.CrossCheck {
		scaled += 48
	}
	if j.Vote {
		scaled += 64
	}
	return memory.Bytes(own*pair.X*pair.Y + scaled*j.Scale.Of(pair.X)*j.Scale.Of(pair.Y))
}

// bandRows returns how many rows each band of a pair contributes, at the job's scale. [Job.CheckSize] has accepted the pair.
func (j *Job) bandRows(pair image.Point) int {
	t := j.Kind.Traits()
	height, limit, least := j.Scale.Of(pair.Y), cmp.Or(j.Memory, t.BandMemory, memory.Default), 3*t.Overlap
	if height <= least || j.checkBand(pair, height, limit) == nil {
		return height
	}
	more := sort.Search((height-least)/t.Block, func(k int) bool { return j.checkBand(pair, least+(k+1)*t.Block, limit) != nil })
	return t.Overlap + more*t.Block
}
