package cpu

import (
	"fmt"
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/layer"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

type function = func(c *op.Call)

// Kernel returns the function that runs an op forward or backward, on whole arrays.
func (m *Machine) Kernel(o *op.Op, backward bool) func(c *op.Call) error {
	if host, ok := o.Kind.(op.Host); ok {
		if backward {
			return host.Backward
		}
		return host.Forward
	}
	if k := rowKernelOf(o, backward); k.run != nil {
		return func(c *op.Call) error {
			k.run(&part{Call: *c, Scratch: m.Workspace.Scratches()[0]})
			return nil
		}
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

// functions returns those of a kind that spreads its own work over the threads.
func (m *Machine) functions(o *op.Op) (forward, backward function) {
	switch k := o.Kind.(type) {
	case op.Convolution:
		return m.convolution(k, o)
	case op.GroupNorm:
		n := layer.GroupNorm{Channels: channelsOf(o.In[0]), Groups: k.Groups, Activation: finishes[k.Activation]}
		return func(c *op.Call) { n.Forward(c.Out[0], c.In[0], c.In[1], c.In[2]) },
			func(c *op.Call) { n.Backward(c.DIn[0], c.DIn[1], c.DIn[2], c.DOut, c.In[0], c.In[1]) }
	case op.Softmax:
		return m.softmax(o.In[0])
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
	case op.MinMarginals:
		s, in := &m.Workspace, planesOf(o.In[0])
		chains := func(c *op.Call) layer.Chains {
			return layer.Chains{Unaries: in.With(c.In[0]), Costs: c.In[1], Labels: append(slices.Clip(c.In), nil)[2], Across: k.Axis == 2}
		}
		return func(c *op.Call) { chains(c).MinMarginals(s, c.Out[0]) }, func(c *op.Call) { chains(c).Backward(s, c.DIn[0], c.DIn[1], c.DOut) }
	case op.ShortSweep:
		in := planesOf(o.In[0])
		return func(c *op.Call) {
			sweep := layer.Sweep{Unaries: in.With(c.In[0]), Across: c.In[1], Down: c.In[2], Labels: append(slices.Clip(c.In), nil)[3]}
			sweep.MinMarginals(&m.Workspace, c.Out[0])
		}, nil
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
