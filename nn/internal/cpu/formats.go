package cpu

import (
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
	"github.com/liftcrf/liftcrf/nn/internal/layer"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

var (
	finishes   = map[op.Activation]kernel.Finish{"": kernel.Linear, "relu": kernel.ReLU, "tanh": kernel.Tanh}
	operations = map[op.Operation]kernel.Operation{op.Plus: kernel.Plus, op.Minus: kernel.Minus, op.Times: kernel.Times}
	functions  = map[op.Function]kernel.Function{
		op.Affine: kernel.Affine, op.Clamp: kernel.Clamp, op.Inside: kernel.Inside, op.Exp: kernel.Exp, op.Log: kernel.Log, op.Reciprocal: kernel.Reciprocal,
	}
	slopes = map[op.Function]kernel.Function{
		op.Clamp: kernel.ClampSlope, op.Exp: kernel.ExpSlope, op.Log: kernel.LogSlope, op.Reciprocal: kernel.ReciprocalSlope,
	}
)

func channelsOf(f op.Format) int { return f.Shape[len(f.Shape)-1] }

func axisOf(f op.Format, axis int) layer.Axis {
	return layer.Axis{Size: f.Shape[axis], Inner: op.Format{Shape: f.Shape[axis+1:]}.Size()}
}

// mapOf returns the shape of an image or a volume, with no data.
func mapOf(f op.Format) layer.Map {
	s := append([]int{1}, f.Shape...)[len(f.Shape)-3:]
	return layer.Map{Depth: s[0], Height: s[1], Width: s[2], Channels: s[3]}
}

func planesOf(f op.Format) layer.Planes {
	return layer.Planes{Count: f.Shape[1], Width: f.Shape[2]}
}

// Match returns the layer of a correlation with these inputs, with no data.
func Match(k op.Correlate, inputs []op.Format) layer.Match {
	m := layer.Match{Left: mapOf(inputs[0]), Labels: k.Labels, Outside: k.Outside, Blends: k.Blends}
	if k.Paired {
		m.Right = mapOf(inputs[1])
	}
	if k.Blends != nil {
		m.Prior = mapOf(inputs[len(inputs)-1])
	}
	return m
}

// Gradients returns where a backward step writes that of each input.
func Gradients(c *op.Call) (gradients []layer.Gradient) {
	for i, data := range c.DIn {
		gradients = append(gradients, layer.Gradient{Data: data, Activation: finishes[c.Slopes[i]]})
	}
	return gradients
}
