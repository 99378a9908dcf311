// Package bench times a training step and a prediction on this machine.
package bench

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"github.com/liftcrf/liftcrf/internal/isa"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/stereo"
)

// A Result describes the machine, and holds its times.
type Result struct {
	Kernels isa.Set `json:"kernels"`
	Device  string  `json:"device,omitempty"`
	Threads int     `json:"threads"`
	Peak    float64 `json:"peak_gflops"`

	*Training              // nil if only a given pair was timed
	Prediction *prediction `json:"prediction"`
}

// Run times the steps of a run with these settings, and a prediction with its first model or the built-in one.
// Given the two files of a pair, it times only their prediction.
func Run(ctx context.Context, s run.Settings, observer run.Observer, pair []string) (r Result, err error) {
	if len(pair) == 0 {
		steps, err := timeSteps(ctx, s, observer)
		if err != nil {
			return r, err
		}
		r.Training = &steps
	}
	r.Prediction, err = timePrediction(ctx, cmp.Or(s.Init, stereo.BuiltIn), s.Device, pair)
	r.Kernels, r.Device, r.Threads, r.Peak = isa.Active, s.Device.Product(), runtime.GOMAXPROCS(0), nn.PeakFlops()/1e9
	return r, err
}

func (r Result) String() string {
	text := fmt.Sprintf("kernels  %s\n", r.Kernels)
	if r.Device != "" {
		text += fmt.Sprintf("device   %s\n", r.Device)
	}
	text += fmt.Sprintf("threads  %d, which multiply at up to %.0f GFLOP/s in float32\n", r.Threads, r.Peak)
	if r.Training != nil {
		text += r.table() + "\n"
	}
	return text + r.Prediction.table()
}
