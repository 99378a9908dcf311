package dataset

import (
	"image"
	"math/rand/v2"
	"slices"

	"github.com/liftcrf/liftcrf/disparity"
)

// A Crop is a window of a pair, ready for a network. Each channel is normalised with its whole image's mean and
// variance, so a pixel has the same values in every crop.
type Crop struct {
	X, Y          int // the window's top left corner in the pair
	Width, Height int

	// Left is Height × Width × Channels. Right is Height × (Width+labels-1) × Channels: it starts labels-1 columns
	// further left, so that the left column x meets the right column x+labels-1-d at disparity d.
	Left, Right []float32

	// Outside counts the first columns of Right, which lie outside the image and are 0.
	Outside int

	Grey  []float32      // of the left window, from 0 to 1
	Truth *disparity.Map // of the left window; nil if the pair has none
}

// Crop returns the part of a window that lies inside the pair.
func (p *Pair) Crop(window image.Rectangle, labels int) *Crop {
	return p.CropReusing(Crop{}, window, labels)
}

// CropReusing is [Pair.Crop] in the memory of a crop that is no longer needed, as far as that is enough.
func (p *Pair) CropReusing(spare Crop, window image.Rectangle, labels int) *Crop {
	p.normalise()
	window = window.Intersect(p.Left.Bounds())
	wide := window
	wide.Min.X -= labels - 1
	crop := &Crop{
		X: window.Min.X, Y: window.Min.Y, Width: window.Dx(), Height: window.Dy(),
		Left:    p.left.window(spare.Left, p.Left, window),
		Right:   p.right.window(spare.Right, p.Right, wide),
		Outside: max(0, -wide.Min.X),
		Grey:    p.Left.grey(spare.Grey, window),
	}
	if p.Truth != nil {
		crop.Truth = p.Truth.Crop(window)
	}
	return crop
}

// Rows returns functions that write a row of each image, normalised as in a crop. dst has [Channels] for each pixel, or [Pair.Channels].
func (p *Pair) Rows() (left, right func(dst []float32, y int)) {
	p.normalise()
	of := func(n *normaliser, m *Image) func([]float32, int) {
		read := n.reader(m)
		return func(dst []float32, y int) { read(dst, y*m.Width, m.Width) }
	}
	return of(&p.left, p.Left), of(&p.right, p.Right)
}

// Channels returns 1 if both images are grey, and otherwise 3.
func (p *Pair) Channels() int { return max(p.Left.Channels, p.Right.Channels) }

func (p *Pair) normalise() {
	p.measure.Do(func() {
		p.left, p.right = p.Left.normaliser(p.deep()), p.Right.normaliser(p.deep())
	})
}

func (p *Pair) randomWindow(width, height, labels int, seed uint64) image.Rectangle {
	random := rand.New(rand.NewPCG(seed, 0x63726f70))
	anchor := p.labelledPixel(labels, random)
	return around(image.Pt(anchor%p.Left.Width, anchor/p.Left.Width), p.Left.Bounds().Max, width, height, random)
}

// around draws a window that holds a pixel, and lies within an image of the given size.
func around(pixel, size image.Point, width, height int, random *rand.Rand) image.Rectangle {
	width, height = min(width, size.X), min(height, size.Y)
	x := min(max(pixel.X-random.IntN(width), 0), size.X-width)
	y := min(max(pixel.Y-random.IntN(height), 0), size.Y-height)
	return image.Rect(x, y, x+width, y+height)
}

func (p *Pair) labelledPixel(labels int, random *rand.Rand) int {
	const tries = 10000 // enough for one pixel in a thousand
	pixels := p.Left.Width * p.Left.Height
	if p.Truth != nil {
		usable := func(d float32) bool { return d >= 0 && d <= float32(labels-1) }
		for range tries {
			if i := random.IntN(pixels); usable(p.Truth.Pix[i]) {
				return i
			}
		}
		if i := slices.IndexFunc(p.Truth.Pix, usable); i >= 0 {
			return i
		}
	}
	return random.IntN(pixels)
}
