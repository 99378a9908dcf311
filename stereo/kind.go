package stereo

import (
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/chain"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/stereo/pyramid"
)

// Pairwise and these other types belong to package kind, where the kinds of network can reach them.
type (
	Pairwise   = kind.Pairwise   // what neighbouring pixels pay for differing in disparity
	Margin     = kind.Margin     // stage 2's loss
	Size       = kind.Size       // of a crop or a pair
	Scale      = kind.Scale      // the size at which a predictor works
	Prediction = kind.Prediction // the maps of a pair
)

// The scales, and the most disparities that a model may tell apart.
const (
	FullSize   = kind.FullSize
	HalfSize   = kind.HalfSize
	DoubleSize = kind.DoubleSize

	MaxLabels = kind.MaxLabels
)

// Pyramid is the network of the preset "pyramid".
type Pyramid = pyramid.Design

// kindOf returns a new value of a design's kind. A design that is no [kind.Design] has the pyramid's if a method Stride
// gives it cells, and else the chain's. A method Reach gives the rows of context that it needs.
func kindOf(d nn.Design) kind.Kind {
	if own, ok := d.(kind.Design); ok {
		return own.Kind()
	}
	reach := 0
	if local, ok := d.(interface{ Reach() int }); ok {
		reach = local.Reach()
	}
	if cells, ok := d.(interface{ Stride() int }); ok && cells.Stride() > 1 {
		return pyramid.New(cells.Stride(), reach)
	}
	return chain.New(reach)
}

// PresetFor returns the name of the preset that suits a design.
func PresetFor(d nn.Design) string { return kindOf(d).Traits().Preset }
