package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/ibyl/scenes"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// sceneFlags say how the arguments of ibyl become CRFs.
type sceneFlags struct {
	model, energy string
	labels        int
	memory        memory.Bytes
}

// A pairEnergy makes the CRF of a stereo pair.
type pairEnergy struct {
	crf    func(context.Context, *dataset.Pair) (*crf.Model, error)
	labels int
	files  []string // that it was read from
}

func (f sceneFlags) list(paths []string) ([]scenes.Scene, error) {
	energy, err := f.pairEnergy()
	if err != nil {
		return nil, err
	}
	limit := cmp.Or(f.memory, memory.Default)
	return scenes.List(paths, scenes.Settings{Memory: limit, Pair: func(left, right string) scenes.Scene {
		read := func(ctx context.Context) (*crf.Model, error) { return energy.read(ctx, left, right, limit) }
		return scenes.Scene{Name: left, Files: append([]string{left, right}, energy.files...), Read: read}
	}})
}

func (f sceneFlags) pairEnergy() (pairEnergy, error) {
	switch {
	case f.model != "" && f.energy != "":
		return pairEnergy{}, usage.Errorf("give --model or --energy, not both")
	case f.labels < 0 || f.labels > kind.MaxLabels:
		return pairEnergy{}, usage.Errorf("--labels must be from 1 to %d", kind.MaxLabels)
	case f.model != "":
		model, err := stereo.Open(f.model)
		if err != nil {
			return pairEnergy{}, err
		}
		model.Labels = cmp.Or(f.labels, model.Labels)
		return pairEnergy{crf: model.CRF, labels: model.Labels, files: []string{stereo.FileOf(f.model)}}, nil
	}
	classical, err := stereo.NewClassical(cmp.Or(f.energy, "middlebury"))
	if err != nil {
		return pairEnergy{}, wrongCall(err)
	}
	classical.Labels = cmp.Or(f.labels, classical.Labels)
	return pairEnergy{labels: classical.Labels, crf: func(_ context.Context, pair *dataset.Pair) (*crf.Model, error) {
		return classical.CRF(pair.Left, pair.Right)
	}}, nil
}

func (e pairEnergy) read(ctx context.Context, left, right string, limit memory.Bytes) (*crf.Model, error) {
	pair, err := dataset.ReadPair(left, right)
	if err != nil {
		return nil, err
	}
	width, height := pair.Left.Width, pair.Left.Height
	what := fmt.Sprintf("%s: %dx%d pixels with %d labels", left, width, height, e.labels)
	if err := memory.Check(what, memory.GridCRF(width, height, e.labels), limit); err != nil {
		return nil, err
	}
	m, err := e.crf(ctx, pair)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", left, err)
	}
	return m, nil
}
