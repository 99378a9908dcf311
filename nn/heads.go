package nn

import (
	"context"
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/layer"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// An Array is a head's numbers, or their gradient, in row-major order.
type Array struct {
	Shape []int
	Data  []float32
}

// Heads returns the network's heads by their names. If names are given, it computes only what those heads depend on.
func (n *Network) Heads(ctx context.Context, in Input, names ...string) (map[string]Array, error) {
	bands, err := n.headBands(in, false, names)
	if err != nil {
		return nil, err
	}
	heads := bands[0].zeros()
	for _, b := range bands {
		err := n.run(ctx, b, func(c *op.Call) error {
			for i, name := range b.pass.heads {
				layer.Copy(b.partOf(heads[name]), c.In[i])
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return heads, nil
}

// BackpropagateHeads computes the heads and calls loss, which adds its gradient with respect to each to arrays of zeros.
// From those it adds the weights' gradient to the network's. loss must not change the heads, keep the arrays, or use n.
// An error from loss is returned as it is, and leaves the gradient unchanged.
func (n *Network) BackpropagateHeads(ctx context.Context, in Input, loss func(heads, gradients map[string]Array) error) error {
	bands, err := n.headBands(in, true, nil)
	if err != nil {
		return err
	}
	gradients := bands[0].zeros()
	if len(bands) > 1 { // the loss needs every band's heads, so those are computed twice
		heads, err := n.Heads(ctx, in)
		if err == nil {
			err = loss(heads, gradients)
		}
		if err != nil {
			return err
		}
	}
	for _, b := range bands {
		err := n.run(ctx, b, func(c *op.Call) error {
			if len(bands) == 1 {
				if err := loss(b.pass.named(c.In), gradients); err != nil {
					return err
				}
			}
			for i, name := range b.pass.heads {
				layer.Copy(c.DIn[i], b.partOf(gradients[name])[:len(c.DIn[i])])
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (n *Network) headBands(in Input, training bool, names []string) ([]bandPass, error) {
	if err := in.check(); err != nil {
		return nil, err
	}
	return n.bands(in, 0, in.Left.Height, readout{heads: names}, training)
}

// zeros returns an array for each head of the whole input.
func (b bandPass) zeros() map[string]Array {
	arrays := map[string]Array{}
	for i, name := range b.pass.heads {
		shape := slices.Clone(b.pass.shapes[i])
		shape[0] += b.whole.Left.Height - (b.bottom - b.top)
		arrays[name] = Array{shape, make([]float32, sizeOf(shape))}
	}
	return arrays
}

// partOf returns a head of the whole input from the band's first row on.
func (b bandPass) partOf(head Array) []float32 { return head.Data[b.top*sizeOf(head.Shape[1:]):] }

func (p *pass) named(data [][]float32) map[string]Array {
	arrays := map[string]Array{}
	for i, name := range p.heads {
		arrays[name] = Array{slices.Clone(p.shapes[i]), data[i]}
	}
	return arrays
}
