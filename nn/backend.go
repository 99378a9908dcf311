package nn

import (
	"context"
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/cpu"
	"github.com/liftcrf/liftcrf/nn/internal/gpu"
	"github.com/liftcrf/liftcrf/nn/internal/layer"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// load gives a pass to its back end, unless that has it already.
func (n *Network) load(p *pass) {
	if p.executable != nil {
		return
	}
	values := map[string][]float32{}
	for _, parameter := range n.parameters {
		values[parameter.Name] = parameter.Values
	}
	switch training := len(p.gradients) > 0; {
	case n.gpu != nil && training:
		p.executable = n.loadTogether(p)
	case n.gpu != nil:
		p.executable = n.gpu.Load(p.Program, values)
	case n.predictor != nil && !training:
		p.executable = n.predictor.Load(p.Program, values)
	default:
		p.executable = n.machine.Load(p.Program, values)
	}
}

func (n *Network) loadTogether(passes ...*pass) op.Executable {
	var lessons []gpu.Lesson
	for _, p := range passes {
		gradients := map[string]*op.Array{}
		for i, gradient := range p.gradients {
			gradients[n.parameters[i].Name] = gradient
		}
		lessons = append(lessons, gpu.Lesson{Program: p.Program, Gradients: gradients})
	}
	return n.gpu.LoadLessons(lessons...)
}

// A batch is passes that a device runs in the same launches.
type batch struct {
	passes     []*pass
	executable op.Executable
}

// runTogether takes some passes, which have their inputs, through the device.
func (n *Network) runTogether(ctx context.Context, passes []*pass) (err error) {
	defer recoverAs(&err)
	for _, b := range n.gpu.batches {
		if slices.Equal(b.passes, passes) {
			return b.executable.Run(ctx, 0)
		}
	}
	b := batch{passes, n.loadTogether(passes...)}
	n.gpu.batches = append(n.gpu.batches[max(len(n.gpu.batches)-mostPasses, 0):], b)
	return b.executable.Run(ctx, 0)
}

// weightsChanged gives the network's own weights to its device, if it has one.
func (n *Network) weightsChanged() {
	if n.gpu != nil {
		_ = n.gpu.Write(gpu.Weights, n.weights) // see fetch
	}
}

// collect adds the gradient that a pass has just computed. A device has done that itself.
func (n *Network) collect(p *pass) {
	if e, onCPU := p.executable.(*cpu.Executable); onCPU {
		for i, gradient := range p.gradients {
			layer.Add(n.parameters[i].Gradient, n.parameters[i].Gradient, e.Numbers(gradient))
		}
	}
}
