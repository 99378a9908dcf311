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

func (n channelNormaliser) of(v uint16) float32 {
	if v < n.least || v > n.greatest {
		v = n.dark
	}
	return (float32(v) - n.mean) * n.gain
}

// deep reports whether the pair was recorded with more than 8 bits.
func (p *Pair) deep() bool { return !p.EightBits && (p.Left.Low != nil || p.Right.Low != nil) }

// normaliser measures an image. A thermal or raw camera fills a narrow band of its 16 bits, beside which a black
// border or a few hot pixels would make nearly all the variance. In a deep image, such pixels do not count.
func (m *Image) normaliser(deep bool) (n normaliser) {
	if m.Low == nil && !deep {
		return m.measureBytes()
	}
	parallel.For(m.Channels, func(_, c int) {
		counts := m.histogram(c)
		n[c] = counts.measure(0, math.MaxUint16)
		if least, greatest, dark, narrow := counts.band(); deep && narrow {
			if within := counts.measure(least, greatest); within.gain > 2*n[c].gain {
				n[c], n[c].dark = within, dark
			}
		}
	})
	for c := m.Channels; c < Channels; c++ {
		n[c] = n[0]
	}
	return n
}

// measureBytes measures all the values of an 8-bit image.
func (m *Image) measureBytes() (n normaliser) {
	const tile = Channels << 15
	tiles := make([][Channels]moments, (len(m.Pix)+tile-1)/tile)
	parallel.Tiles(len(m.Pix), tile, func(from, to int) { tiles[from/tile] = momentsOf(m.Pix[from:to]) })
	var sums, squares [Channels]uint64
	for _, each := range tiles {
		for k, both := range each {
			sums[k%m.Channels] += 257 * uint64(both>>32)
			squares[k%m.Channels] += 257 * 257 * uint64(uint32(both))
		}
	}
	for c := range n {
		n[c] = fromSums(uint64(m.Width*m.Height), sums[c%m.Channels], squares[c%m.Channels])
	}
	return n
}

// moments hold a sum of bytes in their upper half, and that of their squares in the lower.
type moments uint64

var momentsOfByte = func() (table [256]moments) {
	for v := range moments(len(table)) {
		table[v] = v<<32 | v*v
	}
	return table
}()

// momentsOf returns those of every third byte, from the first, the second and the third on.
func momentsOf(bytes []uint8) [Channels]moments {
	var a, b, c moments
	i, table := 0, &momentsOfByte
	for ; i < len(bytes)-2; i += 3 {
		a, b, c = a+table[bytes[i]], b+table[bytes[i+1]], c+table[bytes[i+2]]
	}
	for _, v := range bytes[i:] { // of a grey image
		a += table[v]
	}
	return [...]moments{a, b, c}
}

// A histogram counts each value of a channel.
type histogram [math.MaxUint16 + 1]uint32

func (m *Image) histogram(c int) *histogram {
	counts, low := new(histogram), m.raster().Lower()
	for i := c; i < len(m.Pix); i += m.Channels {
		counts[uint16(m.Pix[i])<<8|uint16(low[i])]++
	}
	return counts
}

// measure takes the mean and the variance of the values within a range.
func (h *histogram) measure(least, greatest uint16) channelNormaliser {
	var pixels, sum, squares uint64
	for v := uint64(least); v <= uint64(greatest); v++ {
		count := uint64(h[v])
		pixels, sum, squares = pixels+count, sum+count*v, squares+count*v*v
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

// band returns a generous range around most of the values and a dark one of them, and reports whether it lies above black.
// The lowest twentieth may be a border's blurred edge, and the highest thousandth hot pixels.
func (h *histogram) band() (least, greatest, dark uint16, narrow bool) {
	total := 0
	for _, count := range h[1:] {
		total += int(count)
	}
	quantile := func(share float64) (value int) {
		for below := 0; float64(below) < share*float64(total); below += int(h[value]) {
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

// window returns the normalised pixels of a window, in spare's memory if that is enough. Columns to the left of the image are 0.
func (n *normaliser) window(spare []float32, m *Image, window image.Rectangle) []float32 {
	values := buffer.Resize(spare, window.Dx()*window.Dy()*Channels)
	outside, read := max(0, -window.Min.X), n.reader(m)
	parallel.Spread(window.Dy(), func(_, y int) {
		to := values[y*window.Dx()*Channels:][:window.Dx()*Channels]
		clear(to[:outside*Channels])
		read(to[outside*Channels:], (window.Min.Y+y)*m.Width+window.Min.X+outside, window.Dx()-outside)
	})
	return values
}

// reader returns the function that normalises so many pixels from the first on, with as many channels as it has room for.
func (n *normaliser) reader(m *Image) func(to []float32, first, pixels int) {
	if m.Low != nil {
		return func(to []float32, first, pixels int) {
			channels := len(to) / pixels
			for c, channel := range n[:channels] {
				for i, k := c, first*m.Channels+c%m.Channels; i < len(to); i, k = i+channels, k+m.Channels {
					to[i] = channel.of(uint16(m.Pix[k])<<8 | uint16(m.Low[k]))
				}
			}
		}
	}
	var table byteTable
	for c := range table {
		for v := range table[c] {
			table[c][v] = n[c].of(257 * uint16(v))
		}
	}
	return func(to []float32, first, pixels int) { table.lookUp(to, m.Pix[first*m.Channels:][:pixels*m.Channels]) }
}

// A byteTable has the normalised value of each byte in each channel.
type byteTable [Channels][256]float32

// lookUp gives each byte one value, or three if there is room for those. A grey image's three tables are the same.
func (t *byteTable) lookUp(to []float32, from []uint8) {
	if len(to) > len(from) {
		for i, v := range from {
			*(*[Channels]float32)(to[i*Channels:]) = [Channels]float32{t[0][v], t[0][v], t[0][v]}
		}
		return
	}
	i := 0
	for to = to[:len(from)]; i < len(from)-2; i += 3 {
		to[i], to[i+1], to[i+2] = t[0][from[i]], t[1][from[i+1]], t[2][from[i+2]]
	}
	for ; i < len(from); i++ {
		to[i] = t[0][from[i]]
	}
}
