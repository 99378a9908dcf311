// Network measures liftcrf's chains beside PyTorch, on the same cores and in turns. bench/python/module.py does that for a cascade.
//
//	PYTHON=python go run ./bench/network -data KITTI [-preset paper] [-crop full] [-model FILE] CASE...
//
// PYTHON needs torch and safetensors. The cases are:
//
//	step        a stage-1 step, beside PyTorch's, eager and compiled, in float32 and bfloat16
//	memory      the peak memory of that step (Linux only; give it alone)
//	agreement   how far unaries and gradients lie from PyTorch's in float32
//	structured  a chain's stage-2 step, beside PyTorch with C++ expansion (needs -model, and what bench/internal/peer does)
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/layout"
	"github.com/liftcrf/liftcrf/internal/isa"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

var (
	data    = flag.String("data", "", "the data set's `path`")
	preset  = flag.String("preset", "fast", "fast or paper")
	crop    = flag.String("crop", "", "WxH, or full (default: the preset's)")
	labels  = flag.Int("labels", 128, "the range of disparities")
	compile = flag.Bool("compile", true, "also try torch.compile, which takes minutes to start")
	model   = flag.String("model", "", "take the weights from this `file`, which the same preset trained")
	rounds  = flag.Int("rounds", 9, "timed turns of each contender")
)

// A bench is a network and a few samples, from validation pairs.
type bench struct {
	ctx     context.Context
	config  stereo.Config
	model   *stereo.Model
	samples []*trainer.Sample
	scratch string // a folder
}

var cases = map[string]func(*bench){
	"step": (*bench).step, "memory": (*bench).memory, "agreement": (*bench).agreement, "structured": (*bench).structured,
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *data == "" || flag.NArg() == 0 || *rounds < 1 {
		log.Fatal("give -data and a case; see go doc ./bench/network")
	}
	b := newBench()
	defer os.RemoveAll(b.scratch)
	for _, name := range flag.Args() {
		if cases[name] == nil {
			check(errors.New("there is no case " + name))
		}
		fmt.Printf("\n%s: preset %s, crop %s, %s kernels\n", name, *preset, must(b.config.Crop.MarshalText()), isa.Active)
		cases[name](b)
	}
}

func newBench() *bench {
	b := &bench{ctx: context.Background(), config: must(stereo.Preset(*preset))}
	b.config.Labels, b.config.Tune = *labels, false
	if *crop != "" {
		check(b.config.Crop.UnmarshalText([]byte(*crop)))
	}
	b.model = must(stereo.NewModel(b.config))
	if *model != "" {
		b.model = must(stereo.ReadFile(*model))
		b.model.Labels, b.model.Temperature = b.config.Labels, 0
	}
	set := must(layout.Open(*data, dataset.Options{}))
	defer set.Close()
	_, validation := set.Split()
	task := stereo.Task{Predictor: stereo.NewPredictor(b.model), Crop: b.config.Crop, Margin: b.config.Margin, Training: validation.Entries}
	count := 4
	if b.config.Crop == (stereo.Size{}) {
		count = 1
	}
	for i := range count {
		b.samples = append(b.samples, must(task.Sample(i%task.Items(), uint64(i))))
	}
	b.scratch = must(os.MkdirTemp("", "liftcrf-bench"))
	return b
}

// check ends the benchmark at any error.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
