package layer

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

const width, height, inputs, outputs = 23, 11, 17, 19

// A result is a convolution's output, and the gradients of its dot product with a given map. Maps are [channel][y][x].
type result struct{ out, dIn, dFilter []float64 }

func TestConvolutionMatchesStockGorgonia(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	normal := func(n int) []float64 {
		x := make([]float64, n)
		for i := range x {
			x[i] = random.NormFloat64()
		}
		return x
	}
	for _, c := range []Convolution{{Kernel: 1, Dilation: 1}, {Kernel: 2, Dilation: 1}, {Kernel: 2, Dilation: 3, Lead: 1},
		{Kernel: 3, Dilation: 1, Lead: 1}, {Kernel: 3, Dilation: 4, Lead: 1}, {Kernel: 3, Dilation: 50, Lead: 1},
		{Kernel: 5, Dilation: 1, Lead: 2}, {Kernel: 5, Dilation: 4, Lead: 2}} {
		in, filter, dOut := normal(inputs*height*width), normal(outputs*inputs*c.Kernel*c.Kernel), normal(outputs*height*width)
		want := stock(t, c, in, filter, dOut)
		for _, v := range []struct {
			plain     bool
			tolerance float64
		}{{true, 1e-6}, {false, 5e-6}} {
			c.Plain = v.plain
			t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
				got := ours(c, in, filter, dOut)
				for name, pair := range map[string][2][]float64{"output": {got.out, want.out}, "input's gradient": {got.dIn, want.dIn}, "filter's gradient": {got.dFilter, want.dFilter}} {
					if off := floats.Distance(pair[0], pair[1], 2) / floats.Norm(pair[1], 2); math.IsNaN(off) || off > v.tolerance {
						t.Errorf("the %s is off by %g", name, off)
					}
				}
			})
		}
	}
}

func ours(c Convolution, in, filter, dOut []float64) (r result) {
	index := func(m Map, i int) int { return i%(height*width)*m.Channels + i/(height*width) }
	newMap := func(planes []float64) Map {
		m := Map{1, height, width, len(planes) / (height * width), make([]float32, len(planes))}
		for i, v := range planes {
			m.Data[index(m, i)] = float32(v)
		}
		return m
	}
	weights, gradient := make([]float32, len(filter)), make([]float32, len(filter))
	for i, v := range filter {
		weights[i] = float32(v)
	}
	var s Workspace
	x, y := newMap(in), newMap(dOut)
	c.Stride = 1
	c.Forward(&s, y, x, Weights{Filter: weights})
	c.Backward(&s, newMap(dOut), x, weights, Weights{Filter: gradient}, Gradient{Data: x.Data})
	for i := range dOut {
		r.out = append(r.out, float64(y.Data[index(y, i)]))
	}
	for i := range in {
		r.dIn = append(r.dIn, float64(x.Data[index(x, i)]))
	}
	for i := range filter {
		r.dFilter = append(r.dFilter, float64(gradient[i]))
	}
	return r
}

// stock pads both sides alike, so a 2x2 kernel gives a larger output, of which ours is a corner.
func stock(t *testing.T, c Convolution, in, filter, dOut []float64) (r result) {
	pad, shift, extra := c.Kernel/2*c.Dilation, (c.Kernel/2-c.Lead)*c.Dilation, (1-c.Kernel%2)*c.Dilation
	index := func(i int) int {
		return (i/(height*width)*(height+extra)+i/width%height+shift)*(width+extra) + i%width + shift
	}
	larger := make([]float64, outputs*(height+extra)*(width+extra))
	for i, v := range dOut {
		larger[index(i)] = v
	}
	g := gorgonia.NewGraph()
	node := func(name string, data []float64, shape ...int) *gorgonia.Node {
		return gorgonia.NodeFromAny(g, tensor.New(tensor.WithShape(shape...), tensor.WithBacking(data)), gorgonia.WithName(name))
	}
	x, w := node("x", in, 1, inputs, height, width), node("w", filter, outputs, inputs, c.Kernel, c.Kernel)
	y := gorgonia.Must(gorgonia.Conv2d(x, w, tensor.Shape{c.Kernel, c.Kernel}, []int{pad, pad}, []int{1, 1}, []int{c.Dilation, c.Dilation}))
	var out gorgonia.Value
	gorgonia.Read(y, &out)
	loss := gorgonia.Must(gorgonia.Sum(gorgonia.Must(gorgonia.HadamardProd(y, node("dOut", larger, y.Shape()...)))))
	gradients, err := gorgonia.Grad(loss, x, w)
	if err == nil {
		err = gorgonia.NewTapeMachine(g).RunAll()
	}
	if err != nil {
		t.Fatal(err)
	}
	for i := range dOut {
		r.out = append(r.out, out.Data().([]float64)[index(i)])
	}
	r.dIn, r.dFilter = gradients[0].Value().Data().([]float64), gradients[1].Value().Data().([]float64)
	return r
}
