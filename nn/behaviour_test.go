package nn

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"gonum.org/v1/gonum/floats"
)

func randomPair(random *rand.Rand, width, height int) Input {
	return Input{Left: randomImage(random, width, height, 3), Right: randomImage(random, width+15, height, 3), Labels: 16, Outside: 3}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestWeightsDoNotDependOnThreadsOrEarlierCalls(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, arithmetic := range []Arithmetic{Plain, Float32} {
		var want []float32
		for threads := 1; threads <= 3; threads++ {
			runtime.GOMAXPROCS(threads)
			n, optimiser := must(New(Architecture{3, []Layer{{3, 18, 2, ReLU}, {2, 17, 1, Tanh}}}, 1)), NewAdam()
			if err := n.SetArithmetic(arithmetic); err != nil {
				t.Fatal(err)
			}
			random := rand.New(rand.NewPCG(1, 1))
			must(n.Unaries(t.Context(), randomPair(rand.New(rand.NewPCG(2, 2)), 30*threads, 9), nil))
			for range 2 {
				in := randomPair(random, 53, 41)
				must(n.CrossEntropy(in, randomEntries(random, in, 0, 0.2)))
				if err := n.Step(optimiser); err != nil {
					t.Fatal(err)
				}
			}
			if threads == 1 {
				want = n.weights
			} else if !slices.Equal(n.weights, want) {
				t.Errorf("%s: %d threads give other weights than one", arithmetic, threads)
			}
		}
	}
}

func TestFastArithmeticStaysCloseToPlain(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	in := randomPair(random, 210, 7)
	// Most strips have no gradient, and are skipped.
	target := []Entry{{Pixel: 3, Label: 2, Value: 1}, {Pixel: 6*210 + 9, Label: 5, Value: 1}}
	gradient := func(t *testing.T, a Arithmetic) []float64 {
		n := must(New(Architecture{3, []Layer{{3, 21, 1, Tanh}, {3, 21, 2, Tanh}, {2, 33, 1, None}}}, 1))
		if err := n.SetArithmetic(a); err != nil {
			t.Skip(err)
		}
		must(n.CrossEntropy(in, target))
		return widen(n.gradient)
	}
	want := gradient(t, Plain)
	for a, tolerance := range map[Arithmetic]float64{Float32: 2e-5} {
		t.Run(string(a), func(t *testing.T) {
			if off := floats.Distance(gradient(t, a), want, 2) / floats.Norm(want, 2); !(off > 0 && off < tolerance) {
				t.Errorf("the gradient is off by %g, want a little, and under %g", off, tolerance)
			}
		})
	}
}

func TestMemoryDoesNotGrowWithHeight(t *testing.T) {
	n, random := must(New(Architecture{3, []Layer{{3, 4, 2, ReLU}, {3, 4, 1, None}}}, 1)), rand.New(rand.NewPCG(1, 1))
	n.budget = 50_000
	for _, height := range []int{100, 1000} {
		in := randomPair(random, 20, height)
		must(n.Unaries(t.Context(), in, nil))
		must(n.CrossEntropy(in, randomEntries(random, in, 0, 0.1)))
		if cap(n.machine.Memory) > n.budget {
			t.Errorf("%d rows take %d numbers, with a budget of %d", height, cap(n.machine.Memory), n.budget)
		}
	}
}

func TestErrorsComeThroughAndLeaveNoGradient(t *testing.T) {
	n, in := must(New(Fast(), 1)), randomPair(rand.New(rand.NewPCG(1, 1)), 9, 5)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := n.Unaries(ctx, in, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled context gave %v", err)
	}
	failure := errors.New("no solution")
	if err := n.Backpropagate(in, func([]float32) ([]Entry, error) { return nil, failure }); !errors.Is(err, failure) {
		t.Errorf("the loss's error became %v", err)
	}
	if floats.Norm(widen(n.gradient), 1) != 0 {
		t.Error("a failed step left a gradient")
	}
	if loss := must(n.CrossEntropy(in, []Entry{{0, 0, 1}})); !(loss > 0) || floats.Norm(widen(n.gradient), 1) == 0 {
		t.Errorf("the step after a failed one gave the loss %g, or no gradient", loss)
	}
}

func TestBadInputIsRefused(t *testing.T) {
	n := must(New(Fast(), 1))
	for want, spoil := range map[string]func(in *Input, target []Entry){
		"left image is 0x5":    func(in *Input, _ []Entry) { in.Left.Width = 0 },
		"has 1 channels":       func(in *Input, _ []Entry) { in.Right.Channels = 1 },
		"holds 1 numbers":      func(in *Input, _ []Entry) { in.Left.Pix = in.Left.Pix[:1] },
		"at least as wide":     func(in *Input, _ []Entry) { in.Left, in.Right = in.Right, in.Left },
		"0 labels":             func(in *Input, _ []Entry) { in.Labels = 0 },
		"cannot be negative":   func(in *Input, _ []Entry) { in.Outside = -1 },
		"has 32 channels":      func(in *Input, _ []Entry) { in.Right = Image{} },
		"there are 45 pixels":  func(_ *Input, target []Entry) { target[1].Pixel = 45 },
		"pixel 1 and label 16": func(_ *Input, target []Entry) { target[0].Label = 16 },
		"sort the entries":     func(_ *Input, target []Entry) { slices.Reverse(target) },
	} {
		in, target := randomPair(rand.New(rand.NewPCG(1, 1)), 9, 5), []Entry{{1, 0, 1}, {2, 0, 1}}
		spoil(&in, target)
		if _, err := n.CrossEntropy(in, target); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	for want, l := range map[string]Layer{"kernel 4": {4, 1, 1, None}, "0 channels": {3, 0, 1, None}, "dilation 0": {3, 1, 0, None}, `"gelu"`: {3, 1, 1, "gelu"}} {
		if _, err := New(Architecture{3, []Layer{l}}, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if err := n.SetArithmetic("half"); err == nil || !strings.Contains(err.Error(), `"half"`) {
		t.Errorf("an unknown arithmetic gave %v", err)
	}
}

func TestANetworkKeepsNoInputAndFewGraphs(t *testing.T) {
	n, random := must(New(Architecture{3, []Layer{{3, 8, 1, ReLU}}}, 1)), rand.New(rand.NewPCG(1, 1))
	collect := func() {
		for range 3 { // Gorgonia's pools last for two collections
			runtime.GC()
		}
	}
	in := randomPair(random, 20, 9)
	must(n.Unaries(t.Context(), in, nil))
	image, first := weak.Make(&in.Left.Pix[0]), weak.Make(must(n.pass(wholeBand(in), softmaxOfScores, false)))
	if collect(); image.Value() != nil || first.Value() == nil {
		t.Error("the network keeps its input, or does not keep its graph")
	}
	for width := range mostPasses {
		must(n.Unaries(t.Context(), randomPair(random, 21+width, 2), nil))
	}
	if collect(); first.Value() != nil {
		t.Error("the first graph is still in memory")
	}
	runtime.KeepAlive(n)
}

func TestAStoredBFloat16ReadsAsFloat32(t *testing.T) {
	var a Arithmetic
	if err := a.UnmarshalText([]byte("bfloat16")); err != nil || a != Float32 {
		t.Errorf("got %q and %v", a, err)
	}
}
