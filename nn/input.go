package nn

import (
	"fmt"
	"math"

	"github.com/liftcrf/liftcrf/internal/layer"
)

// An Image is what the network reads, already normalised.
type Image struct {
	Width, Height, Channels int
	Pix                     []float32 // Pix[(y*Width+x)*Channels+c]
}

// An Input is a pair of images to match, or one image to label.
//
// Right has Left's height and is at least as wide. With e = Right.Width-Left.Width, label d at x scores
// left(x)·right(x+e-d), the dot product of the two pixels' features. Where x+e-d < Outside it scores 0.
// So a whole pair has e = 0, and a crop has e = Labels-1, of which Outside columns lie beyond the image's edge.
//
// With a zero Right, the last layer's channels are the scores, and Labels is their number.
type Input struct {
	Left, Right     Image
	Labels, Outside int
}

// An Entry is one element of a sparse matrix with a row for each pixel of the left image, y*Width+x,
// and a column for each label. Lists of entries are sorted by Pixel.
type Entry struct {
	Pixel, Label int32
	Value        float32
}

func (im Image) check(side string, channels int) error {
	switch {
	case im.Width < 1 || im.Height < 1 || im.Width > math.MaxInt32/im.Height:
		return fmt.Errorf("nn: the %s image is %dx%d", side, im.Width, im.Height)
	case im.Channels != channels:
		return fmt.Errorf("nn: the %s image has %d channels, but the network takes %d", side, im.Channels, channels)
	case len(im.Pix) != im.Width*im.Height*im.Channels:
		return fmt.Errorf("nn: the %s image is %dx%dx%d, but holds %d numbers", side, im.Width, im.Height, im.Channels, len(im.Pix))
	}
	return nil
}

func (in Input) check(a Architecture) error {
	if err := in.Left.check("left", a.Inputs); err != nil {
		return err
	}
	if in.Right.Width == 0 && len(in.Right.Pix) == 0 {
		if scores := a.channels(len(a.Layers)); in.Labels != scores {
			return fmt.Errorf("nn: %d labels for a single image, but the last layer has %d channels", in.Labels, scores)
		}
		return nil
	}
	switch {
	case in.Right.Height != in.Left.Height || in.Right.Width < in.Left.Width:
		return fmt.Errorf("nn: the right image is %dx%d; it must be as high as the left, %dx%d, and at least as wide",
			in.Right.Width, in.Right.Height, in.Left.Width, in.Left.Height)
	case in.Labels < 1:
		return fmt.Errorf("nn: %d labels; there must be at least one", in.Labels)
	case in.Outside < 0:
		return fmt.Errorf("nn: %d columns outside the image; that cannot be negative", in.Outside)
	}
	return in.Right.check("right", a.Inputs)
}

func (in Input) pixels() int { return in.Left.Width * in.Left.Height }

// convert checks the entries and appends them to dst.
func (in Input) convert(dst []layer.Entry, entries []Entry) ([]layer.Entry, error) {
	for i, e := range entries {
		if e.Pixel < 0 || int(e.Pixel) >= in.pixels() || e.Label < 0 || int(e.Label) >= in.Labels {
			return dst, fmt.Errorf("nn: entry %d is for pixel %d and label %d, but there are %d pixels and %d labels", i, e.Pixel, e.Label, in.pixels(), in.Labels)
		}
		if i > 0 && e.Pixel < entries[i-1].Pixel {
			return dst, fmt.Errorf("nn: entry %d is for pixel %d, after pixel %d; sort the entries by pixel", i, e.Pixel, entries[i-1].Pixel)
		}
		dst = append(dst, layer.Entry(e))
	}
	return dst, nil
}

// load copies the map's rows of the images into it. A map that is narrower than an image gets its last columns.
func (in Input) load(m layer.Map) {
	stride := m.Stride()
	layer.For(m.Bottom-m.Top, func(_, row int) {
		y := m.Top + row
		for side, im := range [...]Image{in.Left, in.Right} {
			width := m.Widths[side]
			dst, src := m.Data[m.Row(side, y):][:width*stride], im.Pix[((y+1)*im.Width-width)*im.Channels:]
			clear(dst)
			for c := range im.Channels {
				for x := range width {
					dst[x*stride+c] = src[x*im.Channels+c]
				}
			}
		}
	})
}
