package chain

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/stereo/internal/grid"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// smoothed returns a map in which each disparity is the mean of those nearby that lie on its own surface.
func smoothed(m *disparity.Map) *disparity.Map {
	return grid.Smoothed(m, 4, 2, 3.5)
}

// crossCheck takes the confidence from each pixel that the right view, which is mirrored, does not confirm. If no pixel of
// that view lands on it either, it is hidden from the right camera, and gets the disparity of the background beside it.
// Other contradictions are as often the right view's fault, so their disparities stay.
func crossCheck(p *kind.Prediction, right *disparity.Map) {
	left, seen := p.Disparity, right.Mirrored()
	visible := disparity.New(left.Width, left.Height)
	for i, d := range left.Pix {
		x := i % left.Width
		match := int(math.Round(float64(float32(x) - d)))
		agrees := match >= 0 && math.Abs(float64(right.Pix[i-x+left.Width-1-match]-d)) <= grid.Tolerance
		if !agrees {
			p.Confidence.Pix[i] = 0
		}
		inGap := x > 0 && x < left.Width-1 && disparity.Known(seen.Pix[i-1]) && disparity.Known(seen.Pix[i+1]) // of a slanted surface
		if agrees || disparity.Known(seen.Pix[i]) || inGap {
			visible.Pix[i] = d
		}
	}
	for i, d := range visible.Filled().Pix {
		if disparity.Known(d) { // not so in a row where nothing is visible
			left.Pix[i] = d
		}
	}
}

// replaceOutliers gives each doubtful pixel the median of the disparities around it, if its own is far from that.
// Sure pixels stay, and with them thin objects that the network has matched.
func replaceOutliers(p *kind.Prediction, labels int) {
	const sure, far = 0.3, 3
	width := p.Disparity.Width
	disparities, confidences := slices.Clone(p.Disparity.Pix), slices.Clone(p.Confidence.Pix)
	parallel.For(p.Disparity.Height, func(_, y int) {
		weights := make([]float32, labels)
		for x := range width {
			i := y*width + x
			if confidences[i] >= sure {
				continue
			}
			if median := float32(medianAround(p, x, y, weights)); math.Abs(float64(median-disparities[i])) > far {
				disparities[i], confidences[i] = median, 0
			}
		}
	})
	p.Disparity.Pix, p.Confidence.Pix = disparities, confidences
}

// medianAround returns the median label near a pixel, where surer pixels weigh more. It needs a weight for each label as scratch.
func medianAround(p *kind.Prediction, x, y int, weights []float32) (label int) {
	const radius, stride = 8, 2
	m, total := p.Disparity, float32(0)
	clear(weights)
	across, down := min(radius, x, m.Width-1-x)/stride*stride, min(radius, y, m.Height-1-y)/stride*stride
	for v := y - down; v <= y+down; v += stride {
		for i := v*m.Width + x - across; i <= v*m.Width+x+across; i += stride {
			weight := p.Confidence.Pix[i] + 0.1
			weights[min(max(int(m.Pix[i]+0.5), 0), len(weights)-1)] += weight * weight
			total += weight * weight
		}
	}
	for below := weights[0]; below < total/2; below += weights[label] {
		label++
	}
	return label
}
