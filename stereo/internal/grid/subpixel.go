package grid

import (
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

// Smoothed gives each pixel the mean of its own surface nearby. It reads every stride-th pixel within the radius.
// Disparities less than surface apart lie on one.
func Smoothed(m *disparity.Map, radius, stride int, surface float32) *disparity.Map {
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
