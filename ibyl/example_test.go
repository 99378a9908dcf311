package ibyl_test

import (
	"context"
	"fmt"
	"log"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/ibyl"
)

// Fit a pruner on one scene, and solve another with it.
func Example() {
	ctx, base := context.Background(), &trws.Solver{Iterations: 10}
	pruner, err := ibyl.Fit(ctx, []*crf.Model{scene(1)}, base, ibyl.Options{Lambda: 1})
	if err != nil {
		log.Fatal(err)
	}
	result, err := (&ibyl.Solver{Base: base, Pruner: pruner}).Solve(ctx, scene(2), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("fewer than a sixth of the labels were left:", result.ActiveRatio < 1.0/6)
	// Output: fewer than a sixth of the labels were left: true
}

// Tell the classifiers how far each label is from the node's current one.
func ExampleFeature() {
	custom := ibyl.Custom{Features: []ibyl.Feature{{
		Name:    "distance_from_current",
		Compute: func(s *ibyl.Scale, node int, values []float32) { copy(values, s.Model.Distance.Row(s.Labelling[node])) },
	}}}
	ctx, base := context.Background(), &trws.Solver{Iterations: 10}
	pruner, err := ibyl.Fit(ctx, []*crf.Model{scene(1)}, base, ibyl.Options{Custom: custom})
	if err != nil {
		log.Fatal(err)
	}
	result, err := (&ibyl.Solver{Base: base, Pruner: pruner, Custom: custom}).Solve(ctx, scene(2), nil)
	fmt.Println(len(result.Labelling), err)
	// Output: 3750 <nil>
}
