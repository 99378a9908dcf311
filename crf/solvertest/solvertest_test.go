package solvertest_test

import (
	"context"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/solvertest"
)

// cheapest is the least that keeps the contract: it ignores the edges.
type cheapest struct{}

func (cheapest) Solve(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, error) {
	if err := m.Check(start); err != nil {
		return crf.Result{}, err
	}
	result := crf.NewResult(m, m.Cheapest())
	if start != nil && m.Energy(start) < result.Energy {
		result = crf.NewResult(m, append(crf.Labelling{}, start...))
	}
	err := ctx.Err()
	if err != nil {
		result.Status = crf.Cancelled
	}
	return result, err
}

func TestCheapestPasses(t *testing.T) {
	solvertest.Run(t, func() crf.Solver { return cheapest{} }, solvertest.Promise{Gap: 1})
}
