package nn_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/liftcrf/liftcrf/nn"
)

// A network learns that one row is another, moved two pixels to the left.
func Example() {
	row := []float32{1, -2, 0, 3, -1, 2, -3, 1, 0, -2}
	in := nn.Input{
		Left:   nn.Image{Width: 8, Height: 1, Channels: 1, Pix: row[:8]},
		Right:  nn.Image{Width: 8, Height: 1, Channels: 1, Pix: row[2:]},
		Labels: 4,
	}
	network, err := nn.New(nn.Architecture{Inputs: 1, Layers: []nn.Layer{{Kernel: 3, Channels: 8, Dilation: 1, Activation: nn.Tanh}}}, 1)
	if err != nil {
		log.Fatal(err)
	}
	adam := nn.NewAdam()
	adam.SetRate(0.05)
	for range 50 {
		if _, err := network.CrossEntropy(in, []nn.Entry{{Pixel: 4, Label: 2, Value: 1}, {Pixel: 5, Label: 2, Value: 1}}); err != nil {
			log.Fatal(err)
		}
		if err := network.Step(adam); err != nil {
			log.Fatal(err)
		}
	}
	unaries, err := network.Unaries(context.Background(), in, nil)
	if err != nil {
		log.Fatal(err)
	}
	costs := unaries[6*in.Labels:][:in.Labels]
	fmt.Println("disparity of pixel 6:", slices.Index(costs, slices.Min(costs)))
	// Output: disparity of pixel 6: 2
}
