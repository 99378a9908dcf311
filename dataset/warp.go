package dataset

import (
	"image"
	"math"
	"math/rand/v2"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/buffer"
)

// A warp resamples a pair. The right image is also sheared by slant, stretched, moved left by shift, and moved down by jitter.
type warp struct {
	mirror                              bool // it reads the pair as [Pair.Mirrored] would give it
	zoom, slant, stretch, shift, jitter float64
}

// crop draws a crop of the zoomed pair, around a pixel that has truth.
func (w warp) crop(p *Pair, width, height, labels, extra int, random *rand.Rand) *Crop {
	p.normalise()
	left, right, truth := rowReader{image: p.Left, normaliser: &p.left}, rowReader{image: p.Right, normaliser: &p.right}, p.Truth
	if w.mirror {
		left, right = right, left
		left.mirror, right.mirror = true, true
		if truth != nil {
			truth = truth.Mirrored()
		}
	}
	zoomed := image.Pt(max(1, int(float64(p.Left.Width)*w.zoom)), max(1, int(float64(p.Left.Height)*w.zoom)))
	anchor := (&Pair{Left: p.Left, Truth: truth}).labelledPixel(int(float64(labels)/w.zoom), random)
	window := around(image.Pt(int(float64(anchor%p.Left.Width)*w.zoom), int(float64(anchor/p.Left.Width)*w.zoom)), zoomed, width, height, random)
	crop := &Crop{X: window.Min.X, Y: window.Min.Y, Width: window.Dx(), Height: window.Dy(), Outside: max(0, extra-window.Min.X)}
	crop.Left, crop.Right = make([]float32, crop.Width*crop.Height*Channels), make([]float32, (crop.Width+extra)*crop.Height*Channels)
	crop.Grey = make([]float32, crop.Width*crop.Height)
	source := func(position float64) float64 { return (position+0.5)/w.zoom - 0.5 }
	var nearest []int // the truth's column for each of the crop's
	if truth != nil {
		crop.Truth = &disparity.Map{Width: crop.Width, Height: crop.Height, Pix: make([]float32, len(crop.Grey))}
		for x := range crop.Width {
			nearest = append(nearest, min(int(source(float64(crop.X+x))+0.5), truth.Width-1))
		}
	}

	for y := range crop.Height {
		row := source(float64(crop.Y + y))
		shift := w.shift + w.slant*float64(y) - min(w.slant*float64(crop.Height), 0) // never negative, and so no disparity is
		shift -= min(w.stretch*float64(crop.Width), 0)

		pixels := crop.Left[y*crop.Width*Channels:][:crop.Width*Channels]
		left.read(pixels, row, source(float64(crop.X)), 1/w.zoom)
		for x := range crop.Width {
			rgb := pixels[x*Channels:][:Channels]
			crop.Grey[y*crop.Width+x] = (0.299*rgb[0] + 0.587*rgb[1] + 0.114*rgb[2]) * (1.0 / math.MaxUint16)
		}
		left.normaliser.apply(pixels)

		first := float64(crop.Outside - extra)
		pixels = crop.Right[(y*(crop.Width+extra)+crop.Outside)*Channels : (y+1)*(crop.Width+extra)*Channels]
		right.read(pixels, row-w.jitter, source(float64(crop.X)+first+shift+w.stretch*first), (1+w.stretch)/w.zoom)
		right.normaliser.apply(pixels)

		for x, column := range nearest {
			d := truth.Pix[min(int(row+0.5), truth.Height-1)*truth.Width+column]
			crop.Truth.Pix[y*crop.Width+x] = (d*float32(w.zoom) + float32(shift+w.stretch*float64(x))) / float32(1+w.stretch)
		}
	}
	return crop
}

// A rowReader interpolates along the rows of an image. Beyond its border, the nearest pixels repeat.
type rowReader struct {
	image          *Image
	normaliser     *normaliser
	mirror         bool
	above, beneath []uint16
	blended        []float32
}

// read fills dst with the pixels of a row that lie step apart, from the column start on.
func (r *rowReader) read(dst []float32, row, start, step float64) {
	m, last := r.image, float64(r.image.Width-1)
	if r.mirror {
		start, step = last-start, -step
	}
	end := start + step*float64(len(dst)/Channels-1)
	low, high := min(max(min(start, end), 0), last), min(max(start, end, 0), last)
	from, to := int(low), min(int(high)+2, m.Width)

	row = min(max(row, 0), float64(m.Height-1))
	r.above, r.beneath = m.span(r.above, int(row), from, to), m.span(r.beneath, min(int(row)+1, m.Height-1), from, to)
	above, beneath, down := r.above, r.beneath, float32(row-math.Floor(row))
	r.blended = buffer.Resize(r.blended, len(above)+Channels)
	blended := r.blended[:len(above)]
	for i, v := range beneath[:len(above)] {
		a := float32(above[i])
		blended[i] = a + (float32(v)-a)*down
	}
	copy(r.blended[len(above):], blended[len(above)-Channels:])

	for x := start; len(dst) >= Channels; x, dst = x+step, dst[Channels:] {
		place := x
		if place < low {
			place = low
		} else if place > high {
			place = high
		}
		whole := int(place)
		pair, across := (*[2 * Channels]float32)(r.blended[(whole-from)*Channels:]), float32(place-float64(whole))
		dst[0], dst[1], dst[2] = pair[0]+(pair[3]-pair[0])*across, pair[1]+(pair[4]-pair[1])*across, pair[2]+(pair[5]-pair[2])*across
	}
}
