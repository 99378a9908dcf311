package nn

import "github.com/liftcrf/liftcrf/nn/internal/cpu"

// Copy returns a network with which another goroutine can predict meanwhile. The two share their weights, so neither may train.
// It is nil if the network runs on a device, which one pair at a time keeps busy.
func (n *Network) Copy() *Network {
	if n.gpu != nil || n.predictor != nil {
		return nil
	}
	return &Network{
		design: n.design, parameters: n.parameters, index: n.index, weights: n.weights, budget: n.budget,
		passes: map[passKey]*pass{}, machine: cpu.Machine{Plain: n.machine.Plain},
	}
}
