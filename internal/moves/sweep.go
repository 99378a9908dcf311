package moves

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
)

// A Method makes the moves on a Problem.
type Method interface {
	// Begin is called once the problem is ready.
	Begin()
	// Expand lowers the energy by giving some nodes the current move's label, or changes nothing.
	Expand() (changed bool)
}

// Settings are the public solvers' fields.
type Settings struct {
	Iterations int
	Tolerance  float64
	Observe    func(crf.Progress)
}

const defaultTolerance = 1e-4

// Solve sweeps over the labels until the settings say to stop. It keeps the contract of [crf.Solver].
func (p *Problem) Solve(ctx context.Context, m *crf.Model, start crf.Labelling, method Method, s Settings) (crf.Result, error) {
	if err := m.Check(start); err != nil {
		return crf.Result{}, err
	}
	x := slices.Clone(start)
	if start == nil {
		x = m.Cheapest()
	}
	result := crf.NewResult(m, slices.Clone(x))
	p.reset(m, x)
	method.Begin()
	for idle := 0; ; {
		result.Iterations++
		var err error
		for label := int32(0); int(label) < p.labels && idle < p.labels; label++ {
			if err = ctx.Err(); err != nil {
				break
			}
			idle++
			if p.offer(label, method) {
				idle = 1
			}
			result.Work += int64(p.start[label+1] - p.start[label])
		}
		gain := 0.0
		if energy := m.Energy(x); energy < result.Energy { // the integer energy fell, but rounding might hide a rise
			gain, result.Energy = result.Energy-energy, energy
			copy(result.Labelling, x)
		}
		if s.Observe != nil {
			s.Observe(crf.Progress{Iteration: result.Iterations, Energy: result.Energy, LowerBound: math.Inf(-1)})
		}
		switch {
		case err != nil:
			result.Status = crf.Cancelled
			return result, err
		case idle == p.labels || gain <= max(0, cmp.Or(s.Tolerance, defaultTolerance)*(result.Energy-p.floor)):
			return result, nil
		case result.Iterations == s.Iterations:
			result.Status = crf.IterationLimit
			return result, nil
		}
	}
}

func (p *Problem) offer(label int32, method Method) (changed bool) {
	from, to := p.start[label], p.start[label+1]
	if p.Model.Active == nil {
		p.Move = Move{label, p.nodes, p.unary[from:to]}
		return method.Expand()
	}
	nodes := p.nodes[from:to]
	for k, i := range nodes {
		p.column[i] = p.unary[from+k]
	}
	p.Move = Move{label, nodes, p.column}
	changed = method.Expand()
	for _, i := range nodes {
		p.column[i] = Barred
	}
	return changed
}
