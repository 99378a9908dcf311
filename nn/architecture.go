package nn

import (
	"errors"
	"fmt"
)

// A Layer is a square convolution with a bias, padded with zeros so that it keeps the image's size, and an activation.
// Layers with a 2x2 kernel take turns to pad after and before the image, so that features stay centred.
type Layer struct {
	Kernel     int        `json:"kernel" toml:"kernel"`     // 1, 2 or 3
	Channels   int        `json:"channels" toml:"channels"` // of the output
	Dilation   int        `json:"dilation" toml:"dilation"` // 1 for none
	Activation Activation `json:"activation" toml:"activation"`
}

// An Architecture is the [Design] of a chain of layers, which both images of a pair go through. It is registered as "chain".
// Large images go through it in bands of rows, so memory does not grow with their height.
type Architecture struct {
	Inputs int     `json:"inputs" toml:"inputs" comment:"the channels of the images"`
	Layers []Layer `json:"layers" toml:"layers"`
}

// Fast returns seven dilated 3x3 layers of 32 channels, which see 39x39 pixels.
func Fast() Architecture {
	a := Architecture{Inputs: 3}
	for _, dilation := range []int{1, 1, 2, 4, 8, 2, 1} {
		a.Layers = append(a.Layers, Layer{Kernel: 3, Channels: 32, Dilation: dilation, Activation: ReLU})
	}
	a.Layers[len(a.Layers)-1].Activation = None
	return a
}

// Paper returns the LIFT paper's network: one 3x3 layer and six 2x2 layers of 100 channels, which see 9x9 pixels.
func Paper() Architecture {
	a := Architecture{Inputs: 3}
	for _, size := range []int{3, 2, 2, 2, 2, 2, 2} {
		a.Layers = append(a.Layers, Layer{Kernel: size, Channels: 100, Dilation: 1, Activation: Tanh})
	}
	return a
}

// These limits are far beyond any useful network, and keep the sizes in a damaged file from overflowing.
const (
	maxChannels = 1 << 14
	maxDilation = 1 << 14
	maxLayers   = 1 << 10
)

// Check reports the first thing that keeps a network from being built.
func (a Architecture) Check() error {
	if a.Inputs < 1 || a.Inputs > maxChannels {
		return fmt.Errorf("the network has %d input channels; use 1 to %d", a.Inputs, maxChannels)
	}
	if len(a.Layers) == 0 {
		return errors.New("the network has no layers")
	} else if len(a.Layers) > maxLayers {
		return fmt.Errorf("the network has %d layers; use up to %d", len(a.Layers), maxLayers)
	}
	for i, l := range a.Layers {
		switch {
		case l.Kernel < 1 || l.Kernel > 3:
			return fmt.Errorf("layer %d has kernel %d; use 1, 2 or 3", i+1, l.Kernel)
		case l.Channels < 1 || l.Channels > maxChannels:
			return fmt.Errorf("layer %d has %d channels; use 1 to %d", i+1, l.Channels, maxChannels)
		case l.Dilation < 1 || l.Dilation > maxDilation:
			return fmt.Errorf("layer %d has dilation %d; use 1 to %d", i+1, l.Dilation, maxDilation)
		case !l.Activation.known():
			return fmt.Errorf("layer %d has activation %q; use %s, %s or %s", i+1, l.Activation, None, ReLU, Tanh)
		}
	}
	return nil
}

// channels returns those of the ith feature map. Map 0 is the images, and layer i reads map i.
func (a Architecture) channels(i int) int {
	if i == 0 {
		return a.Inputs
	}
	return a.Layers[i-1].Channels
}

// fanIn returns how many numbers each output of layer i is made from.
func (a Architecture) fanIn(i int) int {
	return a.channels(i) * a.Layers[i].Kernel * a.Layers[i].Kernel
}

// Reach returns a bound on how far from a pixel the pixels lie that its features depend on.
func (a Architecture) Reach() (pixels int) {
	for _, l := range a.Layers {
		pixels += l.Kernel / 2 * l.Dilation
	}
	return pixels
}
