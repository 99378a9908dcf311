package integer

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/kernel"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A convolution has its inputs and its weights, and waits to learn in which form its output is needed.
// A product that is to be rounded is converted explicitly, so that no processor fuses it with a sum.
type convolution struct {
	op.Filter
	activation op.Activation
	inputs     []*op.Array
	out        op.Format // as an image

	taps  [][]float32 // for each output channel
	lines []op.Line   // from its sum to its value
}

func suits(s op.Step) bool {
	k := s.Kind.(op.Convolution)
	return len(s.In[0].Shape) == 3 && k.Stride <= 2 && k.Offset == 0 && s.In[1].Parameter != "" && s.In[2].Parameter != ""
}

// A filter gives the weight of an input channel, in a row and a column, for one output channel.
type filter func(channel, v, u int) float32

func (r *rewriter) convolution(k op.Convolution, s op.Step) *convolution {
	c := &convolution{Filter: op.Filter{Kernel: k.Kernel, Stride: k.Stride, Dilation: k.Dilation, Lead: k.Lead}, activation: k.Activation, out: s.Out[0].Format}
	in, channels := r.value(s.In[0]), s.In[0].Shape[2]
	var add func(w filter, bias float32)
	if channels <= kernel.Group {
		add = c.fromFloats(r, in)
	} else {
		add = c.fromWords(r.words(in, r.ranges[s.In[1].Parameter]))
	}
	weights, biases := r.parameters[s.In[1].Parameter], r.parameters[s.In[2].Parameter]
	for o := range groups(len(biases)) * kernel.Group {
		o = min(o, len(biases)-1)
		add(func(i, v, u int) float32 { return weights[((o*channels+i)*k.Kernel+v)*k.Kernel+u] }, biases[o])
	}
	return c
}

// eachTap goes through them in the order of an [op.Filter].
func (c *convolution) eachTap(do func(plane, v, u int)) {
	for i := range c.Kernel * len(c.Outside) * c.Kernel {
		do(i/c.Kernel%len(c.Outside), i/c.Kernel/len(c.Outside), i%c.Kernel)
	}
}

// fromFloats sets the input, and returns the function that adds an output channel. Channels that only repeat one are read once.
func (c *convolution) fromFloats(r *rewriter, in *value) func(filter, float32) {
	copies := 1
	if in.step != nil && in.step.Kind == (op.Window{Axis: 2, Extend: true}) && in.step.In[0].Shape[2] == 1 {
		copies, in = in.Shape[2], r.value(in.step.In[0])
	}
	c.inputs, c.Outside = []*op.Array{r.planes(in)}, make([]float32, in.Shape[2])
	return func(w filter, bias float32) {
		var taps []float32
		c.eachTap(func(plane, v, u int) {
			var sum float32
			for i := range copies {
				sum += w(plane+i, v, u)
			}
			taps = append(taps, sum)
		})
		c.taps, c.lines = append(c.taps, taps), append(c.lines, op.Line{Slope: 1, Offset: bias})
	}
}

// fromWords is fromFloats for bytes. A weight takes in its channel's step, and the bias the channels' zeros.
func (c *convolution) fromWords(parts []*words) func(filter, float32) {
	var all []levels
	var channels []int // of each byte
	first := 0
	for _, part := range parts {
		c.inputs = append(c.inputs, part.array)
		for i, l := range part.levels {
			if i >= part.channels {
				l.step = 0
			}
			all, channels = append(all, l), append(channels, first+min(i, part.channels-1))
		}
		first += part.channels
	}
	for i := 0; i < len(all); i += kernel.Group {
		c.Outside = append(c.Outside, kernel.Word([...]int8{all[i].zero, all[i+1].zero, all[i+2].zero, all[i+3].zero}))
	}
	return func(w filter, bias float32) {
		scaled := make([]float32, 0, len(all)*c.Kernel*c.Kernel)
		c.eachTap(func(plane, v, u int) {
			for i := plane * kernel.Group; i < (plane+1)*kernel.Group; i++ {
				scaled = append(scaled, w(channels[i], v, u)*all[i].step)
			}
		})
		step, taps, atZero := stepOf(scaled), make([]float32, 0, len(scaled)/kernel.Group), 0
		c.eachTap(func(plane, _, _ int) {
			var bytes [kernel.Group]int8
			for i := range bytes {
				bytes[i] = int8(math.RoundToEven(float64(scaled[len(taps)*kernel.Group+i] / step)))
				atZero += int(bytes[i]) * int(all[plane*kernel.Group+i].zero)
			}
			taps = append(taps, kernel.Word(bytes))
		})
		taps = append(taps, make([]float32, -len(taps)&(kernel.TapRun-1))...)
		c.taps, c.lines = append(c.taps, taps), append(c.lines, op.Line{Slope: step, Offset: bias - float32(step*float32(atZero))})
	}
}

// stepOf returns the least with which an output's weights, in the order of their bytes, keep to the kernels' limits.
func stepOf(weights []float32) float32 {
	const runLimit = kernel.GreatestRun - kernel.TapRun // rounding adds up to half a step to each weight
	step := float32(smallest)
	for run := range slices.Chunk(weights, kernel.TapRun*kernel.Group) {
		var positive, negative [2]float32
		for i, w := range run {
			positive[i/2%2] += max(w, 0)
			negative[i/2%2] += max(-w, 0)
			step = max(step, max(w, -w)/kernel.GreatestByte)
		}
		step = max(step, max(positive[0], positive[1], negative[0], negative[1])/runLimit)
	}
	return step
}

// filter returns the op whose results go on through one more line for each channel, if there are any.
func (c *convolution) filter(then []op.Line) op.Filter {
	f := c.Filter
	f.Weights = make([]float32, 0, len(c.taps)*(len(c.taps[0])+2))
	for first := 0; first < len(c.taps); first += kernel.Group {
		for i := range kernel.Group * len(c.taps[0]) {
			f.Weights = append(f.Weights, c.taps[first+i%kernel.Group][i/kernel.Group])
		}
		for o := first; o < first+kernel.Group; o++ {
			l := c.lines[o]
			if then != nil {
				l = op.Line{Slope: then[o].Slope * l.Slope, Offset: float32(then[o].Slope*l.Offset) + then[o].Offset}
			}
			f.Weights = append(f.Weights, l.Slope, l.Offset)
		}
	}
	return f
}

// endsInBytes reports whether rounding to bytes also applies the activation. That holds for ReLU, whose range starts at 0.
func (c *convolution) endsInBytes() bool { return c.activation != "tanh" }

func (r *rewriter) toBytes(c *convolution, all []levels) *op.Array {
	return r.emit(c.filter(lines(all, levels.toByte)), inWords(c.out), c.inputs...)
}

func (r *rewriter) toFloats(c *convolution) *op.Array {
	planes, padded := transposed(c.out), transposed(c.out)
	padded.Shape[1] = len(c.taps)
	result := r.emit(c.filter(nil), padded, c.inputs...)
	if padded.Size() > planes.Size() {
		result = r.emit(op.Window{Axis: 1}, planes, result)
	}
	if c.activation != "" {
		result = r.emit(op.Activate{Activation: c.activation}, planes, result)
	}
	return result
}
