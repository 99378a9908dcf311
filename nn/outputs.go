package nn

import (
	"context"
	"fmt"

	"github.com/liftcrf/liftcrf/internal/layer"
)

// Outputs returns the last layer's channels for one image, with no softmax, at index pixel*channels+channel.
func (n *Network) Outputs(ctx context.Context, image Image) ([]float32, error) {
	in := Input{Left: image, Labels: n.architecture.channels(len(n.architecture.Layers))}
	if err := in.check(n.architecture); err != nil {
		return nil, err
	}
	outputs := make([]float32, in.pixels()*in.Labels)
	for _, b := range n.bands(in, 0, image.Height, false) {
		if _, err := n.run(ctx, in, b, func(features layer.Map) (float64, error) { features.Unload(outputs); return 0, nil }); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

// BackpropagateOutputs takes a gradient with respect to [Network.Outputs], and adds that of the weights to Gradient.
func (n *Network) BackpropagateOutputs(image Image, gradient []float32) error {
	in := Input{Left: image, Labels: n.architecture.channels(len(n.architecture.Layers))}
	if err := in.check(n.architecture); err != nil {
		return err
	}
	if len(gradient) != in.pixels()*in.Labels {
		return fmt.Errorf("nn: a gradient of %d numbers for %d outputs", len(gradient), in.pixels()*in.Labels)
	}
	for _, b := range n.bands(in, 0, image.Height, true) {
		if _, err := n.run(context.Background(), in, b, func(features layer.Map) (float64, error) { features.LoadGradient(gradient); return 0, nil }); err != nil {
			return err
		}
	}
	return nil
}
