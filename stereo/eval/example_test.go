package eval_test

import (
	"context"
	"fmt"

	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/eval"
	"github.com/liftcrf/liftcrf/stereo/pretrained"
)

func Example() {
	predictor, err := pretrained.NewBuiltInPredictor()
	if err != nil {
		panic(err)
	}
	predictor.Model.Labels, predictor.Scale = 48, stereo.HalfSize

	var job eval.Job // the built-in scenes; set job.Data.Data for your own
	result, err := job.Model(context.Background(), predictor)
	if err != nil {
		panic(err)
	}
	for _, pair := range result.PerPair[:2] {
		fmt.Println(pair.Name, "has", pair.Pixels, "pixels with truth") // and pair.Bad3, pair.D1 and so on
	}
	// Output:
	// 000000_10 has 24576 pixels with truth
	// 000005_10 has 24576 pixels with truth
}
