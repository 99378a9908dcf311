package nn

import (
	"context"
	"fmt"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/nn/internal/cpu"
	"github.com/liftcrf/liftcrf/nn/internal/layer"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// An Entry is one element of a sparse matrix with a row for each pixel of the head [Scores], y*width+x,
// and a column for each label. Lists of entries are sorted by Pixel.
type Entry struct {
	Pixel, Label int32
	Value        float32
}

// scoredPixels returns how many pixels have scores, in the whole input.
func (b bandPass) scoredPixels() int {
	shape := b.pass.shapes[0]
	return (shape[0] + b.whole.Left.Height - (b.bottom - b.top)) * shape[1]
}

// match returns that of the ith softmax, with the features of a call.
func (b bandPass) match(i int, c *op.Call) layer.Match {
	m := b.pass.softmaxes[i].match.With(c.In[b.pass.softmaxes[i].from:])
	m.Temperature = float32(b.whole.Temperature)
	return m
}

// Unaries returns -softmax(score) at index pixel*Labels+label, in dst's memory if there is enough.
func (n *Network) Unaries(ctx context.Context, in Input, dst []float32) ([]float32, error) {
	if err := in.check(); err != nil {
		return nil, err
	}
	bands, err := n.bands(in, 0, in.Left.Height, softmaxOfScores, false)
	if err != nil {
		return nil, err
	}
	dst = buffer.Resize(dst, bands[0].scoredPixels()*in.Labels)
	for _, b := range bands {
		err := n.run(ctx, b, func(c *op.Call) error {
			b.match(0, c).Softmax(&n.machine.Workspace, dst[b.top*in.Left.Width*in.Labels:], -1)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// CrossEntropy returns -Σ Value·log softmax(score) over the target's entries, and adds its gradient to Gradient.
func (n *Network) CrossEntropy(in Input, target []Entry) (loss float64, err error) {
	if err := in.check(); err != nil {
		return 0, err
	}
	return n.differentiate(in, layer.CrossEntropy, target)
}

// Backpropagate computes the unaries and calls loss, which may overwrite them but not keep them, and must not use n.
// From the gradient with respect to the unaries that loss returns, it adds that of the weights to Gradient.
// An error from loss is returned as it is, and leaves Gradient unchanged.
func (n *Network) Backpropagate(in Input, loss func(unaries []float32) ([]Entry, error)) error {
	if err := in.check(); err != nil {
		return err
	}
	bands, err := n.bands(in, 0, in.Left.Height, softmaxOfScores, true)
	if err != nil {
		return err
	}
	if b := bands[0]; len(bands) == 1 {
		n.unaries = buffer.Resize(n.unaries, b.scoredPixels()*in.Labels)
		return n.run(context.Background(), b, func(c *op.Call) error {
			match := b.match(0, c)
			match.Softmax(&n.machine.Workspace, n.unaries, -1)
			entries, err := loss(n.unaries)
			if err == nil {
				err = b.check(entries)
			}
			if err == nil {
				match.Differentiate(&n.machine.Workspace, layer.Linear, n.weighted(entries, 1), 0, cpu.Gradients(c)...)
			}
			return err
		})
	}
	// The loss needs every band's unaries, so the features are computed again for the bands that have a gradient.
	if n.unaries, err = n.Unaries(context.Background(), in, n.unaries); err != nil {
		return err
	}
	entries, err := loss(n.unaries)
	if err == nil {
		_, err = n.differentiate(in, layer.Linear, entries)
	}
	return err
}

// differentiate returns the loss that the entries define, and adds its gradient.
// In a chain, rows above and below the entries cost nothing.
func (n *Network) differentiate(in Input, loss layer.Loss, entries []Entry) (sum float64, err error) {
	if len(entries) == 0 {
		return 0, nil
	}
	rowOf := func(e Entry) int { return min(max(int(e.Pixel)/in.Left.Width, 0), in.Left.Height-1) }
	top, r := rowOf(entries[0]), softmaxOfScores
	r.auxiliaries = loss == layer.CrossEntropy
	bands, err := n.bands(in, top, max(top, rowOf(entries[len(entries)-1]))+1, r, true)
	if err != nil {
		return 0, err
	}
	if err := bands[0].check(entries); err != nil {
		return 0, err
	}
	for _, b := range bands {
		err := n.run(context.Background(), b, func(c *op.Call) error {
			for i, s := range b.pass.softmaxes {
				sum += b.match(i, c).Differentiate(&n.machine.Workspace, loss, n.weighted(entries, s.weight), b.top, cpu.Gradients(c)[s.from:s.to]...)
			}
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	return sum, nil
}

// weighted returns the entries with their values times a weight, in the network's memory.
func (n *Network) weighted(entries []Entry, weight float32) []layer.Entry {
	n.entries = buffer.Resize(n.entries, len(entries))
	for i, e := range entries {
		n.entries[i] = layer.Entry{Pixel: e.Pixel, Label: e.Label, Value: weight * e.Value}
	}
	return n.entries
}

// check refuses entries that do not suit the input of which b is a part.
func (b bandPass) check(entries []Entry) error {
	pixels, labels := b.scoredPixels(), b.whole.Labels
	for i, e := range entries {
		if e.Pixel < 0 || int(e.Pixel) >= pixels || e.Label < 0 || int(e.Label) >= labels {
			return fmt.Errorf("nn: entry %d is for pixel %d and label %d, but there are %d pixels and %d labels", i, e.Pixel, e.Label, pixels, labels)
		}
		if i > 0 && e.Pixel < entries[i-1].Pixel {
			return fmt.Errorf("nn: entry %d is for pixel %d, after pixel %d; sort the entries by pixel", i, e.Pixel, entries[i-1].Pixel)
		}
	}
	return nil
}
