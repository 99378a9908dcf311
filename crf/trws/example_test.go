package trws_test

import (
	"context"
	"fmt"
	"log"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/trws"
)

// The bound meets the energy, which proves that this labelling is the best.
func Example() {
	grid := crf.Grid{Width: 2, Height: 2}
	m := &crf.Model{
		Nodes:    4,
		Grid:     grid,
		Unary:    []float32{0, 3, 1, 0, 0, 3, 0, 3},
		Edges:    grid.Edges(func(_, _ int) float32 { return 1 }),
		Distance: crf.Potts(2),
	}
	result, err := new(trws.Solver).Solve(context.Background(), m, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Labelling, result.Energy, result.LowerBound, result.Status)
	// Output: [0 0 0 0] 1 1 converged
}
