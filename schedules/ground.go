package schedules

import (
	"context"
	"encoding/json"
	"errors"
	"math"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/internal/traits"
)

// Pruning holds the settings of the ground level.
type Pruning struct {
	Lambda float64 `toml:"lambda" comment:"a larger value prunes fewer labels"`
	Refit  int     `toml:"refit" comment:"solves between two fits of the pruner; 0 fits it once"`
}

func (p Pruning) check() error {
	if !(p.Lambda >= 0) || math.IsInf(p.Lambda, 0) || p.Refit < 0 {
		return errors.New("pruning.lambda and pruning.refit must be numbers that are not negative")
	}
	return nil
}

// Ground solves full CRFs with IbyL, and fits the pruner on the models that it is given: on the first, and again
// after every Refit solves, since a network's unaries drift as it learns. Half-way between two fits it audits the
// pruner against an unpruned solve.
//
// So, unlike other solvers, its result depends on earlier calls. MarshalBinary saves all that it has learnt.
type Ground struct {
	Base crf.Solver
	Pruning

	solver ibyl.Solver
	state  groundState
	audit  *traits.Audit
}

type groundState struct {
	Pruner *ibyl.Pruner `json:"pruner"`
	Solves int          `json:"solves"`
}

// Solve implements [crf.Solver]. The result's Work includes fitting and auditing.
func (g *Ground) Solve(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, error) {
	if m.Active != nil { // it has been pruned already, so the solver passes it on
		return (&ibyl.Solver{Base: g.Base}).Solve(ctx, m, start)
	}
	age, extra := g.age(), &workCounter{Solver: g.Base}
	if age == 0 {
		pruner, err := ibyl.Fit(ctx, []*crf.Model{m}, extra, ibyl.Options{Lambda: g.Lambda})
		if err != nil && ctx.Err() == nil { // the solve below answers a cancelled call
			return crf.Result{}, err
		}
		g.state.Pruner = pruner
	}
	g.solver.Base, g.solver.Pruner, g.audit = g.Base, g.state.Pruner, nil
	result, err := g.solver.Solve(ctx, m, start)
	if err != nil {
		return result, err
	}
	if g.Refit > 0 && age == g.Refit/2 {
		unpruned, err := extra.Solve(ctx, m, start)
		if err != nil {
			result.Status = unpruned.Status
			return result, err
		}
		gap := crf.Gap(result.Energy, unpruned.Energy, m.Energy(m.Cheapest()))
		g.audit = &traits.Audit{Gap: 100 * gap, Pruned: 100 * g.solver.Pruned(unpruned.Labelling)}
	}
	g.state.Solves++
	result.Work += extra.work
	return result, nil
}

// age returns the number of solves since the pruner was fitted. At 0 a fit is due.
func (g *Ground) age() int {
	if g.Refit > 0 {
		return g.state.Solves % g.Refit
	}
	return g.state.Solves
}

// Skip counts the next solve as done, so that a copy can make it. A solve that fits the pruner cannot be skipped.
func (g *Ground) Skip() bool {
	if g.age() == 0 {
		return false
	}
	g.state.Solves++
	return true
}

// Terms returns the terms that Base takes.
func (g *Ground) Terms() crf.Terms { return crf.TermsOf(g.Base) }

// Audit returns the one that the last solve made, or nil.
func (g *Ground) Audit() *traits.Audit { return g.audit }

// MarshalBinary implements [encoding.BinaryMarshaler].
func (g *Ground) MarshalBinary() ([]byte, error) { return json.Marshal(g.state) }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (g *Ground) UnmarshalBinary(data []byte) error { return json.Unmarshal(data, &g.state) }

type workCounter struct {
	crf.Solver
	work int64
}

func (w *workCounter) Solve(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, error) {
	result, err := w.Solver.Solve(ctx, m, start)
	w.work += result.Work
	return result, err
}

func (w *workCounter) Terms() crf.Terms { return crf.TermsOf(w.Solver) }
