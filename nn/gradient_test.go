package nn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A designFunc is a design without settings.
type designFunc func(g *Graph)

func (f designFunc) Build(g *Graph) { f(g) }

// free returns a parameter that stands for a layer's input, so that the input's gradient is checked too.
// It goes through an op, since the memory of parameters is never reused.
func free(g *Graph, name string, shape ...int) *gorgonia.Node {
	return g.Activate(g.Parameter(name, Uniform(1), shape...), None)
}

var anyInput = Input{Left: Image{Width: 1, Height: 1, Channels: 1, Pix: []float32{0}}}

// factor is the loss's derivative by the ith number of a head.
func factor(head string, i int) float32 { return float32(math.Sin(float64(7*i + len(head) + 1))) }

// linearLoss returns Σ factor·number over the heads.
func linearLoss(t *testing.T, n *Network) (loss float64) {
	for name, head := range must(n.Heads(t.Context(), anyInput)) {
		for i, v := range head.Data {
			loss += float64(factor(name, i)) * float64(v)
		}
	}
	return loss
}

func linearGradient(t *testing.T, n *Network) []float32 {
	n.ZeroGradient()
	err := n.BackpropagateHeads(t.Context(), anyInput, func(_, gradients map[string]Array) error {
		for name, gradient := range gradients {
			for i := range gradient.Data {
				gradient.Data[i] += factor(name, i)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return n.Gradient()
}

// checkFiniteDifferences compares the gradient with the slope along two random directions in each parameter.
// Long steps cross the corners of ReLU and max, and short ones drown in rounding, so one of several must agree.
func checkFiniteDifferences(t *testing.T, n *Network) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range n.weights {
		n.weights[i] += 0.1 * float32(random.NormFloat64())
	}
	checkOnDevice(t, n)
	whole := floats.Norm(widen(linearGradient(t, n)), 2)
	if whole == 0 {
		t.Fatal("the gradient is zero")
	}
	for _, p := range slices.Concat(n.parameters, n.parameters) {
		direction, was := randomImage(random, len(p.Values), 1, 1).Pix, slices.Clone(p.Values)
		at := func(step float32) float64 {
			defer copy(p.Values, was)
			for i := range was {
				p.Values[i] += step * direction[i]
			}
			return linearLoss(t, n)
		}
		got, off := floats.Dot(widen(p.Gradient), widen(direction)), math.Inf(1)
		tolerance := 4e-3*floats.Norm(widen(p.Gradient), 2) + 2e-4*whole + 1e-6
		for step := float32(1e-2); step > 1e-5 && off > tolerance; step /= 2 {
			off = min(off, math.Abs((at(step)-at(-step))/float64(2*step)-got))
		}
		if !(off <= tolerance) {
			t.Errorf("the slope along %s is %g, and finite differences come no nearer than %g", p.Name, got, off)
		}
	}
}

// cube is an op as a user would write it.
func cube(g *Graph, x *gorgonia.Node) *gorgonia.Node {
	return g.Apply(Op{
		Name: "cube", Shape: x.Shape(), InPlace: true, NeedsInputs: true,
		Forward: func(c *Call) error {
			for i, v := range c.In[0] {
				c.Out[i] = v * v * v / 4
			}
			return nil
		},
		Backward: func(c *Call) error {
			for i, v := range c.In[0] {
				c.DIn[0][i] = 0.75 * v * v * c.DOut[i]
			}
			return nil
		},
	}, x)
}

func TestEachOpMatchesFiniteDifferences(t *testing.T) {
	type node = *gorgonia.Node
	like := func(g *Graph, x node) node { return free(g, "other", x.Shape()...) }
	last := func(x node) int { return x.Dims() - 1 }
	halved := func(g *Graph, x node) node { return g.AveragePool(x, slices.Repeat([]int{2}, last(x))...) }
	asImage := func(x node) node {
		s := x.Shape()
		return gorgonia.Must(gorgonia.Reshape(x, []int{s[0], s.TotalSize() / s[0] / s[last(x)], s[last(x)]}))
	}
	correlation := func(g *Graph, x node) node {
		s := asImage(x).Shape()
		return g.Correlate(g.Activate(asImage(x), Tanh), g.Activate(free(g, "right", s[0], s[1]+3, s[2]), Tanh), 7, 2)
	}
	ops := map[string]func(g *Graph, x node) node{
		"relu":    func(g *Graph, x node) node { return g.Activate(x, ReLU) },
		"tanh":    func(g *Graph, x node) node { return g.Activate(x, Tanh) },
		"sum":     func(g *Graph, x node) node { return g.Add(x, like(g, x)) },
		"double":  func(g *Graph, x node) node { return g.Add(x, x) },
		"product": func(g *Graph, x node) node { return g.Multiply(x, like(g, x)) },
		"square":  func(g *Graph, x node) node { return g.Multiply(x, x) },
		"scale":   func(g *Graph, x node) node { return g.Multiply(free(g, "s", slices.Repeat([]int{1}, x.Dims())...), x) },
		"gate":    func(g *Graph, x node) node { return g.Add(x, free(g, "s", slices.Replace(x.Shape(), 1, 2, 1)...)) },
		"concat":  func(g *Graph, x node) node { return g.Concat(x, g.Window(like(g, x), last(x), 0, 2), x) },
		"group norm": func(g *Graph, x node) node {
			return g.GroupNorm("norm", g.Concat(x, like(g, x), cube(g, x)), 3, Tanh)
		},
		"unit length":   func(g *Graph, x node) node { return g.UnitLength(x) },
		"softmax":       func(g *Graph, x node) node { return g.Softmax(x) },
		"max pool":      func(g *Graph, x node) node { return g.MaxPool(x, 2, 3, 2) },
		"average pool":  func(g *Graph, x node) node { return g.AveragePool(x, 3, 2, 2) },
		"nearest":       func(g *Graph, x node) node { return g.Upsample(x, Nearest, 2, 2*x.Shape()[0]-1, 2*x.Shape()[1]) },
		"linear":        func(g *Graph, x node) node { return g.Upsample(x, Linear, 3, 3*x.Shape()[0], 3*x.Shape()[1]-2) },
		"window":        func(g *Graph, x node) node { return g.Window(g.Window(x, 1, -2, 3), 0, 0, x.Shape()[0]+1) },
		"correlation":   correlation,
		"add nearest":   func(g *Graph, x node) node { return g.AddUpsampled(x, halved(g, like(g, x)), Nearest, 2) },
		"add linear":    func(g *Graph, x node) node { return g.AddUpsampled(x, halved(g, like(g, x)), Linear, 2) },
		"pooled scores": func(g *Graph, x node) node { return g.PoolScores(asImage(x), 3) },
		"pooled correlation with a prior": func(g *Graph, x node) node {
			scores := correlation(g, x)
			return g.PoolScores(g.AddUpsampled(scores, halved(g, like(g, scores)), Linear, 2), 2)
		},
		"gate on the last axes": func(g *Graph, x node) node {
			return g.Multiply(x, free(g, "s", slices.Replace(x.Shape(), last(x)-1, last(x), 1)...))
		},
		"own op":        cube,
		"stock sigmoid": func(g *Graph, x node) node { return g.Multiply(x, gorgonia.Must(gorgonia.Sigmoid(x))) },
		"stock sum":     func(g *Graph, x node) node { return gorgonia.Must(gorgonia.Add(x, like(g, x))) },
		"stock constant": func(_ *Graph, x node) node {
			return gorgonia.Must(gorgonia.HadamardProd(x, gorgonia.NewConstant(float32(3))))
		},
		"stock transpose": func(g *Graph, x node) node {
			return g.Activate(gorgonia.Must(gorgonia.Transpose(x, append([]int{last(x)}, []int{0, 1, 2}[:last(x)]...)...)), Tanh)
		},
	}
	for _, c := range []Conv{
		{Kernel: 1}, {Kernel: 2}, {Kernel: 3}, {Kernel: 3, Dilation: 2}, {Kernel: 5}, {Kernel: 4, Dilation: 3},
		{Kernel: 1, Stride: 2}, {Kernel: 2, Stride: 2}, {Kernel: 3, Stride: 2}, {Kernel: 5, Stride: 2}, {Kernel: 3, Stride: 3, Dilation: 2},
	} {
		c.Channels, c.Activation = 5+11*(c.Kernel%2), Tanh
		ops[fmt.Sprintf("conv %d, stride %d, dilation %d", c.Kernel, c.Stride, c.Dilation)] = func(g *Graph, x node) node {
			return g.Conv("conv", g.Activate(x, Tanh), c)
		}
	}
	for name, op := range ops {
		for _, shape := range [][]int{{1, 1, 2}, {5, 7, 3}, {4, 9, 19}, {2, 3, 32}, {3, 5, 4, 3}, {2, 1, 6, 17}} {
			t.Run(fmt.Sprint(name, shape), func(t *testing.T) {
				checkFiniteDifferences(t, must(NewNetwork(designFunc(func(g *Graph) { g.Head("out", op(g, free(g, "x", shape...))) }), 1)))
			})
		}
	}
}

// randomGraph draws each op's inputs from all earlier nodes, so that many have several consumers, and some none.
func randomGraph(seed uint64) Design {
	return designFunc(func(g *Graph) {
		random := rand.New(rand.NewPCG(seed, 3))
		height, width, channels := 1+random.IntN(7), 1+random.IntN(9), []int{2, 5, 16, 18}[random.IntN(4)]
		nodes := gorgonia.Nodes{free(g, "a", height, width, channels), g.Parameter("b", Uniform(1), height, width, channels)}
		pick := func() *gorgonia.Node { return nodes[max(random.IntN(len(nodes)), random.IntN(len(nodes)))] }
		conv := func(name string, x *gorgonia.Node, kernel, stride int) *gorgonia.Node {
			return g.Conv(name, x, Conv{Channels: channels, Kernel: kernel, Stride: stride, Activation: []Activation{None, Tanh, Tanh, ReLU}[random.IntN(4)]})
		}
		ops := []func(name string) *gorgonia.Node{
			func(name string) *gorgonia.Node { return conv(name, pick(), 1+random.IntN(5), 1) },
			func(string) *gorgonia.Node { return conv("shared", pick(), 3, 1) },
			func(name string) *gorgonia.Node {
				return g.Upsample(conv(name, pick(), 3, 2), Linear, 2, height, width)
			},
			func(string) *gorgonia.Node { return g.Upsample(g.AveragePool(pick(), 2, 2), Nearest, 2, height, width) },
			func(name string) *gorgonia.Node { return conv(name, g.Concat(pick(), pick()), 1, 1) },
			func(name string) *gorgonia.Node { return g.GroupNorm(name, pick(), 1, Tanh) },
			func(string) *gorgonia.Node { return g.Add(pick(), pick()) },
			func(string) *gorgonia.Node { return g.Multiply(pick(), pick()) },
			func(string) *gorgonia.Node { return g.Activate(g.Correlate(pick(), pick(), channels, 0), Tanh) },
			func(string) *gorgonia.Node { return g.Softmax(pick()) },
			func(string) *gorgonia.Node { return g.Activate(pick(), Tanh) },
			func(string) *gorgonia.Node { return cube(g, g.Activate(pick(), Tanh)) },
			func(string) *gorgonia.Node { return gorgonia.Must(gorgonia.Sigmoid(pick())) },
			func(string) *gorgonia.Node { return gorgonia.Must(gorgonia.Add(pick(), pick())) },
		}
		for i := range 4 + random.IntN(10) {
			nodes = append(nodes, ops[random.IntN(len(ops))](fmt.Sprint("op", i)))
		}
		g.Head("last", nodes[len(nodes)-1])
		g.Head("another", pick())
	})
}

func TestRandomGraphsMatchFiniteDifferences(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkFiniteDifferences(t, must(NewNetwork(randomGraph(seed), seed))) })
	}
}

// Gorgonia's machine gives every op new memory, so it would show any array that the planner reuses too early.
func TestRandomGraphsRunAlikeOnGorgoniasOwnMachine(t *testing.T) {
	for seed := range uint64(100) {
		n := must(NewNetwork(randomGraph(seed), seed))
		g := must(n.build(&anyInput, [2]int{}))
		var values [2]gorgonia.Value
		gorgonia.Read(g.heads["last"], &values[0])
		gorgonia.Read(g.heads["another"], &values[1])
		for _, p := range n.parameters {
			if err := gorgonia.Let(g.parameters[p.Name], valueOf(slices.Clone(p.Values), op.Format{Shape: p.Shape})); err != nil {
				t.Fatal(err)
			}
		}
		if err := gorgonia.NewTapeMachine(g.expressions).RunAll(); err != nil {
			t.Fatal(err)
		}
		heads := must(n.Heads(t.Context(), anyInput))
		for i, name := range []string{"last", "another"} {
			if !floats.EqualApprox(widen(heads[name].Data), widen(numbers(values[i])), 1e-5) {
				t.Errorf("seed %d: the head %s differs", seed, name)
			}
		}
	}
}

func TestAnyGraphGivesTheSameOnAnyNumberOfThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	n := must(NewNetwork(designFunc(func(g *Graph) { everyLayer(g, free(g, "left", 70, 90, 3), free(g, "right", 70, 90, 3)) }), 1))
	var want []float32
	for threads := 1; threads <= 3; threads++ {
		runtime.GOMAXPROCS(threads)
		if got := linearGradient(t, n); threads == 1 {
			want = got
		} else if !slices.Equal(got, want) {
			t.Errorf("%d threads give another gradient than one", threads)
		}
	}
}

// Some layers stand for several others, and some have a faster method for large inputs. Each must agree with the plain way.
func TestFastPathsAgreeWithPlainOnes(t *testing.T) {
	type node = *gorgonia.Node
	stored := func(g *Graph, x node) node { return g.Activate(x, None) } // hides a correlation
	for name, build := range map[string]func(g *Graph, fast bool) node{
		"Winograd's method in a volume": func(g *Graph, fast bool) node {
			x := g.Activate(free(g, "x", 9, 17, 7, 16), Tanh)
			g.network.machine.Plain = !fast
			return g.Conv("b", g.Conv("a", x, Conv{Channels: 32, Kernel: 3, Activation: Tanh}), Conv{Channels: 16, Kernel: 3})
		},
		"adding with upsampling": func(g *Graph, fast bool) node {
			x, small := free(g, "x", 5, 6, 7, 19), free(g, "small", 3, 3, 4, 19)
			if fast {
				return g.AddUpsampled(x, small, Nearest, 2)
			}
			return g.Add(x, g.Upsample(small, Nearest, 2, 5, 6, 7))
		},
		"a correlation with a prior": func(g *Graph, fast bool) node {
			x := g.Correlate(free(g, "left", 7, 30, 5), free(g, "right", 7, 30, 5), 21, 0)
			if !fast {
				x = stored(g, x)
			}
			return g.AddUpsampled(x, free(g, "small", 2, 8, 21), Linear, 4)
		},
		"pooling scores": func(g *Graph, fast bool) node {
			x := g.Correlate(free(g, "left", 7, 30, 5), free(g, "right", 7, 30, 5), 21, 0)
			if fast {
				return g.PoolScores(x, 4)
			}
			pool := func(x node) node {
				return gorgonia.Must(gorgonia.Reshape(g.Window(g.AveragePool(x, 4, 4), 2, 0, 24), []int{2, 8, 6, 4}))
			}
			return g.Concat(pool(x), pool(g.Softmax(x)))
		},
	} {
		var outputs, gradients [2][]float32
		for i, fast := range []bool{true, false} {
			n := must(NewNetwork(designFunc(func(g *Graph) { g.Head("out", build(g, fast)) }), 1))
			outputs[i], gradients[i] = must(n.Heads(t.Context(), anyInput))["out"].Data, linearGradient(t, n)
		}
		checkClose(t, name, outputs[0], outputs[1])
		checkClose(t, "the gradient of "+name, gradients[0], gradients[1])
	}
}
