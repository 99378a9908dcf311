package stereo

import (
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/internal/chain"
	"github.com/liftcrf/liftcrf/stereo/internal/pyramid"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// These types belong to package kind, where the kinds of network can reach them.
type (
	// Pairwise is what neighbouring pixels pay for differing in disparity.
	Pairwise = kind.Pairwise

	// Margin is stage 2's loss.
	Margin = kind.Margin

	// Size is that of a crop or a pair.
	Size = kind.Size

	// Prediction holds the maps of a pair.
	Prediction = kind.Prediction
)

// The sizes at which a [Predictor] may work.
const (
	FullSize   = kind.FullSize
	HalfSize   = kind.HalfSize
	DoubleSize = kind.DoubleSize
)

// Pyramid is the network of the preset "pyramid".
type Pyramid = pyramid.Design

// GridKind returns the kind that solves one CRF over a network's scores, for a kind of your own to embed. The scores are
// those of cells with a side of stride pixels: 1 as in a chain, or more as in the pyramid. The network needs reach rows of context.
func GridKind(stride, reach int) kind.Explicit {
	if stride > 1 {
		return pyramid.New(stride, reach)
	}
	return chain.New(reach)
}

// kindOf returns a new value of a design's kind. A design that is no [kind.Design] has a [GridKind], and may have the methods Stride and Reach.
func kindOf(d nn.Design) kind.Kind {
	if own, ok := d.(kind.Design); ok {
		return own.Kind()
	}
	stride, reach := 1, 0
	if cells, ok := d.(interface{ Stride() int }); ok {
		stride = cells.Stride()
	}
	if local, ok := d.(interface{ Reach() int }); ok {
		reach = local.Reach()
	}
	return GridKind(stride, reach)
}

// PresetFor returns the name of the preset that suits a design.
func PresetFor(d nn.Design) string { return kindOf(d).Traits().Preset }
