package pyramid

import (
	"context"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/stereo/internal/detail"
	"github.com/liftcrf/liftcrf/stereo/internal/grid"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// enlarge takes the prediction for the cells of a crop through the steps after the solver, to full size.
func (k Kind) enlarge(ctx context.Context, j *kind.Job, crop *dataset.Crop, cells *kind.Prediction) (*kind.Prediction, error) {
	e := k.evidenceOf(j, crop, cells)
	if j.Detail {
		if err := detail.Weights(j.Model.Numbers[detailPart]).Refine(ctx, e); err != nil {
			return nil, err
		}
	}
	full := func(m *disparity.Map, gain int) *disparity.Map {
		return repeated(m, crop.Width, crop.Height, k.stride, float32(gain))
	}
	p := &kind.Prediction{Disparity: e.Pixels, Network: full(cells.Network, k.stride), Confidence: full(cells.Confidence, 1)}
	if j.Vote {
		p.Further = []*disparity.Map{full(cells.Further[0], k.stride), full(cells.Further[1], 1)}
	}
	return p, nil
}

// evidenceOf takes the steps that come before the full-size CRF.
func (k Kind) evidenceOf(j *kind.Job, crop *dataset.Crop, cells *kind.Prediction) *detail.Evidence {
	if j.CrossCheck {
		checkCells(cells)
	}
	e := &detail.Evidence{Crop: crop, Stride: k.stride, Cells: cells.Disparity, Confidence: cells.Confidence}
	if j.Subpixel {
		e.Cells = grid.Smoothed(e.Cells, 1, 1, 1)
		e.Pixels = kind.Enlarged(e.Cells, crop.Width, crop.Height, k.stride, float32(k.stride))
	} else {
		e.Pixels = repeated(e.Cells, crop.Width, crop.Height, k.stride, float32(k.stride))
	}
	if j.Detail {
		e.Colours = grid.Shrunk(crop.Left, crop.Width, dataset.Channels, k.stride)
	}
	return e
}

// checkCells is the cross-check for cells. The right view comes from the same scores: each of its cells takes the most
// probable of the left cells that match it. A left cell that loses to another surface has no confidence. If it is the
// nearer of the two, a foreground has spread over pixels that it hides, so it gets the background beside it.
// Other hidden cells, and those beyond the right image's border, keep what the network has inferred for them.
func checkCells(p *kind.Prediction) {
	const surface = 1.5 // labels
	const benefit = 0.2 // of the doubt, in probability, for the nearer cell
	const sure, doubtful = 0.7, 0.35
	left, kept := p.Disparity, &disparity.Map{Width: p.Disparity.Width, Height: p.Disparity.Height, Pix: slices.Clone(p.Disparity.Pix)}
	parallel.For(left.Height, func(_, y int) {
		disparities, confidences := left.Pix[y*left.Width:][:left.Width], p.Confidence.Pix[y*left.Width:][:left.Width]
		winners := slices.Repeat([]int{-1}, left.Width)
		matchOf := func(x int) int { return x - int(disparities[x]+0.5) }
		for x := range disparities {
			if match := matchOf(x); match >= 0 && (winners[match] < 0 || confidences[x]+benefit >= confidences[winners[match]]) {
				winners[match] = x
			}
		}
		// Left of the first sure cell that has a match, doubtful cells have nothing to go by.
		for x := 0; x < left.Width && (confidences[x] < sure || matchOf(x) < 0 || winners[matchOf(x)] != x); x++ {
			if confidences[x] < doubtful {
				kept.Pix[y*left.Width+x] = float32(math.NaN())
			}
		}
		for x, d := range disparities {
			switch match := matchOf(x); {
			case match < 0 || d < disparities[winners[match]]-surface:
				confidences[x] = 0
			case d > disparities[winners[match]]+surface:
				confidences[x], kept.Pix[y*left.Width+x] = 0, float32(math.NaN())
			}
		}
	})
	for i, d := range kept.Filled().Pix {
		if disparity.Known(d) { // not so in a row where nothing is sure
			left.Pix[i] = d
		}
	}
}

// repeated returns a map of cells at full size, with its values times gain.
func repeated(cells *disparity.Map, width, height, stride int, gain float32) *disparity.Map {
	whole := &disparity.Map{Width: width, Height: height, Pix: make([]float32, width*height)}
	parallel.For(cells.Height, func(_, y int) {
		row := whole.Pix[y*stride*width:][:width]
		for first := range stride {
			for x, u := first, y*cells.Width; x < width; x, u = x+stride, u+1 {
				row[x] = gain * cells.Pix[u]
			}
		}
		for v := y*stride + 1; v < min((y+1)*stride, height); v++ {
			copy(whole.Pix[v*width:], row)
		}
	})
	return whole
}
