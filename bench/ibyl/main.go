// Command ibyl measures pruned inference on scenes that the pruner was not fitted on, on one core.
//
//	go run ./bench/ibyl -data DIR middlebury flow
//	go run ./bench/ibyl -data DIR -model FILE potts
//
// DIR holds kitti2015 and middlebury, the latter with stereo/2005, stereo/2006 and flow as they are published.
//
//	middlebury  a sweep of λ with Fast-PD: fitted on Art, measured on Dolls, Aloe, Baby1 and Cloth3
//	flow        the same for optical flow: fitted on Army, measured on RubberWhale, Dimetrodon and Venus
//	potts       pruned TRW-S against unpruned TRW-S, on KITTI with the LIFT paper's Potts term
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"runtime"
)

var (
	data      = flag.String("data", ".", "the `folder` of the data sets")
	rounds    = flag.Int("rounds", 0, "take the median of this many interleaved runs (default: 1 for a sweep, 5 on KITTI)")
	poster    = flag.Bool("poster-features", false, "use only the three features of the poster")
	oneSolver = flag.Bool("one-solver", false, "in a sweep, use Fast-PD at every scale as the poster does, and no start from TRW-S")
	out       = flag.String("out", ".", "the `folder` for each sweep's folder of figures and plots")

	modelFile  = flag.String("model", "", "a trained model `file`, for KITTI")
	fitPair    = flag.String("fit", "000005", "the KITTI `pair` to fit on")
	pairs      = flag.String("pairs", "000010,000015,000025,000030,000035,000040", "the KITTI `pairs` to measure")
	lambda     = flag.Float64("lambda", 0.1, "λ on KITTI")
	iterations = flag.Int("iterations", 2, "of TRW-S at each scale, on KITTI")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	runtime.GOMAXPROCS(1)
	if err := run(context.Background(), flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, cases []string) error {
	if len(cases) == 0 || *rounds < 0 {
		return errors.New("give some cases: middlebury, flow or potts")
	}
	for _, name := range cases {
		var err error
		fmt.Printf("\n%s\n\n", name)
		if name == "potts" {
			err = raceOnKITTI(ctx)
		} else {
			err = sweepClassical(ctx, name)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
