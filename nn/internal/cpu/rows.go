package cpu

import (
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
	"github.com/liftcrf/liftcrf/nn/internal/layer"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A part is some rows of a step's arrays, and the memory of the thread that computes them.
type part struct {
	op.Call
	*layer.Scratch
	first int // of the rows
	ring  layer.Ring
}

// A rowKernel runs a step whose rows can be computed one at a time.
type rowKernel struct {
	run   func(p *part)
	rows  int   // into which the step's arrays divide
	whole []int // the inputs of which a row needs other rows too
}

// dOut stands among the inputs for the gradient of the output.
const dOut = -1

// rowKernelOf returns the zero value for a kind that has none.
func rowKernelOf(o *op.Op, backward bool) (k rowKernel) {
	if host, is := o.Kind.(op.Host); is {
		if host.Rows != nil && len(o.Out[0].Shape) > 0 {
			k = rowKernel{run: func(p *part) { host.Rows(p.Out[0], p.first) }, rows: o.Out[0].Shape[0]}
		}
		return k
	}
	run, back := rowFunctions(o)
	k = rowKernel{run: run, rows: o.Out[0].Shape[0]}
	if backward {
		k.run = back
	}
	along := len(o.Out[0].Shape) - 1 // the first axis whose positions the op mixes; the last also stands for none
	switch kind := o.Kind.(type) {
	case op.Combine:
		if kind.Repeated {
			along--
		}
	case op.Sum:
		along = kind.Axis
	case op.Concat:
		along = kind.Axis
	case op.Window:
		along = kind.Axis
		if along == 0 && !backward {
			k.whole, along = []int{0}, len(o.Out[0].Shape)-1
		}
	case op.Shuffle:
		k.rows = min(k.rows, o.In[0].Shape[0])
	case op.Lookup:
		if k.whole = []int{0, 1}; backward {
			k.whole = []int{dOut, 2}
		}
		if !spansRows(kind) {
			k.whole = nil
		}
	case op.AddEnlarged:
		if k.whole = []int{1}; k.rows%2 == 0 {
			k.rows, k.whole = k.rows/2, nil
		}
	case op.Filter:
		for i := 0; i < len(o.In) && (kind.Kernel > 1 || kind.Stride > 1); i++ {
			k.whole = append(k.whole, i)
		}
	}
	if along == 0 {
		k.rows = 1
	}
	return k
}

func spansRows(k op.Lookup) bool { return k.Stencil[0] != [3]float32{} || k.Stencil[2] != [3]float32{} }

type rowFunction = func(p *part)

// rowFunctions returns no backward function for a kind that needs none.
func rowFunctions(o *op.Op) (forward, backward rowFunction) {
	switch k := o.Kind.(type) {
	case op.UnitLength:
		channels := channelsOf(o.In[0])
		return func(p *part) { kernel.UnitLength(p.Out[0], p.In[0], channels) },
			func(p *part) { kernel.UnitLengthBackward(p.DIn[0], p.In[0], p.DOut, channels) }
	case op.Activate:
		f := finishes[k.Activation]
		return func(p *part) { layer.Activate(f, p.Out[0], p.In[0]) }, nil
	case op.Slope:
		f := finishes[k.Activation]
		return func(p *part) { layer.Slope(f, p.Out[0], p.In[0], p.In[1]) }, nil
	case op.Map:
		return mapping(k)
	case op.Combine:
		return combination(k, o.In[0])
	case op.Sum:
		a := axisOf(o.In[0], k.Axis)
		return func(p *part) { a.Sum(p.Out[0], p.In[0]) }, func(p *part) { a.Repeat(p.DIn[0], p.DOut) }
	case op.View: // a program has no step for it, but Gorgonia's own machines do
		return func(p *part) { copy(p.Out[0], p.In[0]) }, nil
	case op.Concat:
		runs := make([]int, len(o.In))
		for i, f := range o.In {
			runs[i] = f.Shape[k.Axis] * axisOf(f, k.Axis).Inner
		}
		return func(p *part) { layer.Join(p.Out[0], p.In, runs) }, func(p *part) { layer.Split(p.DIn, p.DOut, runs) }
	case op.Window:
		return window(k, o)
	}
	if len(o.Out[0].Shape) != 3 {
		return nil, nil
	}
	return planeFunctions(o)
}

func planeFunctions(o *op.Op) (forward, backward rowFunction) {
	out := planesOf(o.Out[0])
	if k, is := o.Kind.(op.Count); is {
		return func(p *part) { layer.Count(p.Scratch, out.With(p.Out[0]), k.First) }, nil
	}
	in := planesOf(o.In[0])
	switch k := o.Kind.(type) {
	case op.Transpose:
		return func(p *part) { layer.Transpose(p.Out[0], in.With(p.In[0])) }, func(p *part) { layer.Transpose(p.DIn[0], out.With(p.DOut)) }
	case op.Shuffle:
		if k.Inverse {
			return func(p *part) { layer.Unshuffle(out.With(p.Out[0]), p.In[0]) }, func(p *part) { layer.Shuffle(p.DIn[0], out.With(p.DOut)) }
		}
		return func(p *part) { layer.Shuffle(p.Out[0], in.With(p.In[0])) }, func(p *part) { layer.Unshuffle(in.With(p.DIn[0]), p.DOut) }
	case op.LogSoftmax:
		return func(p *part) { layer.LogSoftmax(p.Out[0], nil, in.With(p.In[0])) },
			func(p *part) { layer.LogSoftmaxBackward(p.Scratch, p.DIn[0], out.With(p.Out[0]), p.DOut) }
	case softmax:
		return func(p *part) { layer.LogSoftmax(p.Out[0], p.Out[1], in.With(p.In[0])) }, nil
	case sumProducts:
		return func(p *part) { layer.SumProducts(p.Out[0], in.With(p.In[0]), p.In[1]) }, nil
	case op.Top:
		return func(p *part) { layer.Top(p.Scratch, out.With(p.Out[0]), p.Out[1], in.With(p.In[0])) },
			func(p *part) { layer.TakeBackward(in.With(p.DIn[0]), p.Out[1], out.With(p.DOut)) }
	case op.Take:
		return func(p *part) { layer.Take(out.With(p.Out[0]), p.In[1], in.With(p.In[0])) },
			func(p *part) { layer.TakeBackward(in.With(p.DIn[0]), p.In[1], out.With(p.DOut)) }
	case op.Lookup:
		return lookup(k, in, out)
	case op.CorrelateAt:
		channels := channelsOf(o.In[0])
		return func(p *part) { layer.CorrelateAt(p.Scratch, p.Out[0], p.In[0], p.In[1], out.With(p.In[2]), channels) },
			func(p *part) {
				layer.CorrelateAtBackward(p.Scratch, p.DIn[0], p.DIn[1], p.DOut, p.In[0], p.In[1], out.With(p.In[2]), channels)
			}
	case op.Filter:
		return filter(k, o), nil
	case op.Quantise:
		return func(p *part) { layer.Quantise(p.Out[0], in.With(p.In[0]), k.Lines) }, nil
	case op.Dequantise:
		return func(p *part) { layer.Dequantise(out.With(p.Out[0]), p.In[0], k.Lines) }, nil
	case op.AddEnlarged:
		small, whole := planesOf(o.In[1]), o.In[0].Shape[0]%2
		return func(p *part) {
			layer.AddEnlarged(p.Scratch, p.Out[0], in.With(p.In[0]), small.With(p.In[1]), whole*p.first)
		}, nil
	}
	return nil, nil
}

func mapping(k op.Map) (forward, backward rowFunction) {
	f, slope := functions[k.Function], slopes[k.Function]
	forward = func(p *part) { f.Apply(p.Out[0], p.In[0], p.In[0], k.A, k.B) }
	if k.Function == op.Affine {
		return forward, func(p *part) { f.Apply(p.DIn[0], p.DOut, p.DOut, k.A, 0) }
	}
	return forward, func(p *part) { slope.Apply(p.DIn[0], p.In[0], p.DOut, k.A, k.B) }
}

func combination(k op.Combine, a op.Format) (forward, backward rowFunction) {
	along, operation := layer.Axis{Size: 1}, operations[k.Operation]
	if k.Repeated {
		along = axisOf(a, len(a.Shape)-2)
	}
	forward = func(p *part) { along.Combine(operation, p.Out[0], p.In[0], p.In[1]) }
	switch k.Operation {
	case op.Plus:
		return forward, func(p *part) { along.Sum(p.DIn[1], p.DOut) }
	case op.Minus:
		return forward, func(p *part) { along.NegatedSum(p.DIn[1], p.DOut) }
	}
	return forward, func(p *part) {
		if p.DIn[0] != nil {
			along.Combine(kernel.Times, p.DIn[0], p.DOut, p.In[1])
		}
		if p.DIn[1] != nil {
			along.SumProducts(p.DIn[1], p.DOut, p.In[0])
		}
	}
}

func window(k op.Window, o *op.Op) (forward, backward rowFunction) {
	w := layer.Window{Axis: axisOf(o.In[0], k.Axis), From: k.From, Count: o.Out[0].Shape[k.Axis], Extend: k.Extend}
	return func(p *part) {
		own := w
		if k.Axis == 0 {
			own.From, own.Count = w.From+p.first, len(p.Out[0])/w.Inner
		}
		own.Forward(p.Out[0], p.In[0])
	}, func(p *part) { w.Backward(p.DIn[0], p.DOut) }
}

func lookup(k op.Lookup, in, out layer.Planes) (forward, backward rowFunction) {
	stencil, whole := layer.Stencil(k.Stencil), 0
	turned := stencil.Turned()
	if spansRows(k) {
		whole = 1
	}
	return func(p *part) {
			stencil.Lookup(p.Scratch, out.With(p.Out[0]), p.In[2], in.With(p.In[0]), p.In[1], whole*p.first)
		},
		func(p *part) {
			turned.Lookup(p.Scratch, in.With(p.DIn[0]), p.In[1], out.With(p.DOut), p.In[2], whole*p.first)
		}
}

func filter(k op.Filter, o *op.Op) rowFunction {
	f, out := layer.Filter{Kernel: k.Kernel, Stride: k.Stride, Dilation: k.Dilation, Lead: k.Lead, Outside: k.Outside}, planesOf(o.Out[0])
	f.Filter = kernel.Filter{Weights: k.Weights, FromBytes: o.In[0].Type == op.Words, ToBytes: o.Out[0].Type == op.Words}
	for _, in := range o.In {
		f.Inputs = append(f.Inputs, planesOf(in))
	}
	return func(p *part) { f.Forward(&p.ring, out.With(p.Out[0]), p.In, p.first) }
}
