package dataset

import (
	"image"
	"math"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// A normaliser gives each channel of one image the mean 0 and the variance 1.
type normaliser [Channels]channelNormaliser

// A channelNormaliser puts dark in place of a value outside the range from least to greatest. Merely clamped, a border
// would still be by far the strongest edge in the image, and draw its surroundings to the disparity 0.
type channelNormaliser struct {
	mean, gain            float32
	least, greatest, dark uint16
}

// deep reports whether the pair's images have more than 8 bits.
func (p *Pair) deep() bool {
	return !p.eightBits && (p.Left.deep() || p.Right.deep())
}

// normaliser measures an image. A thermal or raw camera fills a narrow band of its 16 bits, beside which a black
// border or a few hot pixels would make nearly all the variance. In a deep image, such pixels do not count.
func (m *Image) normaliser(deep bool) (n normaliser) {
	n = m.measureAll()
	for c := 0; deep && c < Channels; c++ {
		if least, greatest, dark, narrow := m.band(c); narrow {
			if within := m.measure(c, least, greatest); within.gain > 2*n[c].gain {
				n[c], n[c].dark = within, dark
			}
		}
	}
	return n
}

// measureAll is measure for all the values of each channel, in one pass.
func (m *Image) measureAll() normaliser {
	var r, g, b, rr, gg, bb uint64
	for p := m.Pix; len(p) >= Channels; p = p[Channels:] {
		red, green, blue := uint64(p[0]), uint64(p[1]), uint64(p[2])
		r, g, b, rr, gg, bb = r+red, g+green, b+blue, rr+red*red, gg+green*green, bb+blue*blue
	}
	pixels := uint64(len(m.Pix) / Channels)
	return normaliser{fromSums(pixels, r, rr), fromSums(pixels, g, gg), fromSums(pixels, b, bb)}
}

// measure takes the mean and the variance of those values of a channel that lie within a range.
func (m *Image) measure(c int, least, greatest uint16) channelNormaliser {
	var pixels, sum, squares uint64
	for i := c; i < len(m.Pix); i += Channels {
		if v := m.Pix[i]; v >= least && v <= greatest {
			pixels, sum, squares = pixels+1, sum+uint64(v), squares+uint64(v)*uint64(v)
		}
	}
	n := fromSums(pixels, sum, squares)
	n.least, n.greatest = least, greatest
	return n
}

func fromSums(pixels, sum, squares uint64) channelNormaliser {
	mean := float64(sum) / float64(pixels)
	variance := max(float64(squares)/float64(pixels)-mean*mean, 1) // a constant channel becomes 0
	return channelNormaliser{mean: float32(mean), gain: float32(1 / math.Sqrt(variance)), greatest: math.MaxUint16}
}

// band returns a generous range around most of a channel's values and a dark one of them, and reports whether it lies above black.
// The lowest twentieth may be a border's blurred edge, and the highest thousandth hot pixels.
func (m *Image) band(c int) (least, greatest, dark uint16, narrow bool) {
	counts, total := make([]int, math.MaxUint16+1), 0
	for i := c; i < len(m.Pix); i += Channels {
		if v := m.Pix[i]; v > 0 {
			counts[v], total = counts[v]+1, total+1
		}
	}
	quantile := func(share float64) (value int) {
		for below := 0; float64(below) < share*float64(total); below += counts[value] {
			value++
		}
		return value
	}
	low := quantile(0.05)
	span := quantile(0.95) - low
	if span == 0 || low <= span {
		return 0, 0, 0, false
	}
	return uint16(low - span), uint16(min(quantile(0.999)+4*span, math.MaxUint16)), uint16(low), true
}

// apply normalises some pixels in place.
func (n *normaliser) apply(pixels []float32) {
	for c, channel := range n {
		for i := c; i < len(pixels); i += Channels {
			v := pixels[i]
			if channel.least > 0 && (v < float32(channel.least) || v > float32(channel.greatest)) { // without a band, v may be rounded past white
				v = float32(channel.dark)
			}
			pixels[i] = (v - channel.mean) * channel.gain
		}
	}
}

func (n *normaliser) banded() bool { return n[0].least > 0 || n[1].least > 0 || n[2].least > 0 }

// scale normalises pixels, where no channel has a band.
func (n *normaliser) scale(to []float32, from []uint16) {
	r, g, b := n[0], n[1], n[2]
	for ; len(from) >= Channels && len(to) >= Channels; to, from = to[Channels:], from[Channels:] {
		to[0], to[1], to[2] = (float32(from[0])-r.mean)*r.gain, (float32(from[1])-g.mean)*g.gain, (float32(from[2])-b.mean)*b.gain
	}
}

// window returns the normalised pixels of a window, in spare's memory if that is enough. Columns to the left of the image are 0.
func (n *normaliser) window(spare []float32, m *Image, window image.Rectangle) []float32 {
	values := buffer.Resize(spare, window.Dx()*window.Dy()*Channels)
	outside := max(0, -window.Min.X)
	parallel.For(window.Dy(), func(_, y int) {
		clear(values[y*window.Dx()*Channels:][:outside*Channels])
		to := values[(y*window.Dx()+outside)*Channels:]
		from := m.span(window.Min.Y+y, window.Min.X+outside, window.Max.X)
		if !n.banded() {
			n.scale(to, from)
			return
		}
		for c, channel := range n {
			for i := c; i < len(from); i += Channels {
				v := from[i]
				if v < channel.least || v > channel.greatest {
					v = channel.dark
				}
				to[i] = (float32(v) - channel.mean) * channel.gain
			}
		}
	})
	return values
}
