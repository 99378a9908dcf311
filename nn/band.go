package nn

import "github.com/liftcrf/liftcrf/internal/layer"

// defaultBudget is 384 MiB, in which a training crop of either preset is one band.
const defaultBudget = 96 << 20

// A band is the rows that one run of the graph scores. It holds all that the graph's shapes depend on.
type band struct {
	top, bottom int
	height      int // of the whole image
	widths      [2]int
	skipped     int // columns at the start of the right image that no score depends on
	training    bool
}

// bands cuts the rows from top up to bottom into as few equal bands as fit the budget.
// It exceeds the budget rather than let the rows around a band cost much more than the band itself.
func (n *Network) bands(in Input, top, bottom int, training bool) []band {
	skipped := max(min(in.Outside-n.architecture.Reach(), in.Right.Width-in.Left.Width), 0)
	for count := 1; ; count++ {
		bands, largest, overhead := make([]band, count), 0, 0
		for i := range bands {
			b := band{top + i*(bottom-top)/count, top + (i+1)*(bottom-top)/count, in.Left.Height, [2]int{in.Left.Width, in.Right.Width - skipped}, skipped, training}
			shapes := n.shapes(b)
			_, size := b.place(shapes)
			bands[i], largest = b, max(largest, size)
			overhead = max(overhead, shapes[0].Bottom-shapes[0].Top-(b.bottom-b.top))
		}
		if largest <= n.budget || (bottom-top)/count <= max(overhead, 1) {
			return bands
		}
	}
}

func (b band) match(in Input) layer.Match {
	return layer.Match{Labels: in.Labels, Outside: in.Outside - b.skipped}
}

// shapes returns those of the band's feature maps, from the images on. Each has the rows that the next one depends on.
func (n *Network) shapes(b band) []layer.Shape {
	shapes := make([]layer.Shape, len(n.convolutions)+1)
	top, bottom := b.top, b.bottom
	for i := len(shapes) - 1; i >= 0; i-- {
		shapes[i] = layer.Shape{Top: top, Bottom: bottom, Widths: b.widths, Channels: n.architecture.channels(i)}
		if i > 0 {
			c := n.convolutions[i-1]
			shapes[i].Activation = finishes[n.architecture.Layers[i-1].Activation]
			top, bottom = max(top-c.Lead*c.Dilation, 0), min(bottom+(c.Kernel-1-c.Lead)*c.Dilation, b.height)
		}
	}
	return shapes
}

// place returns where each map starts in the arena, and the arena's size.
// Training keeps all the maps. Prediction needs two at a time, which take turns at the two ends.
func (b band) place(shapes []layer.Shape) (starts []int, size int) {
	starts = make([]int, len(shapes))
	if b.training {
		for i, s := range shapes {
			starts[i] = size
			size += s.Len()
		}
		return starts, size
	}
	for i := 1; i < len(shapes); i++ {
		size = max(size, shapes[i-1].Len()+shapes[i].Len())
	}
	for i := 1; i < len(shapes); i += 2 {
		starts[i] = size - shapes[i].Len()
	}
	return starts, size
}
