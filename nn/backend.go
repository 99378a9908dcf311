package nn

import (
	"github.com/liftcrf/liftcrf/nn/internal/cpu"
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
	if n.predictor != nil && len(p.gradients) == 0 {
		p.executable = n.predictor.Load(p.Program, values)
		return
	}
	p.executable = n.machine.Load(p.Program, values)
}

// weightsChanged unloads the passes of the predictor, which may keep the weights in a form of its own.
func (n *Network) weightsChanged() {
	for _, p := range n.passes {
		if n.predictor != nil && len(p.gradients) == 0 {
			p.executable = nil
		}
	}
}

// collect adds the gradient that a pass has just computed.
func (n *Network) collect(p *pass) {
	for i, gradient := range p.gradients {
		layer.Add(n.parameters[i].Gradient, n.parameters[i].Gradient, p.executable.(*cpu.Executable).Numbers(gradient))
	}
}

var _ op.Executable = (*cpu.Executable)(nil)
