package crf_test

import (
	"fmt"
	"log"

	"github.com/liftcrf/liftcrf/crf"
)

// A row of four pixels with two labels. The second pixel mildly disagrees with its neighbours.
func Example() {
	grid := crf.Grid{Width: 4, Height: 1}
	m := &crf.Model{
		Nodes:    4,
		Grid:     grid,
		Unary:    []float32{0, 3, 1, 0, 0, 3, 5, 0},
		Edges:    grid.Edges(func(_, _ int) float32 { return 1 }),
		Distance: crf.Potts(2),
	}
	fmt.Println("cheapest labels:", m.Cheapest(), m.Energy(m.Cheapest()))

	// Let the first three share a label. The coarse model has the same energies.
	clusters := crf.Partition{Cluster: []int32{0, 0, 0, 1}, Clusters: 2}
	coarse, err := crf.Coarsen(m, clusters)
	if err != nil {
		log.Fatal(err)
	}
	x := coarse.Cheapest()
	fmt.Println("coarse:", x, coarse.Energy(x))
	fmt.Println("grounded:", clusters.Ground(x), m.Energy(clusters.Ground(x)))
	// Output:
	// cheapest labels: [0 1 0 1] 3
	// coarse: [0 1] 2
	// grounded: [0 0 0 1] 2
}
