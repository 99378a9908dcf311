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
		for i, p := range passes {
			p.band, p.scale = wholeBand(inputs[done+i]), scale
			p.read = func(c *op.Call) error {
				for _, part := range c.In[0] {
					losses[done+i] += float64(part)
				}
				return nil
			}
		}
		if err := n.runSideBySide(ctx, passes); err != nil {
			return nil, err
		}
		done += len(passes)
	}
	return losses, nil
}

// sideBySide returns passes for the first inputs, each of a replica: as many as there are threads for, and room in the budget.
// A device takes any number, and has several times the room.
func (n *Network) sideBySide(inputs []Input) (passes []*pass, err error) {
	most, room := parallel.Workers(), n.budget
	if n.gpu != nil {
		most, room = len(inputs), 4*n.budget
	}
	for i, in := range inputs[:min(len(inputs), most)] {
		if err := in.check(); err != nil {
			return nil, err
		}
		p, err := n.replica(i).pass(wholeBand(in), sumOfLoss, true)
		if err != nil {
			return nil, err
		}
		room -= p.Size
		if i > 0 && room < 0 {
			break
		}
		passes = append(passes, p)
	}
	return passes, nil
}

// runSideBySide adds the passes' gradients, unless one fails. Then it lets go of their inputs.
func (n *Network) runSideBySide(ctx context.Context, passes []*pass) error {
	defer func() {
		for _, p := range passes {
			p.band, p.read = band{}, nil
		}
	}()
	if n.gpu != nil {
		return n.runTogether(ctx, passes)
	}
	errs := make([]error, len(passes))
	for i, p := range passes {
		n.replica(i).load(p)
	}
	parallel.For(len(passes), func(_, i int) {
		defer recoverAs(&errs[i])
		errs[i] = passes[i].executable.Run(ctx, 0)
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	for _, p := range passes {
		n.collect(p)
	}
	return nil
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
