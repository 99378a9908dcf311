package nn

import "context"

// Outputs returns the head [Scores] for one image.
func (n *Network) Outputs(ctx context.Context, image Image) ([]float32, error) {
	heads, err := n.Heads(ctx, Input{Left: image}, Scores)
	return heads[Scores].Data, err
}

// BackpropagateOutputs takes a gradient with respect to [Network.Outputs].
func (n *Network) BackpropagateOutputs(image Image, gradient []float32) error {
	return n.BackpropagateHeads(context.Background(), Input{Left: image}, func(_, gradients map[string]Array) error {
		copy(gradients[Scores].Data, gradient)
		return nil
	})
}
