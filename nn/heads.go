package nn

import (
	"context"
	"fmt"
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/layer"
)

// An Array is a head's numbers, or their gradient, in row-major order.
type Array struct {
	Shape []int
	Data  []float32
}

// Heads returns each of the network's heads by its name.
func (n *Network) Heads(ctx context.Context, in Input) (heads map[string]Array, err error) {
	err = n.runHeads(ctx, in, false, func(p *pass, c *Call) error {
		heads = p.named(c.In)
		for name, head := range heads {
			heads[name] = Array{head.Shape, slices.Clone(head.Data)}
		}
		return nil
	})
	return heads, err
}

// BackpropagateHeads computes the heads and calls loss, which adds its gradient with respect to each to arrays of zeros.
// From those it adds the weights' gradient to Gradient. loss must not change the heads, keep the arrays, or use n.
// An error from loss is returned as it is, and leaves Gradient unchanged.
func (n *Network) BackpropagateHeads(ctx context.Context, in Input, loss func(heads, gradients map[string]Array) error) error {
	return n.runHeads(ctx, in, true, func(p *pass, c *Call) error {
		gradients := slices.Clone(c.DIn)
		for i := range gradients {
			if clear(gradients[i]); gradients[i] == nil { // no parameter affects this head
				gradients[i] = make([]float32, len(c.In[i]))
			}
		}
		return loss(p.named(c.In), p.named(gradients))
	})
}

func (n *Network) runHeads(ctx context.Context, in Input, training bool, read func(p *pass, c *Call) error) error {
	if err := in.check(); err != nil {
		return err
	}
	p, err := n.pass(wholeBand(in), allHeads, training)
	if err != nil {
		return err
	}
	return n.run(ctx, p, wholeBand(in), func(c *Call) error { return read(p, c) })
}

func (p *pass) named(data [][]float32) map[string]Array {
	arrays := map[string]Array{}
	for i, name := range p.heads {
		arrays[name] = Array{slices.Clone(p.shapes[i]), data[i]}
	}
	return arrays
}

// Outputs returns the head [Scores] for one image, with no softmax, at index pixel*channels+channel.
func (n *Network) Outputs(ctx context.Context, image Image) (outputs []float32, err error) {
	err = n.runOutputs(ctx, image, false, func(c *Call, first, size int) error {
		if outputs == nil {
			outputs = make([]float32, size)
		}
		layer.Copy(outputs[first:], c.In[0])
		return nil
	})
	if err != nil {
		return nil, err
	}
	return outputs, nil
}

// BackpropagateOutputs takes a gradient with respect to [Network.Outputs], and adds that of the weights to Gradient.
func (n *Network) BackpropagateOutputs(image Image, gradient []float32) error {
	return n.runOutputs(context.Background(), image, true, func(c *Call, first, size int) error {
		if len(gradient) != size {
			return fmt.Errorf("nn: a gradient of %d numbers for %d outputs", len(gradient), size)
		}
		layer.Copy(c.DIn[0], gradient[first:][:len(c.In[0])])
		return nil
	})
}

// runOutputs calls read for each band, with where its outputs start and how many the whole image has.
func (n *Network) runOutputs(ctx context.Context, image Image, training bool, read func(c *Call, first, size int) error) error {
	in := Input{Left: image}
	if err := in.check(); err != nil {
		return err
	}
	bands, err := n.bands(in, 0, image.Height, plainScores, training)
	if err != nil {
		return err
	}
	for _, b := range bands {
		row := sizeOf(b.pass.shapes[0][1:])
		size := (b.pass.shapes[0][0] + image.Height - (b.bottom - b.top)) * row
		if err := n.run(ctx, b.pass, b.band, func(c *Call) error { return read(c, b.top*row, size) }); err != nil {
			return err
		}
	}
	return nil
}
