package nn

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
)

// everyLayer is the network of testdata/layers.py.
func everyLayer(g *Graph, left, right *gorgonia.Node) {
	features := func(x *gorgonia.Node) *gorgonia.Node {
		half := g.GroupNorm("norm", g.Conv("first", x, Conv{Channels: 6, Kernel: 5, Stride: 2}), 2, ReLU)
		quarter := g.Conv("dilated", g.MaxPool(half, 2, 2), Conv{Channels: 4, Kernel: 3, Dilation: 2, Activation: Tanh})
		joined := g.Concat(half, g.Upsample(quarter, Nearest, 2, half.Shape()[:2]...))
		return g.UnitLength(g.Conv("join", joined, Conv{Channels: 5, Kernel: 1}))
	}
	own := features(left)
	plain := g.Multiply(g.Correlate(own, features(right), 8, 0), g.Parameter("temperature", Constant(3), 1, 1, 1))
	small := g.AveragePool(g.Softmax(plain), 2, 2)
	height, width := small.Shape()[0], small.Shape()[1]
	volume := g.Conv("in", gorgonia.Must(gorgonia.Reshape(small, []int{height, width, 4, 2})), Conv{Channels: 3, Kernel: 3, Activation: Tanh})
	inner := g.Upsample(g.Conv("down", volume, Conv{Channels: 3, Kernel: 3, Stride: 2, Activation: Tanh}), Linear, 2, height, width, 4)
	gate := gorgonia.Must(gorgonia.Sigmoid(g.Conv("gate", g.AveragePool(own, 2, 2), Conv{Channels: 3, Kernel: 1})))
	volume = g.Multiply(g.Add(volume, inner), gorgonia.Must(gorgonia.Reshape(gate, []int{height, width, 1, 3})))
	small = gorgonia.Must(gorgonia.Reshape(g.Conv("out", volume, Conv{Channels: 2, Kernel: 1}), []int{height, width, 8}))
	g.Head("plain", plain)
	g.Head(Scores, g.Add(plain, g.Upsample(small, Linear, 2, plain.Shape()[:2]...)))
}

type layersDesign struct{ Inputs int }

func (d layersDesign) Build(g *Graph) {
	everyLayer(g, g.Image(Left, d.Inputs), g.Image(Right, d.Inputs))
}

func init() { Register[layersDesign]("layers") }

// fromPyTorch returns a file of version 2 that testdata/layers.py wrote, and its input.
func fromPyTorch() (File, Input) {
	f := must(Decode(bytes.NewReader(must(os.ReadFile("testdata/version2.safetensors")))))
	return f, Input{Left: Image{Width: 21, Height: 13, Channels: 3, Pix: f.Extra["left"]}, Right: Image{Width: 21, Height: 13, Channels: 3, Pix: f.Extra["right"]}, Labels: 8}
}

func checkClose(t *testing.T, what string, got, want []float32) {
	t.Helper()
	if off := floats.Distance(widen(got), widen(want), 2) / floats.Norm(widen(want), 2); !(off < 2e-5) {
		t.Errorf("%s is off by %g", what, off)
	}
}

func TestEveryLayerAgreesWithPyTorch(t *testing.T) {
	f, in := fromPyTorch()
	n := f.Network
	for name, head := range must(n.Heads(t.Context(), in)) {
		if checkClose(t, name, head.Data, f.Extra[name]); !slices.Equal(head.Shape, []int{7, 11, 8}) {
			t.Errorf("the head %s has the shape %v", name, head.Shape)
		}
	}
	var target []Entry
	for pixel := int32(0); pixel < 7*11; pixel += 3 {
		target = append(target, Entry{pixel, pixel % 8, 1})
	}
	checkClose(t, "the loss", []float32{float32(must(n.CrossEntropy(in, target)))}, f.Extra["loss"])
	for _, p := range n.Parameters() {
		checkClose(t, "the gradient of "+p.Name, p.Gradient, f.Extra["gradient."+p.Name])
	}
	checkClose(t, "the unaries", must(n.Unaries(t.Context(), in, nil)), f.Extra["unaries"])
	if _, err := n.CrossEntropy(in, []Entry{{77, 0, 1}}); err == nil || !strings.Contains(err.Error(), "there are 77 pixels") {
		t.Errorf("a pixel beyond the scores gave %v", err)
	}
}

func TestAFileHoldsAnyRegisteredNetworks(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	f, _ := fromPyTorch()
	f.Others["second"] = must(New(Paper(), 1))
	raw := encode(t, f)
	again := must(Decode(bytes.NewReader(raw)))
	for i, pair := range [][2]*Network{{f.Network, again.Network}, {f.Others["second"], again.Others["second"]}} {
		if !pair[0].SameDesign(pair[1]) || !slices.Equal(pair[0].Weights(), pair[1].Weights()) {
			t.Errorf("network %d has changed", i)
		}
	}
	if again.Network.Design() != (layersDesign{3}) || again.Network.SameDesign(must(NewNetwork(layersDesign{4}, 1))) {
		t.Errorf("the design is %v", again.Network.Design())
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		damaged, place := slices.Clone(raw), random.IntN(len(raw)>>random.IntN(10))
		damaged[place] ^= 1 << random.IntN(5)
		if read, err := Decode(bytes.NewReader(damaged)); err == nil && !bytes.Contains(damaged, []byte(checksumKey)) {
			continue // only the checksum's own name is damaged
		} else if err == nil && !bytes.Equal(encode(t, read), raw) {
			t.Errorf("damage at byte %d is believed", place)
		}
	}
	if _, err := Decode(bytes.NewReader(bytes.Replace(must(os.ReadFile("testdata/version2.safetensors")), []byte(`\"layers\"`), []byte(`\"others\"`), 1))); err == nil || !strings.Contains(err.Error(), `no network "others"`) {
		t.Errorf("an unknown design gave %v", err)
	}
	if err := (File{Network: must(NewNetwork(randomGraph(1), 1))}).Encode(new(bytes.Buffer)); err == nil || !strings.Contains(err.Error(), "Register") {
		t.Errorf("a design with no name gave %v", err)
	}
}

func TestADesignAsText(t *testing.T) {
	var s DesignSetting
	if err := s.UnmarshalText([]byte(` Layers { "inputs": 2 }`)); err != nil || string(must(s.MarshalText())) != `layers {"Inputs":2}` {
		t.Errorf("got %v, %v", s, err)
	}
	if err := s.UnmarshalText([]byte(`layers {"inptus":2}`)); err == nil || !strings.Contains(err.Error(), "inptus") {
		t.Errorf("a misspelt setting gave %v", err)
	}
	if err := s.UnmarshalText(nil); err != nil || s.Design != nil || len(must(s.MarshalText())) > 0 {
		t.Errorf("no text gave %v, %v", s, err)
	}
}

func TestFurtherImagesAndHeadsWithoutParameters(t *testing.T) {
	n := must(NewNetwork(designFunc(func(g *Graph) {
		hints := g.Image("hints", 1)
		g.Head("hints", hints)
		g.Head("weighted", g.Multiply(g.Multiply(g.Image(Left, 2), hints), g.Parameter("weight", Constant(2), 1, 1, 1)))
	}), 1))
	in := Input{Left: Image{Width: 2, Height: 1, Channels: 2, Pix: []float32{1, 2, 3, 4}}, Others: map[string]Image{"hints": {Width: 2, Height: 1, Channels: 1, Pix: []float32{10, 100}}}}
	err := n.BackpropagateHeads(t.Context(), in, func(heads, gradients map[string]Array) error {
		if got := heads["weighted"].Data; !slices.Equal(got, []float32{20, 40, 600, 800}) {
			t.Errorf("the product is %v", got)
		}
		gradients["hints"].Data[1], gradients["weighted"].Data[3] = 5, 1
		return nil
	})
	if err != nil || n.gradient[0] != 400 {
		t.Errorf("the gradient is %v, %v", n.gradient, err)
	}
	if _, err := n.Heads(t.Context(), Input{Left: in.Left}); err == nil || !strings.Contains(err.Error(), `"hints"`) {
		t.Errorf("a missing image gave %v", err)
	}
}

func TestFaultsInADesignAreErrors(t *testing.T) {
	type node = *gorgonia.Node
	failing := func(g *Graph, x node, forward func(*Call) error) node {
		return g.Apply(Op{Name: "mine", Shape: x.Shape(), Forward: forward}, x)
	}
	for want, build := range map[string]func(g *Graph, x node) node{
		"kernel 0":             func(g *Graph, x node) node { return g.Conv("c", x, Conv{Channels: 1}) },
		`"gelu"`:               func(g *Graph, x node) node { return g.Activate(x, "gelu") },
		"and is used as":       func(g *Graph, _ node) node { return g.Parameter("x", nil, 2) },
		"cannot combine":       func(g *Graph, x node) node { return g.Add(x, g.MaxPool(x, 2)) },
		"cannot concatenate":   func(g *Graph, x node) node { return g.Concat(x, g.MaxPool(x, 2)) },
		"cannot correlate":     func(g *Graph, x node) node { return g.Correlate(x, g.MaxPool(x, 2), 4, 0) },
		"equal groups":         func(g *Graph, x node) node { return g.GroupNorm("n", x, 2, None) },
		"cannot enlarge":       func(g *Graph, x node) node { return g.Upsample(x, Linear, 2, 9) },
		"axis 3":               func(g *Graph, x node) node { return g.Window(x, 3, 0, 1) },
		"arrays of float32":    func(_ *Graph, x node) node { return gorgonia.Must(gorgonia.Sum(x)) },
		"only for some inputs": func(g *Graph, _ node) node { return g.Parameter(fmt.Sprint(g.Labels()), nil, 1) },
		"my own error": func(g *Graph, x node) node {
			return failing(g, x, func(*Call) error { return errors.New("my own error") })
		},
		"out of range": func(g *Graph, x node) node { return failing(g, x, func(c *Call) error { c.DOut[0]++; return nil }) },
	} {
		n, err := NewNetwork(designFunc(func(g *Graph) { g.Head(Scores, build(g, free(g, "x", 4, 4, 3))) }), 1)
		if err == nil {
			_, err = n.Heads(t.Context(), anyInput)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestMemoryIsReusedByLifetime(t *testing.T) {
	const layers, size = 10, 32 * 32 * 16
	n := must(NewNetwork(designFunc(func(g *Graph) {
		x := g.Image(Left, 16)
		for i := range layers {
			x = g.Conv(fmt.Sprint(i), x, Conv{Channels: 16, Kernel: 1, Activation: ReLU})
		}
		g.Head(Scores, x)
	}), 1))
	in := Input{Left: randomImage(rand.New(rand.NewPCG(1, 1)), 32, 32, 16), Labels: 16}
	if must(n.Unaries(t.Context(), in, nil)); len(n.machine.Memory)/size != 2 {
		t.Errorf("prediction holds %d maps, and needs two at a time", len(n.machine.Memory)/size)
	}
	if must(n.CrossEntropy(in, []Entry{{0, 0, 1}})); len(n.machine.Memory)/size != layers+1 {
		t.Errorf("training holds %d maps, and needs each layer's, which its gradient then overwrites", len(n.machine.Memory)/size)
	}
	if got, want := must(n.Multiplications(in)), int64(32*32*len(n.weights)); got != want {
		t.Errorf("it counts %d multiplications, want %d", got, want)
	}
}

func TestATemperatureDividesTheScores(t *testing.T) {
	f, in := fromPyTorch()
	divided := must(NewNetwork(designFunc(func(g *Graph) {
		layersDesign{3}.Build(g)
		g.heads[Scores] = g.Apply(Op{Shape: g.heads[Scores].Shape(),
			Forward:  func(c *Call) error { return scale(c.Out, c.In[0], 0.25) },
			Backward: func(c *Call) error { return scale(c.DIn[0], c.DOut, 0.25) },
		}, g.heads[Scores])
	}), 1))
	copy(divided.weights, f.Network.weights)
	warm, target := in, []Entry{{3, 1, 1}, {40, 5, 1}}
	warm.Temperature = 4
	checkClose(t, "the unaries", must(f.Network.Unaries(t.Context(), warm, nil)), must(divided.Unaries(t.Context(), in, nil)))
	must(f.Network.CrossEntropy(warm, target))
	must(divided.CrossEntropy(in, target))
	checkClose(t, "the gradient", f.Network.gradient, divided.gradient)
}

func scale(dst, src []float32, factor float32) error {
	for i, v := range src {
		dst[i] = factor * v
	}
	return nil
}

func TestAuxiliaryScoresAddTheirCrossEntropy(t *testing.T) {
	in, target := randomPair(rand.New(rand.NewPCG(1, 1)), 9, 5), []Entry{{3, 1, 1}, {40, 5, 1}}
	gradient := func(head, auxiliary string) []float32 {
		n := must(NewNetwork(designFunc(func(g *Graph) {
			features := func(image string) *gorgonia.Node {
				return g.Conv("c", g.Image(image, 3), Conv{Channels: 4, Kernel: 3, Activation: Tanh})
			}
			left := features(Left)
			scores := map[string]*gorgonia.Node{"plain": g.Correlate(left, features(Right), g.Labels(), g.Outside())}
			scores["sum"] = g.Add(scores["plain"], g.Window(left, 2, 0, g.Labels()))
			if g.Head(Scores, scores[head]); auxiliary != "" {
				g.Auxiliary(scores[auxiliary], 0.5)
			}
		}), 1))
		loss := must(n.CrossEntropy(in, target))
		return append(n.gradient, float32(loss))
	}
	want := gradient("sum", "")
	for i, g := range gradient("plain", "") {
		want[i] += 0.5 * g
	}
	checkClose(t, "the gradient and the loss", gradient("sum", "plain"), want)
}

func TestDecayShrinksOnlyFilters(t *testing.T) {
	f, _ := fromPyTorch()
	before, _ := fromPyTorch()
	f.Network.Decay(0.25)
	for i, p := range f.Network.parameters {
		want := before.Network.parameters[i].Values
		if strings.HasSuffix(p.Name, ".weight") && p.Name != "norm.weight" {
			_ = scale(want, want, 0.75)
		}
		checkClose(t, p.Name, p.Values, want)
	}
}
