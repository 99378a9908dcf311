package disparity_test

import (
	"fmt"
	"log"

	"github.com/liftcrf/liftcrf/disparity"
)

func ExampleCompare() {
	truth := &disparity.Map{Width: 4, Height: 1, Pix: []float32{100, 10, 10, 10}}
	estimate := &disparity.Map{Width: 4, Height: 1, Pix: []float32{104, 13, 14, 10}}
	score, err := disparity.Compare(estimate, truth)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(score.Bad(3), score.D1(), score.MeanError())
	// Output: 50.00 25.00 2.75
}
