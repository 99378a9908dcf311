package lift_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/expansion"
	"github.com/liftcrf/liftcrf/crf/solvertest"
	"github.com/liftcrf/liftcrf/lift"
)

func top1(m *crf.Model) crf.Partition { return lift.TopK(m, 1) }

func connected(m *crf.Model) crf.Partition { return lift.Connected(m, top1(m)) }

func TestContract(t *testing.T) {
	for name, solver := range map[string]lift.Solver{
		"top1":        {Partition: top1},
		"shortlisted": {Partition: connected, Shortlist: 1},
	} {
		t.Run(name, func(t *testing.T) {
			solvertest.Run(t, func() crf.Solver {
				return &lift.Solver{Base: &expansion.Solver{}, Partition: solver.Partition, Shortlist: solver.Shortlist}
			}, solvertest.Promise{Gap: math.Nextafter(1, 0)})
		})
	}
}

func TestShortlistsHoldOwnAndNeighbouringLabels(t *testing.T) {
	m := chain(0, 0, 0)
	m.Distance = crf.Potts(4)
	m.Unary = []float32{-9, 0, 0, 0 /**/, -0.1, -0.2, 0, 0 /**/, 0, 0, 0, -9}
	result, err := (&lift.Solver{Base: &expansion.Solver{}, Partition: connected, Shortlist: 1}).Solve(t.Context(), m, nil)
	if err != nil {
		t.Fatal(err)
	}
	// The lists are {0, 1}, {0, 1, 3} and {1, 3}.
	if want := (crf.Labelling{0, 0, 3}); !slices.Equal(result.Labelling, want) || result.ActiveRatio != 7.0/12 {
		t.Errorf("got %v with %v of the labels active, want %v with 7/12", result.Labelling, result.ActiveRatio, want)
	}
}

// One stray pixel prefers label 1. Under top1 it shares a variable with the four on the right, and cannot change alone.
func Example() {
	m := chain(0, 0, 1, 0, 0, 0, 1, 1, 1, 1)
	for _, partition := range []func(*crf.Model) crf.Partition{top1, connected} {
		solver := &lift.Solver{Base: &expansion.Solver{}, Partition: partition}
		result, err := solver.Solve(context.Background(), m, nil)
		if err != nil {
			panic(err)
		}
		fmt.Println(result.Clusters, "clusters:", result.Labelling)
	}
	// Output:
	// 2 clusters: [0 0 1 0 0 0 1 1 1 1]
	// 4 clusters: [0 0 0 0 0 0 1 1 1 1]
}
