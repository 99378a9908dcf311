package trainer

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
)

// stripes is a small segmentation task: each pixel is a noisy one-hot code of its stripe's class.
type stripes struct {
	network *nn.Network
	grid    crf.Grid
	edit    func(item int, s *Sample) // if not nil
}

const classes = 3

func newStripes(t *testing.T, grid crf.Grid) *stripes {
	t.Helper()
	network, err := nn.New(nn.Architecture{Inputs: classes, Layers: []nn.Layer{
		{Kernel: 3, Channels: 4, Dilation: 1, Activation: nn.Tanh},
		{Kernel: 1, Channels: classes, Dilation: 1, Activation: nn.None},
	}}, 1)
	if err != nil {
		t.Fatal(err)
	}
	return &stripes{network: network, grid: grid}
}

func (s *stripes) Network() *nn.Network { return s.network }

func (s *stripes) Items() int { return 3 }

func (s *stripes) Sample(item int, seed uint64) (*Sample, error) {
	random := rand.New(rand.NewPCG(seed, 0))
	nodes := s.grid.Width * s.grid.Height
	image := nn.Image{Width: s.grid.Width, Height: s.grid.Height, Channels: classes, Pix: make([]float32, nodes*classes)}
	sample := &Sample{Name: fmt.Sprint("item ", item), Input: nn.Input{Left: image, Labels: classes}, Truth: make(crf.Labelling, nodes)}
	for i := range nodes {
		class := (item + 2*(i%s.grid.Width)/s.grid.Width) % classes
		for c := range classes {
			image.Pix[i*classes+c] = float32(random.NormFloat64())
		}
		image.Pix[i*classes+class]++
		sample.Truth[i] = int32(class)
		sample.Target = append(sample.Target, nn.Entry{Pixel: int32(i), Label: int32(class), Value: 1})
	}
	sample.Loss = func(node int, margins []float32) {
		for label := range margins {
			margins[label] = 0.3
		}
		margins[sample.Truth[node]] = 0
	}
	sample.Model = func(unaries []float32) *crf.Model {
		edges := s.grid.Edges(func(_, _ int) float32 { return 0.1 })
		return &crf.Model{Nodes: nodes, Unary: unaries, Grid: s.grid, Edges: edges, Distance: crf.Potts(classes)}
	}
	if s.edit != nil {
		s.edit(item, sample)
	}
	return sample, nil
}

func (s *stripes) Validate(ctx context.Context) (*Score, error) {
	sample, _ := (&stripes{grid: s.grid}).Sample(0, 0)
	unaries, err := s.network.Unaries(ctx, sample.Input, nil)
	if err != nil {
		return nil, err
	}
	var score Score
	for i, label := range sample.Model(unaries).Cheapest() {
		if label != sample.Truth[i] {
			score.Network += 100 / float64(len(sample.Truth))
		}
	}
	return &score, nil
}

func testConfig(t *testing.T, pretrainEpochs int, spec string) Config {
	t.Helper()
	schedule, err := schedules.Parse(spec)
	if err != nil {
		t.Fatal(err)
	}
	return Config{
		Seed: 1, Batch: 2, SamplesPerItem: 2, Optimiser: "adam", ValidateEvery: 1,
		PretrainEpochs: pretrainEpochs, PretrainRate: 0.05, Schedule: schedule, Rate: 0.02, Decay: 0.1,
		Solvers: schedules.Solvers{Solver: "trws", Iterations: 5, Pruning: schedules.Pruning{Lambda: 1, Refit: 5}},
	}
}

func newTrainer(t *testing.T, task Task, c Config) *Trainer {
	t.Helper()
	trainer, err := New(task, c)
	if err != nil {
		t.Fatal(err)
	}
	return trainer
}

func train(t *testing.T, task Task, c Config) *Trainer {
	t.Helper()
	trainer := newTrainer(t, task, c)
	if err := trainer.Run(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	return trainer
}
