package nn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// A trial is a small random network and input, which between them cover every kind of layer, pair and band.
type trial struct {
	*Network
	in      Input
	entries []Entry
	random  *rand.Rand
}

func newTrial(t *testing.T, seed uint64) trial {
	random := rand.New(rand.NewPCG(seed, 1))
	a := Architecture{Inputs: 1 + random.IntN(4)}
	for range 1 + random.IntN(3) {
		a.Layers = append(a.Layers, Layer{1 + random.IntN(3), 1 + random.IntN(19), 1 + random.IntN(3), []Activation{None, ReLU, Tanh}[random.IntN(3)]})
	}
	n, err := New(a, seed)
	if err != nil {
		t.Fatal(err)
	}
	for i := range n.weights {
		n.weights[i] += 0.05 * float32(random.NormFloat64())
	}
	if seed%5 == 4 {
		if err := n.SetArithmetic(Plain); err != nil {
			t.Fatal(err)
		}
	}
	if seed%3 == 2 {
		n.budget = 1
	}
	width, height := 1+random.IntN(60), 1+random.IntN(16)
	if seed%7 == 6 {
		width, height = 190+random.IntN(120), 1+random.IntN(5) // more than one strip
	}
	if seed < 3 {
		width, height = 1, 1
	}
	in := Input{Left: randomImage(random, width, height, a.Inputs), Labels: a.channels(len(a.Layers))}
	if seed%4 > 0 {
		in.Labels, in.Outside = 1+random.IntN(20), random.IntN(2)*random.IntN(30)
		in.Right = randomImage(random, width+random.IntN(2)*random.IntN(40), height, a.Inputs)
	}
	return trial{n, in, randomEntries(random, in, random.IntN(pixels(in)), []float64{0.01, 0.2, 1}[random.IntN(3)]), random}
}

func eachTrial(t *testing.T, test func(t *testing.T, c trial)) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, newTrial(t, seed)) })
	}
}

func TestUnariesMatchTheDefinition(t *testing.T) {
	eachTrial(t, func(t *testing.T, c trial) {
		got, err := c.Unaries(t.Context(), c.in, nil)
		if err != nil {
			t.Fatal(err)
		}
		want := referenceProbabilities(c.design.(Architecture), widen(c.weights), c.in)
		floats.Scale(-1, want)
		if !floats.EqualApprox(widen(got), want, 2e-5) {
			t.Errorf("%+v: unaries are off by %g", c.design.(Architecture), floats.Distance(widen(got), want, math.Inf(1)))
		}
	})
}

// loss returns -Σ Value·f(p) by the definition.
func (c trial) loss(weights []float64, f func(p float64) float64) (sum float64) {
	p := referenceProbabilities(c.design.(Architecture), weights, c.in)
	for _, e := range c.entries {
		sum -= float64(e.Value) * f(p[int(e.Pixel)*c.in.Labels+int(e.Label)])
	}
	return sum
}

// checkGradient compares the gradient with finite differences, along a random direction in each filter and each bias.
func (c trial) checkGradient(t *testing.T, f func(p float64) float64) {
	const step = 1e-8
	gradient, start := widen(c.gradient), 0
	for _, tensor := range c.parameters {
		direction := make([]float64, len(gradient))
		for i := range tensor.Values {
			direction[start+i] = c.random.NormFloat64()
		}
		at := func(step float64) float64 {
			weights := widen(c.weights)
			floats.AddScaled(weights, step, direction)
			return c.loss(weights, f)
		}
		got, want := floats.Dot(gradient, direction), (at(step)-at(-step))/(2*step)
		if norm := floats.Norm(gradient[start:][:len(tensor.Values)], 2); !(math.Abs(got-want) <= 1e-4*(norm+0.2)) {
			t.Errorf("%+v: the slope along %s is %g, but finite differences give %g", c.design.(Architecture), tensor.Name, got, want)
		}
		start += len(tensor.Values)
	}
}

func TestCrossEntropyMatchesFiniteDifferences(t *testing.T) {
	eachTrial(t, func(t *testing.T, c trial) {
		got, err := c.CrossEntropy(c.in, c.entries)
		if err != nil {
			t.Fatal(err)
		}
		if want := c.loss(widen(c.weights), math.Log); !(math.Abs(got-want) <= 1e-5*(1+math.Abs(want))) {
			t.Errorf("the loss is %g, want %g", got, want)
		}
		c.checkGradient(t, math.Log)
	})
}

func TestBackpropagateMatchesFiniteDifferences(t *testing.T) {
	eachTrial(t, func(t *testing.T, c trial) {
		want, err := c.Unaries(t.Context(), c.in, nil)
		if err != nil {
			t.Fatal(err)
		}
		err = c.Backpropagate(c.in, func(unaries []float32) ([]Entry, error) {
			if !floats.Equal(widen(unaries), widen(want)) {
				t.Error("the loss was not given the unaries")
			}
			clear(unaries)
			return c.entries, nil
		})
		if err != nil {
			t.Fatal(err)
		}
		c.checkGradient(t, func(p float64) float64 { return p })
	})
}
