package schedules_test

import (
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/traits"
	"github.com/liftcrf/liftcrf/lift"
)

type wrapping struct{ crf.Solver }

func (w wrapping) Unwrap() crf.Solver { return w.Solver }

func TestClustersAreFixedOnlyIfEveryLiftersAre(t *testing.T) {
	byCost := func(base crf.Solver) crf.Solver {
		return &lift.Solver{Base: base, Partition: func(m *crf.Model) crf.Partition { return lift.TopK(m, 1) }}
	}
	for name, c := range map[string]struct {
		solver   crf.Solver
		clusters int
		fixed    bool
	}{
		"no lifter":          {wrapping{newLevel(t, "ground")}, 0, false},
		"wrapped blocks":     {wrapping{wrapping{newLevel(t, "blocks2")}}, 24 * 24, true},
		"blocks in blocks":   {&lift.Blocks{Base: newLevel(t, "blocks2"), Side: 4}, 12 * 12, true},
		"top1 within blocks": {&lift.Blocks{Base: wrapping{newLevel(t, "top1")}, Side: 2}, 24 * 24, false},
		"blocks within top1": {byCost(newLevel(t, "blocks2")), 12, false},
	} {
		found, clusters := traits.Of(c.solver), 0
		if found.Clusters != nil {
			clusters = found.Clusters(patches(1)).Clusters
		}
		if clusters != c.clusters || found.FixedClusters != c.fixed {
			t.Errorf("%s: %d clusters, and fixed is %v; want %d and %v", name, clusters, found.FixedClusters, c.clusters, c.fixed)
		}
	}
}

// The pruner is fitted at the solves 0 and 4, and audited at solve 2.
func TestAWrappedGroundIsSkippedAndAudited(t *testing.T) {
	solver := wrapping{&lift.Blocks{Base: newLevel(t, "ground"), Side: 2}}
	found := traits.Of(solver)
	if found.Skip() {
		t.Fatal("the solve that fits the pruner was skipped")
	}
	solve(t, solver, patches(0))
	if !found.Skip() || found.Audit() != nil {
		t.Fatal("solve 1 was not skipped, or there is an audit before it")
	}
	solve(t, solver, patches(2))
	if found.Audit() == nil || !found.Skip() || found.Skip() {
		t.Error("solve 2 has no audit, or others than solve 3 were skipped")
	}
}
