package nn

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/gpu/driver"
)

// testDevice is that on which the tests of this file run, and on which checkFiniteDifferences checks each op too.
var testDevice = Device(os.Getenv("LIFTCRF_TEST_DEVICE"))

func needDevice(t *testing.T) {
	if testDevice == "" {
		t.Skip("LIFTCRF_TEST_DEVICE is not set")
	}
}

// twin returns a network with n's design and weights, on the device.
func twin(t *testing.T, n *Network) *Network {
	other := must(NewNetwork(n.design, 0))
	other.budget = n.budget
	if err := errors.Join(other.SetDevice(testDevice), other.SetWeights(n.Weights())); err != nil {
		t.Fatal(err)
	}
	return other
}

// checkAgrees has the tolerance of docs/gpu.md.
func checkAgrees(t *testing.T, what string, got, want []float32) {
	t.Helper()
	const tolerance, floor = 1e-4, 1e-5
	if off, norm := floats.Distance(widen(got), widen(want), 2), floats.Norm(widen(want), 2); !(off <= tolerance*norm+floor) {
		t.Errorf("on the device, %s is off by %g, and has the norm %g", what, off, norm)
	}
}

func checkOnDevice(t *testing.T, n *Network) {
	if testDevice == "" {
		return
	}
	other := twin(t, n)
	got := must(other.Heads(t.Context(), anyInput))
	for name, want := range must(n.Heads(t.Context(), anyInput)) {
		checkAgrees(t, "the head "+name, got[name].Data, want.Data)
	}
	checkAgrees(t, "the gradient", linearGradient(t, other), linearGradient(t, n))
}

func TestDeviceSweepsAsTheCPU(t *testing.T) {
	needDevice(t)
	sizes := [][3]int{{1, 1, 3}, {1, 4, 6}, {5, 3, 1}, {3, 7, 4}, {18, 3, 2}, {9, 8, 35}, {2, 70, 3}, {3, 3, 70}, {70, 2, 3}}
	eachGrid(t, sizes, func(t *testing.T, c grid, _ *rand.Rand) {
		checkOnDevice(t, c.network(func(g *Graph, x *gorgonia.Node) { g.Head("out", x) }))
	})
	t.Run("more labels than local memory holds", func(t *testing.T) {
		checkOnDevice(t, must(NewNetwork(designFunc(func(g *Graph) {
			g.Head("out", g.minMarginals(free(g, "unaries", 1, 1025, 2), g.Exp(free(g, "costs", 1, 3, 2)), nil, 2))
		}), 1)))
	})
}

func TestDeviceTrainsChainsAsTheCPU(t *testing.T) {
	needDevice(t)
	eachTrial(t, func(t *testing.T, c trial) {
		other := twin(t, c.Network)
		checkAgrees(t, "each unary", must(other.Unaries(t.Context(), c.in, nil)), must(c.Unaries(t.Context(), c.in, nil)))
		for _, n := range []*Network{c.Network, other} {
			must(n.CrossEntropy(c.in, c.entries))
			must(0, n.Backpropagate(c.in, func([]float32) ([]Entry, error) { return c.entries, nil }))
		}
		checkAgrees(t, "the gradient", other.Gradient(), c.Gradient())
	})
}

// regression has filters that are wide and tall, and a parameter with no gradient.
var regression = designFunc(func(g *Graph) {
	g.Parameter("unused", Uniform(1), 2, 3)
	x := g.Conv("tall", g.Image(Left, 2), Conv{Channels: 7, Kernel: 1, Activation: Tanh})
	x = g.Conv("wide", x, Conv{Channels: 5, Kernel: 3})
	g.Head(Loss, g.Multiply(x, x))
})

func regressionInputs(step int) (inputs []Input) {
	random := rand.New(rand.NewPCG(uint64(step), 1))
	for i := range 3 {
		inputs = append(inputs, Input{Left: randomImage(random, 4+i%2, 3+step%2, 2)})
	}
	return inputs
}

func train(t *testing.T, n *Network, o *Optimiser, from, to int) (losses []float32) {
	for step := from; step < to; step++ {
		n.ZeroGradient()
		losses = append(losses, float32(floats.Sum(must(n.Minimise(t.Context(), 0.3, regressionInputs(step)...)))))
		n.Decay(0.01)
		n.Clip([]float64{0.1, 1e6}[step%2])
		o.SetRate(0.01 / float64(1+step))
		must(0, n.Step(o))
	}
	return losses
}

var optimisers = map[string]func(*Network) *Optimiser{
	"adam": func(*Network) *Optimiser { return NewAdam() },
	"sgd":  func(*Network) *Optimiser { return NewSGD(0.9) },
	"muon": (*Network).Muon,
}

func TestDeviceStepsAsTheCPUAndResumesExactly(t *testing.T) {
	needDevice(t)
	for name, optimiser := range optimisers {
		t.Run(name, func(t *testing.T) {
			n := must(NewNetwork(regression, 1))
			whole, half, moved := twin(t, n), twin(t, n), twin(t, n)
			o, ofWhole, ofHalf, ofMoved := optimiser(n), optimiser(n), optimiser(n), optimiser(n)
			checkAgrees(t, "each loss", train(t, whole, ofWhole, 0, 4), train(t, n, o, 0, 4))
			checkAgrees(t, "each weight", whole.Weights(), n.Weights())
			checkAgrees(t, "each moment", ofWhole.State().Moments, o.State().Moments)

			train(t, half, ofHalf, 0, 2)
			resumed, ofResumed := twin(t, half), optimiser(n)
			must(0, ofResumed.Restore(ofHalf.State()))
			if train(t, resumed, ofResumed, 2, 4); !slices.Equal(resumed.Weights(), whole.Weights()) {
				t.Error("a resumed run has other weights")
			}

			train(t, moved, ofMoved, 0, 2)
			must(0, moved.SetDevice("cpu"))
			train(t, moved, ofMoved, 2, 4)
			checkAgrees(t, "each weight of a run that moved", moved.Weights(), n.Weights())
		})
	}
}

func TestDeviceKnowsWhetherItsGradientIsFinite(t *testing.T) {
	needDevice(t)
	n, inputs := twin(t, must(NewNetwork(regression, 1))), regressionInputs(0)
	inputs[1].Left.Pix[3] = float32(math.Inf(1))
	for i, want := range []bool{true, false, false} {
		if must(n.Minimise(t.Context(), 1, inputs[i])); n.GradientIsFinite() != want {
			t.Errorf("after input %d, finite is not %v", i, want)
		}
	}
	if n.ZeroGradient(); !n.GradientIsFinite() || floats.Norm(widen(n.Gradient()), 1) != 0 {
		t.Error("the gradient was not zeroed")
	}
}

func TestDeviceAddsNoGradientWhenAnOpFails(t *testing.T) {
	needDevice(t)
	failure := errors.New("failure")
	n := twin(t, must(NewNetwork(designFunc(func(g *Graph) {
		x := free(g, "x", 2, 2, 2)
		x = g.Apply(Op{Shape: x.Shape(), Forward: func(*Call) error { return nil }, Backward: func(*Call) error { return failure }}, x)
		g.Head(Loss, g.Add(x, free(g, "y", 2, 2, 2)))
	}), 1)))
	if _, err := n.Minimise(t.Context(), 1, anyInput); !errors.Is(err, failure) || floats.Norm(widen(n.Gradient()), 1) != 0 {
		t.Errorf("the error is %v, and the gradient %v", err, n.Gradient())
	}
}

// A Counter is a device that only counts what it is given. It reads zeros.
type Counter struct {
	Launches, Waits, Written, Fetched int // the last two are bytes

	room    int   // if not 0, the largest buffer
	failure error // of each wait
}

type counted struct {
	*Counter
	launches int
}

func (*Counter) Name() string       { return "the counter" }
func (*Counter) Threads() int       { return 512 }
func (*Counter) Free(driver.Buffer) {}
func (counted) Free()               {}

func (c *Counter) Allocate(bytes int) (driver.Buffer, error) {
	if c.room > 0 && bytes > c.room {
		return 0, driver.ErrMemory
	}
	return 1, nil
}

func (c *Counter) Write(_ driver.Buffer, _ int, data []byte) error {
	c.Written += len(data)
	return nil
}

func (c *Counter) Read(_ driver.Buffer, _ int, data []byte) error {
	c.Fetched += len(data)
	clear(data)
	return nil
}

func (c *Counter) Wait() error {
	c.Waits++
	return c.failure
}

func (c *Counter) Record(launches []driver.Launch, _ [3]driver.Buffer) (driver.Recording, error) {
	return counted{c, len(launches)}, nil
}

func (c counted) Run() error {
	c.Launches += c.launches
	return nil
}

// Count moves a network to a Counter.
func Count(n *Network) *Counter {
	c := &Counter{}
	must(0, n.moveTo(c))
	return c
}

func TestAWrongDeviceIsRefused(t *testing.T) {
	if err := checkAgainstCPU(&Counter{}); err == nil || !strings.Contains(err.Error(), "other results than on the CPU") {
		t.Errorf("a device that computes nothing gives %v", err)
	}
	for name, want := range map[Device]string{"gpu": "unknown device", "cpu:1": "unknown device", "cuda:": "unknown device", "opencl:999": "`device = opencl:999`", "CUDA:999": "`device = cuda:999`"} {
		n := must(NewNetwork(regression, 1))
		if err := n.SetDevice(name); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v", name, err)
		}
		train(t, n, NewAdam(), 0, 1)
	}
}

func TestTooLittleMemoryLeavesTheDeviceUsable(t *testing.T) {
	n := must(NewNetwork(regression, 1))
	Count(n).room = 1 << 20
	large := Input{Left: randomImage(rand.New(rand.NewPCG(1, 1)), 200, 200, 2)}
	if _, err := n.Minimise(context.Background(), 1, large); !errors.Is(err, driver.ErrMemory) || !strings.Contains(err.Error(), " MB ") {
		t.Errorf("a large input gives %v", err)
	}
	train(t, n, NewAdam(), 0, 1)
}

func TestANetworkOnADeviceHasNoCopy(t *testing.T) {
	n := must(NewNetwork(regression, 1))
	if Count(n); n.Copy() != nil {
		t.Error("a copy would predict on the CPU, with old weights")
	}
}

func TestAFailedDeviceGivesNoFile(t *testing.T) {
	n := must(New(Architecture{3, []Layer{{3, 2, 1, ReLU}}}, 1))
	c, o := Count(n), NewAdam()
	must(0, n.Step(o))
	must(0, File{Network: n}.Encode(io.Discard))
	c.failure = errors.New("it is lost")
	o.State() // has old moments, and cannot say so
	c.failure = nil
	var file bytes.Buffer
	if err := (File{Network: n}).Encode(&file); !strings.Contains(fmt.Sprint(err), "it is lost") || file.Len() > 0 {
		t.Errorf("it wrote %d bytes, with the error %v", file.Len(), err)
	}
}
