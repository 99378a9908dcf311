// Package grid holds what the chain and the pyramid share: one CRF on a grid of cells, whose unaries are a network's
// probabilities. A chain's cells are single pixels.
package grid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo/internal/vote"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// Kind has the methods of a [kind.Kind] that depend only on the geometry.
type Kind struct {
	stride int // the side of a cell, and the disparity between two labels
	reach  int // the rows of context that the network needs

	// What is kept from one pair to the next.
	solver  crf.Solver
	solving kind.Solving
	pruner  *ibyl.Pruner
	unaries []float32
	band    dataset.Crop
}

// New returns the kind whose cells have a side of stride pixels, and whose network needs reach rows of context.
func New(stride, reach int) *Kind { return &Kind{stride: stride, reach: reach} }

// thoroughIterations are enough for a weak network, whose stiff edges settle slowly.
const thoroughIterations = 10

// thorough is how a model is solved until [Kind.Fit] has shown that a cheaper way does no harm.
func thorough(solver string) kind.Solving {
	return kind.Solving{Solver: solver, Iterations: thoroughIterations, Level: "unpruned"}
}

// Traits returns those that both kinds have.
func (k *Kind) Traits() kind.Traits {
	block := 16 * k.stride // the side of the ground level's coarsest groups, so that a band has the whole image's
	return kind.Traits{
		Inference: kind.Inference{Solving: thorough("trws"), Subpixel: true, CrossCheck: true, Vote: true, Detail: true},
		Overlap:   max(2, (k.reach+8)/block+1) * block,
		Block:     block,
		FitCrop:   prunerCrop,
	}
}

// Check implements [kind.Kind].
func (k *Kind) Check(m *kind.Model) error {
	return vote.Check(m)
}

// Resolve checks the solver and the level, and leaves out a vote that the model lacks.
func (k *Kind) Resolve(m *kind.Model, s kind.Inference) (kind.Inference, error) {
	s.Solver, s.Level = strings.ToLower(s.Solver), strings.ToLower(s.Level)
	s.Vote = s.Vote && m.Networks[vote.Part] != nil
	if s.Steady {
		s.Labels = cmp.Or(s.Labels, m.Labels)
	}
	if s.Fast && s.Scale == kind.DoubleSize {
		return s, errors.New("give `fast` or `fine`, but not both")
	}
	_, err := newSolver(s.Solving, s.Levels, m.Pruner)
	return s, err
}

func newSolver(s kind.Solving, levels map[string]schedules.Level, pruner *ibyl.Pruner) (crf.Solver, error) {
	base, baseErr := schedules.NewSolver(s.Solver, s.Iterations)
	level, levelErr := schedules.Solvers{Custom: levels, Pruner: pruner}.Level(s.Level)
	if err := errors.Join(baseErr, levelErr); err != nil {
		return nil, err
	}
	return level(base), nil
}

// Warnings says when the labels do not reach all of a pair's disparities.
func (k *Kind) Warnings(_ *dataset.Pair, p *kind.Prediction) []string {
	const many = 2 // percent
	labels, step := Ceil(p.Scale.Of(p.Labels), k.stride), float32(k.stride)*2/float32(p.Scale.Of(2))
	share := p.Disparity.ShareFrom((float32(labels) - 1.5) * step)
	if share > many && float64(share)-noiseShare(p.Disparity, labels, step) > many {
		return []string{fmt.Sprintf("%v%% of the pixels are at the last label; try more `labels` than %d", share, p.Labels)}
	}
	return nil
}

// noiseShare returns the percentage of pixels at the rarest label. False matches give about so many to every label.
func noiseShare(m *disparity.Map, labels int, step float32) float64 {
	counts := make([]int, labels)
	for _, d := range m.Pix {
		if d >= 0 {
			counts[min(int(d/step+0.5), labels-1)]++
		}
	}
	return 100 * float64(slices.Min(counts)) / float64(len(m.Pix))
}

// CRFMemory implements [kind.Kind].
func (k *Kind) CRFMemory(m *kind.Model, size image.Point, labels int) memory.Bytes {
	neighbours := 4 + 2*len(term(m.Pairwise).furtherOffsets())
	plain := memory.GridCRF(Ceil(size.X, k.stride), Ceil(size.Y, k.stride), k.on(m, labels).cellLabels())
	return plain * memory.Bytes(neighbours) / 4
}

// NetworkMemory implements [kind.Kind].
func (k *Kind) NetworkMemory(m *kind.Model, size image.Point, labels int, training bool) (memory.Bytes, error) {
	model, left := k.on(m, labels), nn.Image{Width: size.X, Height: size.Y, Channels: dataset.Channels}
	in := nn.Input{Left: left, Right: left, Labels: model.cellLabels()}
	in.Right.Width += model.cropLabels() - 1
	bytes, err := m.Network.Memory(in, training)
	return memory.Bytes(bytes), err
}

// CRF implements [kind.Explicit].
func (k *Kind) CRF(ctx context.Context, m *kind.Model, pair *dataset.Pair) (*crf.Model, error) {
	model := k.on(m, 0)
	return model.crfOf(ctx, pair.Crop(pair.Left.Bounds(), model.cropLabels()), nil)
}
