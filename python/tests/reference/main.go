// Command reference trains a linear classifier and its edge weights with the Go trainer, and prints each sample's
// inputs, loss and gradients as a line of JSON. The tests of liftcrf.torch compare with those.
//
//	go run ./python/tests/reference SCHEDULE
//	go run ./python/tests/reference cascade MODEL LEVEL...
package main

import (
	"context"
	"encoding/json"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"sync"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

const width, height, labels = 16, 12, 6

var (
	grid     = crf.Grid{Width: width, Height: height}
	distance = crf.DistanceFunc(labels, func(a, b int) float32 { return float32(min(max(a-b, b-a), 2)) })
)

type record struct {
	Level string    `json:"level"`
	Image []float32 `json:"image"`
	Truth []float32 `json:"truth"`

	Parameters []float32  `json:"parameters"` // the filter, then the bias
	Unary      []float32  `json:"unary"`
	Edges      []crf.Edge `json:"edges"`

	Loss              float64   `json:"loss"`
	ParameterGradient []float32 `json:"parameter_gradient"` // both are sums over the batch so far
	EdgeGradient      []float32 `json:"edge_gradient"`
}

// A task has a weight for each edge. Its samples are noisy ramps with sparse truth that lies between the labels.
type task struct {
	network *nn.Network
	weights []float32
	records sync.Map // by sample, since the trainer draws the next one during a step
}

func (t *task) Network() *nn.Network                             { return t.network }
func (t *task) Items() int                                       { return 6 }
func (t *task) Validate(context.Context) (*trainer.Score, error) { return nil, nil }
func (t *task) PairwiseWeights() []float32                       { return slices.Clone(t.weights) }

func (t *task) SetPairwiseWeights(weights []float32) {
	for k, w := range weights {
		t.weights[k] = max(w, 0)
	}
}

func (t *task) Sample(item int, seed uint64) (*trainer.Sample, error) {
	random := rand.New(rand.NewPCG(seed, 0))
	image, truth := make([]float32, width*height*labels), make([]float32, width*height)
	for i := range truth {
		truth[i] = float32(i%width+i/width) / 6
		for c := range labels {
			image[i*labels+c] = float32(random.NormFloat64())
		}
		if image[i*labels+int(truth[i]+0.5)] += 2; item == 0 || random.IntN(3) > 0 {
			truth[i] = trainer.Unknown
		}
	}
	edges := grid.Edges(func(_, _ int) float32 { return 0 })
	r := &record{Image: image, Truth: truth, Edges: edges, Unary: make([]float32, len(image))} // a sample without truth gets no others

	sample, err := stereo.Margin{Scale: 0.2, Slack: 1, Limit: 2}.Sample(truth, labels)
	if err != nil {
		return nil, err
	}
	sample.Input.Left = nn.Image{Width: width, Height: height, Channels: labels, Pix: image}
	sample.Model = func(unaries []float32) *crf.Model {
		r.Unary = slices.Clone(unaries)
		for k := range edges {
			edges[k].Weight = t.weights[k]
		}
		return &crf.Model{Nodes: len(truth), Unary: unaries, Grid: grid, Edges: edges, Distance: distance}
	}
	sample.PairwiseGradient = func(truth, solution crf.Labelling) (gradient []float32, _ error) {
		for _, e := range edges {
			gradient = append(gradient, distance.At(truth[e.From], truth[e.To])-distance.At(solution[e.From], solution[e.To]))
		}
		return gradient, nil
	}
	t.records.Store(sample, r)
	return sample, nil
}

func main() {
	if os.Args[1] == "cascade" {
		if err := cascadeGradients(os.Args[2], os.Args[3:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(spec string) error {
	schedule, err := schedules.Parse(spec)
	if err != nil {
		return err
	}
	t := &task{weights: slices.Repeat([]float32{0.05}, 2*width*height-width-height)}
	t.network, err = nn.New(nn.Architecture{Inputs: labels, Layers: []nn.Layer{{Kernel: 1, Channels: labels, Dilation: 1, Activation: nn.None}}}, 1)
	if err != nil {
		return err
	}
	var batch []record
	training, err := trainer.New(t, trainer.Config{
		Seed: 1, Batch: 3, SamplesPerItem: 1, Optimiser: "adam", Schedule: schedule, PretrainRate: 1, Rate: 0.1, Decay: 0.1, PairwiseRate: 0.01,
		Solvers: schedules.Solvers{Solver: "trws", Iterations: 5, Pruning: schedules.Pruning{Lambda: 1, Refit: 4}},
		Objective: func(ctx context.Context, s *trainer.Step) (loss float64, err error) {
			loss, err = trainer.PairwiseSVM(ctx, s)
			stored, _ := t.records.Load(s.Sample)
			r := *stored.(*record)
			r.Loss, r.Parameters = loss, slices.Clone(s.Network.Weights())
			r.ParameterGradient, r.EdgeGradient = slices.Clone(s.Network.Gradient()), slices.Clone(s.PairwiseGradient)
			batch = append(batch, r)
			return loss, err
		},
	})
	if err != nil {
		return err
	}
	return training.Run(context.Background(), func(p trainer.Progress) error {
		for _, r := range batch {
			r.Level = p.Level
			if err := json.NewEncoder(os.Stdout).Encode(r); err != nil {
				return err
			}
		}
		batch = nil
		return nil
	})
}
