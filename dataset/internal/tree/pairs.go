package tree

import (
	"fmt"
	"io"
	"math"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

// Files are the files of one pair.
type Files struct {
	Left, Right *Node
	Truth       *Node // may be nil
	Mask        *Node // may be nil; white where the truth counts

	// Scale returns the truth's scale, as disparity.Decode takes it, for images of the given width.
	Scale func(width int) float64

	Parts []Part
}

// A Part is the files of a dataset.Part.
type Part struct {
	Name        string
	Truth, Mask *Node                   // the mask may be nil
	Counts      func(value uint16) bool // of the mask
}

// White reports whether a mask's pixel is white.
func White(value uint16) bool { return value == math.MaxUint16 }

// Fixed returns a scale that does not depend on the width.
func Fixed(scale float64) func(int) float64 { return func(int) float64 { return scale } }

// Entry returns the entry that reads the files.
func (f Files) Entry(name string) *dataset.Entry {
	return &dataset.Entry{Name: name, Read: func() (*dataset.Pair, error) { return f.read(name) }}
}

func (f Files) read(name string) (*dataset.Pair, error) {
	pair := &dataset.Pair{Name: name}
	var err error
	if pair.Left, err = Decode(f.Left, dataset.DecodeImage); err != nil {
		return nil, err
	}
	if pair.Right, err = Decode(f.Right, dataset.DecodeImage); err != nil {
		return nil, err
	}
	if err := pair.Check(); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Right, err)
	}
	if f.Truth == nil {
		return pair, nil
	}
	if pair.Truth, err = f.readTruth(pair, Part{Truth: f.Truth, Mask: f.Mask, Counts: White}); err != nil {
		return nil, err
	}
	for _, part := range f.Parts {
		truth, err := f.readTruth(pair, part)
		if err != nil {
			return nil, err
		}
		pair.Parts = append(pair.Parts, dataset.Part{Name: part.Name, Truth: truth})
	}
	return pair, nil
}

func (f Files) readTruth(pair *dataset.Pair, part Part) (*disparity.Map, error) {
	truth, err := Decode(part.Truth, func(r io.Reader) (*disparity.Map, error) {
		return disparity.Decode(r, part.Truth.Name(), f.Scale(pair.Left.Width))
	})
	if err != nil {
		return nil, err
	}
	if err := (&dataset.Pair{Left: pair.Left, Right: pair.Right, Truth: truth}).Check(); err != nil {
		return nil, fmt.Errorf("%s: %w", part.Truth, err)
	}
	if part.Mask != nil {
		err = applyMask(truth, part.Mask, part.Counts)
	}
	return truth, err
}

func applyMask(truth *disparity.Map, file *Node, counts func(uint16) bool) error {
	mask, err := Decode(file, dataset.DecodeImage)
	if err != nil {
		return err
	}
	if mask.Width != truth.Width || mask.Height != truth.Height {
		return fmt.Errorf("%s: the mask is %dx%d and the truth %dx%d; give a mask of the truth's size",
			file, mask.Width, mask.Height, truth.Width, truth.Height)
	}
	for i := range truth.Pix {
		if !counts(mask.Pix[i*dataset.Channels]) {
			truth.Pix[i] = float32(math.NaN())
		}
	}
	return nil
}
