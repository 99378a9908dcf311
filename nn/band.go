package nn

import "slices"

// defaultBudget is how many numbers a pass may hold before it is cut into bands.
// It is 320 MiB, in which a training crop of either preset is one band.
const defaultBudget = 80 << 20

// A band is the part of an input that one pass reads. Only a chain, which sees a short way, is ever given less than all.
type band struct {
	whole       Input
	top, bottom int    // the rows that get scores
	margins     [2]int // more rows above and below them
	skipped     int    // columns at the start of the right image that no score depends on
}

func wholeBand(in Input) band { return band{whole: in, bottom: in.Left.Height} }

// input returns the sizes of what the band holds. Only load finds its pixels.
func (b band) input() Input {
	in := b.whole
	in.Left.Height = b.margins[0] + b.bottom - b.top + b.margins[1]
	if in.Right.given() {
		in.Right.Height, in.Right.Width, in.Outside = in.Left.Height, in.Right.Width-b.skipped, in.Outside-b.skipped
	}
	return in
}

// load writes some rows of the band's part of an image.
func (b band) load(dst []float32, name string, first int) {
	im, y := b.whole.image(name), b.top-b.margins[0]+first
	size := b.input().image(name).Width * im.Channels
	for row := range slices.Chunk(dst, size) {
		if end := (y + 1) * im.Width * im.Channels; im.Row == nil {
			copy(row, im.Pix[end-size:end])
		} else {
			im.Row(row, y)
		}
		y++
	}
}

// A bandPass is a band with the pass that computes it.
type bandPass struct {
	band
	pass *pass
}

// bands cuts the rows from top up to bottom into as few equal bands as fit the budget.
// It exceeds the budget rather than let the rows around a band cost much more than the band itself.
func (n *Network) bands(in Input, top, bottom int, r readout, training bool) ([]bandPass, error) {
	chain, isChain := n.design.(Architecture)
	if !isChain {
		p, err := n.pass(wholeBand(in), r, training)
		return []bandPass{{wholeBand(in), p}}, err
	}
	reach, rows := chain.Reach(), bottom-top
	skipped := max(min(in.Outside-reach, in.Right.Width-in.Left.Width), 0)
	if in.Right.Row != nil {
		skipped = 0
	}
	for count := 1; ; {
		bands, largest := make([]bandPass, count), 0
		for i := range bands {
			b := band{whole: in, top: top + i*rows/count, bottom: top + (i+1)*rows/count, skipped: skipped}
			b.margins = [2]int{min(reach, b.top), min(reach, in.Left.Height-b.bottom)}
			p, err := n.pass(b, r, training)
			if err != nil {
				return nil, err
			}
			bands[i], largest = bandPass{b, p}, max(largest, p.Size)
		}
		most := (rows + max(2*reach, 1) - 1) / max(2*reach, 1)
		if largest <= n.budget || count >= most {
			return bands, nil
		}
		count = min(max(count+1, count*largest/n.budget), most)
	}
}
