package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/npz"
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

// list takes each .npz file as a scene, and the other files two by two, as a left and a right image.
func (f sceneFlags) list(paths []string) (list []scenes.Scene, err error) {
	energy, err := f.pairEnergy()
	for _, path := range paths {
		_, missing := os.Stat(path)
		err = cmp.Or(err, missing)
	}
	if err != nil {
		return nil, err
	}
	limit := cmp.Or(f.memory, memory.Default)
	for ; len(paths) > 0; paths = paths[1:] {
		first := paths[0]
		scene := scenes.Scene{Name: first, Files: []string{first}, Read: func(context.Context) (*crf.Model, error) { return readArrays(first, limit) }}
		if !isNPZ(first) {
			paths = paths[1:]
			if len(paths) == 0 || isNPZ(paths[0]) {
				return nil, usage.Errorf("%s is not a .npz file, so it is a left image, and a right image must follow it", first)
			}
			right := paths[0]
			scene.Files = append([]string{first, right}, energy.files...)
			scene.Read = func(ctx context.Context) (*crf.Model, error) { return energy.read(ctx, first, right, limit) }
		}
		list = append(list, scene)
	}
	return list, nil
}

func isNPZ(path string) bool { return strings.EqualFold(filepath.Ext(path), ".npz") }

func readArrays(path string, limit memory.Bytes) (*crf.Model, error) {
	p, err := npz.ReadFile(path, npz.Limit{Memory: limit})
	if err != nil {
		return nil, err
	}
	return p.Model, nil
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
