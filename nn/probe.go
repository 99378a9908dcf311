package nn

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/gpu/driver"
)

// probe is a small network with a CRF, which needs every kernel of a device.
type probe struct{}

func (probe) Build(g *Graph) {
	const height, width, labels = 3, 5, 4
	left := g.Conv("features", g.Parameter("left", Uniform(1), 2*height, 2*width, 2), Conv{Channels: 3, Kernel: 3, Stride: 2, Activation: Tanh})
	right := g.UnitLength(g.Parameter("right", Uniform(1), height, width, 3))
	costs := g.Exp(g.Parameter("costs", Uniform(1), height, 3, width))
	marginals := g.minMarginals(g.Transpose(g.Correlate(left, right, labels, 0)), costs, nil, 2)
	g.Head(Loss, g.Hinge(g.LogSoftmax(marginals), g.Parameter("losses", Uniform(1), height, labels, width)))
}

// checkAgainstCPU compares the probe's loss and gradient.
func checkAgainstCPU(device driver.Device) error {
	const tolerance = 1e-3
	var results [2][]float32
	for i, on := range []driver.Device{nil, device} {
		n, err := NewNetwork(probe{}, 1)
		if err != nil {
			return err
		}
		if err := n.moveTo(on); err != nil {
			return err
		}
		losses, err := n.Minimise(context.Background(), 1, Input{Left: Image{Width: 1, Height: 1, Channels: 1, Pix: []float32{0}}})
		if err != nil {
			return err
		}
		results[i] = append(n.Gradient(), float32(losses[0]))
	}
	if !slices.EqualFunc(results[0], results[1], func(a, b float32) bool { return math.Abs(float64(a-b)) <= tolerance }) {
		return fmt.Errorf("on %s, a small problem gives other results than on the CPU, so the driver or the kernels are at fault", device.Name())
	}
	return nil
}
