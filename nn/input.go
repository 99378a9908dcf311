package nn

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

// An Image is what the network reads, already normalised.
type Image struct {
	Width, Height, Channels int
	Pix                     []float32 // Pix[(y*Width+x)*Channels+c]

	// Row may stand in for Pix. It writes the row y when that is needed, and several threads call it at once.
	Row func(dst []float32, y int)
}

// An Input is a pair of images to match, or one image to label.
//
// Right has Left's height and is at least as wide. With e = Right.Width-Left.Width, label d at x stands for
// right(x+e-d), which does not exist where x+e-d < Outside.
// So a whole pair has e = 0, and a crop has e = Labels-1, of which Outside columns lie beyond the image's edge.
//
// One image has a zero Right, and Labels is the number of classes.
type Input struct {
	Left, Right     Image
	Labels, Outside int

	// FirstLabel and Level are for a design that solves CRFs itself: the value for which label 0 stands, and how far to go.
	FirstLabel int
	Level      string

	// Temperature, if not 0, divides the scores before their softmax.
	Temperature float64

	// Others holds any further images, of any size, by the names that [Graph.Image] asks for.
	Others map[string]Image
}

func (im Image) given() bool { return im.Width != 0 || len(im.Pix) != 0 }

func (im Image) check(name string) error {
	switch {
	case im.Width < 1 || im.Height < 1 || im.Width > math.MaxInt32/im.Height:
		return fmt.Errorf("nn: the %s image is %dx%d", name, im.Width, im.Height)
	case im.Row == nil && len(im.Pix) != im.Width*im.Height*im.Channels:
		return fmt.Errorf("nn: the %s image has %d channels and is %dx%d, but holds %d numbers", name, im.Channels, im.Width, im.Height, len(im.Pix))
	}
	return nil
}

func (in Input) image(name string) Image {
	switch name {
	case Left:
		return in.Left
	case Right:
		return in.Right
	}
	return in.Others[name]
}

// names returns those of the input's images, in a fixed order.
func (in Input) names() []string {
	names := []string{Left}
	if in.Right.given() {
		names = append(names, Right)
	}
	return append(names, slices.Sorted(maps.Keys(in.Others))...)
}

// sizes returns a text that tells apart inputs whose images differ in name or size.
func (in Input) sizes() string {
	var text []byte
	for _, name := range in.names() {
		im := in.image(name)
		text = fmt.Appendf(text, "%q %d %d %d", name, im.Width, im.Height, im.Channels)
	}
	return string(text)
}

func (in Input) check() error {
	for _, name := range in.names() {
		if err := in.image(name).check(name); err != nil {
			return err
		}
	}
	switch {
	case !(in.Temperature >= 0):
		return fmt.Errorf("nn: the temperature is %v, and must be positive", in.Temperature)
	case !in.Right.given():
	case in.Right.Height != in.Left.Height || in.Right.Width < in.Left.Width:
		return fmt.Errorf("nn: the right image is %dx%d; it must be as high as the left, %dx%d, and at least as wide",
			in.Right.Width, in.Right.Height, in.Left.Width, in.Left.Height)
	case in.Labels < 1:
		return fmt.Errorf("nn: %d labels; there must be at least one", in.Labels)
	case in.Outside < 0:
		return fmt.Errorf("nn: %d columns outside the image; that cannot be negative", in.Outside)
	}
	return nil
}
