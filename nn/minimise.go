package nn

import (
	"cmp"
	"context"

	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn/internal/cpu"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// Minimise returns the sum of the head [Loss] for each input, and adds their gradients, times scale, to the network's.
// It runs several inputs side by side, since threads that share one input keep passing its small arrays between their caches.
// Their gradients are added in order, so the number of threads changes nothing.
func (n *Network) Minimise(ctx context.Context, scale float32, inputs ...Input) ([]float64, error) {
	losses := make([]float64, len(inputs))
	for done := 0; done < len(inputs); {
		passes, err := n.sideBySide(inputs[done:])
		if err != nil {
			return nil, err
		}
		errs := make([]error, len(passes))
		parallel.For(len(passes), func(_, i int) {
			errs[i] = passes[i].compute(ctx, 0, func(c *op.Call) error {
				for k, part := range c.In[0] {
					losses[done+i] += float64(part)
					c.DIn[0][k] = scale
				}
				return nil
			})
		})
		if err := cmp.Or(errs...); err != nil {
			return nil, err
		}
		for _, b := range passes {
			n.collect(b.pass)
		}
		done += len(passes)
	}
	return losses, nil
}

// sideBySide returns passes for the first inputs, each on a machine of its own: as many as there are threads for, and room in the budget.
func (n *Network) sideBySide(inputs []Input) (passes []bandPass, err error) {
	size := 0
	for i, in := range inputs[:min(len(inputs), parallel.Workers())] {
		if err := in.check(); err != nil {
			return nil, err
		}
		p, err := n.replica(i).pass(wholeBand(in), readout{heads: []string{Loss}}, true)
		if err != nil {
			return nil, err
		}
		size += p.Size
		if i > 0 && size > n.budget {
			break
		}
		n.replica(i).load(p)
		passes = append(passes, bandPass{wholeBand(in), p})
	}
	return passes, nil
}

// replica returns a network that shares this one's weights, and has its own passes and machine. The first is this one.
func (n *Network) replica(i int) *Network {
	if i == 0 {
		return n
	}
	for len(n.replicas) < i {
		n.replicas = append(n.replicas, &Network{
			design: n.design, parameters: n.parameters, index: n.index, passes: map[passKey]*pass{},
			machine: cpu.Machine{Plain: n.machine.Plain},
		})
	}
	return n.replicas[i-1]
}
