package cpu

import (
	"fmt"

	"github.com/liftcrf/liftcrf/nn/internal/kernel"
	"github.com/liftcrf/liftcrf/nn/internal/layer"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

type function = func(c *op.Call)

// Kernel returns the function that runs an op forward or backward.
func (m *Machine) Kernel(o *op.Op, backward bool) func(c *op.Call) error {
	if host, ok := o.Kind.(op.Host); ok {
		if backward {
			return host.Backward
		}
		return host.Forward
	}
	run, back := m.functions(o)
	if backward {
		run = back
	}
	return func(c *op.Call) error {
		run(c)
		return nil
	}
}

// functions returns no backward function for a kind that needs none.
func (m *Machine) functions(o *op.Op) (forward, backward function) {
	switch k := o.Kind.(type) {
	case op.Convolution:
		return m.convolution(k, o)
	case op.GroupNorm:
		n := layer.GroupNorm{Channels: channelsOf(o.In[0]), Groups: k.Groups, Activation: finishes[k.Activation]}
		return func(c *op.Call) { n.Forward(c.Out[0], c.In[0], c.In[1], c.In[2]) },
			func(c *op.Call) { n.Backward(c.DIn[0], c.DIn[1], c.DIn[2], c.DOut, c.In[0], c.In[1]) }
	case op.UnitLength:
		return func(c *op.Call) { layer.UnitLength(c.Out[0], c.In[0], channelsOf(o.In[0])) },
			func(c *op.Call) { layer.UnitLengthBackward(c.DIn[0], c.In[0], c.DOut, channelsOf(o.In[0])) }
	case op.Softmax:
		return m.softmax(o.In[0])
	case op.Activate:
		return func(c *op.Call) { layer.Activate(finishes[k.Activation], c.Out[0], c.In[0]) }, nil
	case op.Slope:
		return func(c *op.Call) { layer.Slope(finishes[k.Activation], c.Out[0], c.In[0], c.In[1]) }, nil
	case op.Map:
		return mapping(k)
	case op.Combine:
		return combination(k, o.In[0])
	case op.Sum:
		a := axisOf(o.In[0], k.Axis)
		return func(c *op.Call) { a.Sum(c.Out[0], c.In[0]) }, func(c *op.Call) { a.Repeat(c.DIn[0], c.DOut) }
	case op.View: // a program has no step for it, but Gorgonia's own machines do
		return func(c *op.Call) { copy(c.Out[0], c.In[0]) }, nil
	case op.Concat:
		return concatenation(k, o)
	case op.Window:
		w := layer.Window{Axis: axisOf(o.In[0], k.Axis), From: k.From, Count: o.Out[0].Shape[k.Axis], Extend: k.Extend}
		return func(c *op.Call) { w.Forward(c.Out[0], c.In[0]) }, func(c *op.Call) { w.Backward(c.DIn[0], c.DOut) }
	case op.Resample:
		from, to := axisOf(o.In[0], k.Axis), axisOf(o.Out[0], k.Axis)
		transposed := layer.Transposed(k.Blends, from.Size)
		return func(c *op.Call) { from.Resample(c.Out[0], c.In[0], k.Blends) }, func(c *op.Call) { to.Resample(c.DIn[0], c.DOut, transposed) }
	case op.MaxPool:
		a := axisOf(o.In[0], k.Axis)
		return func(c *op.Call) { a.MaxPool(c.Out[0], c.In[0], k.Factor) },
			func(c *op.Call) { a.MaxPoolBackward(c.DIn[0], c.In[0], c.DOut, k.Factor) }
	case op.AddRepeated:
		large, small := mapOf(o.In[0]), mapOf(o.In[1])
		return func(c *op.Call) {
				layer.AddRepeated(large.With(c.Out[0]), large.With(c.In[0]), small.With(c.In[1]), k.Factor)
			},
			func(c *op.Call) { layer.SumRepeated(small.With(c.DIn[1]), large.With(c.DOut), k.Factor) }
	case op.Correlate:
		match := Match(k, o.In)
		return func(c *op.Call) { match.With(c.In).Scores(&m.Workspace, c.Out[0]) },
			func(c *op.Call) { match.With(c.In).Backward(&m.Workspace, c.DOut, Gradients(c)...) }
	case op.PoolScores:
		match, pooled := Match(k.Correlate, o.In), mapOf(o.Out[0])
		return func(c *op.Call) { match.With(c.In).Pool(&m.Workspace, pooled.With(c.Out[0]), k.Factor) },
			func(c *op.Call) {
				match.With(c.In).PoolBackward(&m.Workspace, pooled.With(c.DOut), k.Factor, Gradients(c)...)
			}
	}
	return m.planeFunctions(o)
}

func (m *Machine) planeFunctions(o *op.Op) (forward, backward function) {
	s, in, out := &m.Workspace, planesOf(o.In[0]), planesOf(o.Out[0])
	switch k := o.Kind.(type) {
	case op.Transpose:
		return func(c *op.Call) { layer.Transpose(s, c.Out[0], in.With(c.In[0])) }, func(c *op.Call) { layer.Transpose(s, c.DIn[0], out.With(c.DOut)) }
	case op.Shuffle:
		if k.Inverse {
			return func(c *op.Call) { layer.Unshuffle(out.With(c.Out[0]), c.In[0]) }, func(c *op.Call) { layer.Shuffle(c.DIn[0], out.With(c.DOut)) }
		}
		return func(c *op.Call) { layer.Shuffle(c.Out[0], in.With(c.In[0])) }, func(c *op.Call) { layer.Unshuffle(in.With(c.DIn[0]), c.DOut) }
	case op.Count:
		return func(c *op.Call) { layer.Count(out.With(c.Out[0]), k.First) }, nil
	case op.LogSoftmax:
		return func(c *op.Call) { layer.LogSoftmax(s, c.Out[0], in.With(c.In[0])) },
			func(c *op.Call) { layer.LogSoftmaxBackward(s, c.DIn[0], out.With(c.Out[0]), c.DOut) }
	case op.Top:
		return func(c *op.Call) { layer.Top(s, out.With(c.Out[0]), integers(c.Out[1]), in.With(c.In[0])) },
			func(c *op.Call) { layer.TakeBackward(in.With(c.DIn[0]), integers(c.Out[1]), out.With(c.DOut)) }
	case op.Take:
		return func(c *op.Call) { layer.Take(out.With(c.Out[0]), integers(c.In[1]), in.With(c.In[0])) },
			func(c *op.Call) { layer.TakeBackward(in.With(c.DIn[0]), integers(c.In[1]), out.With(c.DOut)) }
	case op.Lookup:
		stencil := layer.Stencil(k.Stencil)
		return func(c *op.Call) { stencil.Lookup(s, out.With(c.Out[0]), c.In[2], in.With(c.In[0]), c.In[1]) },
			func(c *op.Call) { stencil.Turned().Lookup(s, in.With(c.DIn[0]), c.In[1], out.With(c.DOut), c.In[2]) }
	case op.CorrelateAt:
		features := mapOf(o.In[0])
		return func(c *op.Call) { layer.CorrelateAt(s, c.Out[0], features.With(c.In[0]), c.In[1], out.With(c.In[2])) },
			func(c *op.Call) {
				layer.CorrelateAtBackward(s, c.DIn[0], c.DIn[1], c.DOut, features.With(c.In[0]), c.In[1], out.With(c.In[2]))
			}
	case op.MinMarginals:
		chains := func(c *op.Call) layer.Chains {
			return layer.Chains{Unaries: in.With(c.In[0]), Costs: c.In[1], Labels: append(c.In, nil)[2], Across: k.Axis == 2}
		}
		return func(c *op.Call) { chains(c).MinMarginals(s, c.Out[0]) }, func(c *op.Call) { chains(c).Backward(s, c.DIn[0], c.DIn[1], c.DOut) }
	}
	panic(fmt.Errorf("nn: the CPU has no kernel for %T", o.Kind))
}

func (m *Machine) convolution(k op.Convolution, o *op.Op) (forward, backward function) {
	in, out := mapOf(o.In[0]), mapOf(o.Out[0])
	l := layer.Convolution{
		Kernel: k.Kernel, Stride: k.Stride, Dilation: k.Dilation, Lead: k.Lead, Offset: k.Offset,
		Volume: len(o.In[0].Shape) == 4, Activation: finishes[k.Activation], Plain: m.Plain,
	}
	forward = func(c *op.Call) {
		l.Forward(&m.Workspace, out.With(c.Out[0]), in.With(c.In[0]), layer.Weights{Filter: c.In[1], Bias: c.In[2]})
	}
	return forward, func(c *op.Call) {
		l.Backward(&m.Workspace, out.With(c.DOut), in.With(c.In[0]), c.In[1], layer.Weights{Filter: c.DIn[1], Bias: c.DIn[2]}, Gradients(c)[0])
	}
}

func (m *Machine) softmax(f op.Format) (forward, backward function) {
	labels, rows := channelsOf(f), 1
	if len(f.Shape) > 1 {
		rows = f.Shape[0]
	}
	match := layer.Match{Left: layer.Map{Depth: 1, Height: rows, Width: f.Size() / rows / labels, Channels: labels}, Labels: labels}
	return func(c *op.Call) { match.With(c.In).Softmax(&m.Workspace, c.Out[0], 1) },
		func(c *op.Call) { layer.SoftmaxBackward(c.DIn[0], c.Out[0], c.DOut, labels) }
}

func mapping(k op.Map) (forward, backward function) {
	f := functions[k.Function]
	forward = func(c *op.Call) { layer.Apply(f, c.Out[0], c.In[0], c.In[0], k.A, k.B) }
	if k.Function == op.Affine {
		return forward, func(c *op.Call) { layer.Apply(f, c.DIn[0], c.DOut, c.DOut, k.A, 0) }
	}
	return forward, func(c *op.Call) { layer.Apply(slopes[k.Function], c.DIn[0], c.In[0], c.DOut, k.A, k.B) }
}

func combination(k op.Combine, a op.Format) (forward, backward function) {
	along := layer.Axis{Size: 1, Inner: a.Size()}
	if k.Repeated {
		along = axisOf(a, len(a.Shape)-2)
	}
	forward = func(c *op.Call) { along.Combine(operations[k.Operation], c.Out[0], c.In[0], c.In[1]) }
	switch k.Operation {
	case op.Plus:
		return forward, func(c *op.Call) { along.Sum(c.DIn[1], c.DOut) }
	case op.Minus:
		return forward, func(c *op.Call) { along.NegatedSum(c.DIn[1], c.DOut) }
	}
	return forward, func(c *op.Call) {
		if c.DIn[0] != nil {
			along.Combine(kernel.Times, c.DIn[0], c.DOut, c.In[1])
		}
		if c.DIn[1] != nil {
			along.SumProducts(c.DIn[1], c.DOut, c.In[0])
		}
	}
}

func concatenation(k op.Concat, o *op.Op) (forward, backward function) {
	run := func(f op.Format) int { return f.Shape[k.Axis] * axisOf(f, k.Axis).Inner }
	runs := make([]int, len(o.In))
	for i, f := range o.In {
		runs[i] = run(f)
	}
	return func(c *op.Call) { layer.Join(c.Out[0], c.In, runs) }, func(c *op.Call) { layer.Split(c.DIn, c.DOut, runs) }
}
