package bench

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image/png"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/procedural"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/mapfile"
	"github.com/liftcrf/liftcrf/internal/timing"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo"
)

// A prediction holds medians over a few predictions of one pair, in seconds.
type prediction struct {
	Model      string        `json:"model"`
	Size       stereo.Size   `json:"size"`
	Arithmetic nn.Arithmetic `json:"arithmetic"`
	Parts      []part        `json:"parts"`

	// These leave out the files.
	Seconds     float64 `json:"seconds"`
	FastSeconds float64 `json:"fast_seconds"`
}

type part struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// The parts beside the network's own.
const reading, checking, matching, writing = "decoding", "checking and aligning", "rest of matching", "encoding"

// timePrediction times a model on the pair in two files, or with none on a rendered one of KITTI's size.
func timePrediction(ctx context.Context, model string, device nn.Device, paths []string) (*prediction, error) {
	m, err := stereo.Open(model)
	if err != nil {
		return nil, err
	}
	b := predictions{Predictor: stereo.NewPredictor(m)}
	b.Device = device
	if err := b.load(paths); err != nil {
		return nil, err
	}
	s, err := b.InEffect()
	if err != nil {
		return nil, err
	}
	parts, err := b.medians(ctx, true)
	if err != nil {
		return nil, err
	}
	r := &prediction{Model: model, Size: b.size, Arithmetic: cmp.Or(s.Arithmetic, nn.Float32)}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(parts)), func(name string) bool {
		return slices.Contains([]string{reading, checking, matching, writing}, name)
	})
	for _, name := range slices.Concat([]string{reading, checking}, names, []string{matching, writing}) {
		r.Parts = append(r.Parts, part{name, parts[name].Seconds()})
	}
	for _, whole := range []*float64{&r.Seconds, &r.FastSeconds} { // again, since timing the layers slows them
		b.Fast = whole == &r.FastSeconds
		if parts, err = b.medians(ctx, false); err != nil {
			return nil, err
		}
		*whole = (parts[checking] + parts[matching]).Seconds()
	}
	return r, nil
}

type predictions struct {
	*stereo.Predictor
	files [][]byte
	size  stereo.Size
}

func (b *predictions) load(paths []string) error {
	for _, path := range paths {
		file, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		b.files = append(b.files, file)
	}
	if len(paths) > 0 {
		return nil
	}
	const width, height, labels = 1242, 375, 128
	scene := procedural.New(1, 1, dataset.Options{}).Entries[0].Draw(width, height, labels, 1)
	for _, view := range []*dataset.Image{scene.Left, scene.Right} {
		var file bytes.Buffer
		if err := png.Encode(&file, view); err != nil {
			return err
		}
		b.files = append(b.files, file.Bytes())
	}
	return nil
}

// medians leaves out the first prediction, which allocates.
func (b *predictions) medians(ctx context.Context, byLayer bool) (timing.Parts, error) {
	const most, enough = 7, time.Second
	times := map[string][]time.Duration{}
	for round, start := 0, time.Now(); round <= most && (round < 2 || time.Since(start) < enough); round++ {
		parts, err := b.once(ctx, byLayer)
		if err != nil {
			return nil, err
		}
		for name, took := range parts {
			times[name] = append(times[name], took)
		}
	}
	medians := timing.Parts{}
	for name, all := range times {
		slices.Sort(all[1:])
		medians[name] = all[(len(all)+1)/2]
	}
	return medians, nil
}

func (b *predictions) once(ctx context.Context, byLayer bool) (timing.Parts, error) {
	parts, layers, last := timing.Parts{}, timing.Parts{}, time.Now()
	ended := func(name string) {
		parts[name] = time.Since(last)
		last = time.Now()
	}
	if byLayer {
		ctx = timing.With(ctx, layers)
	}
	left, right, err := imagefile.ReadBoth(b.files[0], b.files[1], func(file []byte) (*imagefile.Image, error) { return imagefile.Decode(bytes.NewReader(file)) })
	if err != nil {
		return nil, err
	}
	b.size = stereo.Size{Width: left.Width, Height: left.Height}
	ended(reading)
	pair, err := dataset.Capture{}.Preparer().Prepare(&dataset.Pair{Left: (*dataset.Image)(left.Image), Right: (*dataset.Image)(right.Image)})
	if err != nil {
		return nil, err
	}
	ended(checking)
	p, err := b.PredictWidening(ctx, pair)
	if err != nil {
		return nil, err
	}
	ended(matching)
	err = mapfile.Encode(io.Discard, "map.png", (*mapfile.Map)(p.Disparity))
	ended(writing)
	for name, took := range layers {
		parts[name] = took
		parts[matching] -= took
	}
	return parts, err
}

func (r *prediction) table() string {
	var text strings.Builder
	fmt.Fprintf(&text, "pair     %dx%d, model %s, arithmetic %s\n\n%-22s %9s\n", r.Size.Width, r.Size.Height, r.Model, r.Arithmetic, "a prediction", "ms")
	for _, p := range slices.Concat(r.Parts, []part{{"all but the files", r.Seconds}, {"that with --fast", r.FastSeconds}}) {
		fmt.Fprintf(&text, "%-22s %9.1f\n", p.Name, 1e3*p.Seconds)
	}
	return text.String()
}
