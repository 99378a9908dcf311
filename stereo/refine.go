package stereo

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// around returns the mean disparity among a label and its two neighbours, and the probability that the network gives
// the three. Stage 1 splits the truth between its two nearest labels, so that mean is what the network has learnt.
func around(label int32, unaries []float32) (mean, probability float32) {
	const prior = 1e-3 // for the label itself, which stays where the network knows nothing of all three
	var moment float32
	for d := max(label-1, 0); d <= min(label+1, int32(len(unaries)-1)); d++ {
		probability -= unaries[d]
		moment -= unaries[d] * float32(d-label)
	}
	return float32(label) + moment/(probability+prior), min(probability, 1)
}

// smoothed returns a map in which each disparity is the mean of those nearby that lie on its own surface.
func smoothed(m *disparity.Map) *disparity.Map {
	return smoothedWithin(m, 4, 2, 3.5)
}

// smoothedWithin reads every stride-th pixel within the radius. Disparities less than surface apart lie on one.
func smoothedWithin(m *disparity.Map, radius, stride int, surface float32) *disparity.Map {
	smooth := &disparity.Map{Width: m.Width, Height: m.Height, Pix: make([]float32, len(m.Pix))}
	parallel.For(m.Height, func(_, y int) {
		// The window stays centred at the border, or a slanted surface would bend there.
		own, sums, counts := m.Pix[y*m.Width:][:m.Width], smooth.Pix[y*m.Width:][:m.Width], make([]float32, m.Width)
		down, across := min(radius, y, m.Height-1-y)/stride*stride, min(radius, (m.Width-1)/2)/stride*stride
		for v := y - down; v <= y+down; v += stride {
			for u := -across; u <= across; u += stride {
				border := max(u, -u)
				addNear(sums[border:], counts[border:], own[border:m.Width-border], m.Pix[v*m.Width+border+u:], surface)
			}
		}
		for x, count := range counts {
			sums[x] /= count
		}
	})
	return smooth
}

// addNear adds others[i] to sums[i], and 1 to counts[i], where others[i] is less than a gap from own[i].
func addNear(sums, counts, own, others []float32, gap float32) {
	sums, counts, others = sums[:len(own)], counts[:len(own)], others[:len(own)]
	for i, v := range others {
		if (v-own[i])*(v-own[i]) < gap*gap {
			sums[i] += v
			counts[i]++
		}
	}
}

// tolerance is how far the two views may disagree, in pixels.
const tolerance = 2

// crossCheck takes the confidence from each pixel that the right view, which is mirrored, does not confirm. If no pixel of
// that view lands on it either, it is hidden from the right camera, and gets the disparity of the background beside it.
// Other contradictions are as often the right view's fault, so their disparities stay.
func (p *Prediction) crossCheck(right *disparity.Map) {
	left, seen := p.Disparity, right.Mirrored()
	visible := disparity.New(left.Width, left.Height)
	for i, d := range left.Pix {
		x := i % left.Width
		match := int(math.Round(float64(float32(x) - d)))
		agrees := match >= 0 && math.Abs(float64(right.Pix[i-x+left.Width-1-match]-d)) <= tolerance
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
func (p *Prediction) replaceOutliers(labels int) {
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
			if median := float32(p.medianAround(x, y, weights)); math.Abs(float64(median-disparities[i])) > far {
				disparities[i], confidences[i] = median, 0
			}
		}
	})
	p.Disparity.Pix, p.Confidence.Pix = disparities, confidences
}

// medianAround returns the median label near a pixel, where surer pixels weigh more. It needs a weight for each label as scratch.
func (p *Prediction) medianAround(x, y int, weights []float32) (label int) {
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
