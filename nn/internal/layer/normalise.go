package layer

import (
	"math"

	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// A GroupNorm is group normalisation (Wu and He, 2018):
//
//	out(p,c) = f(scale[c] · (x(p,c) - μ)/√(σ² + 1e-5) + shift[c])
//
// where μ and σ² are taken over all pixels p, and over the consecutive channels that are in c's group.
type GroupNorm struct {
	Channels, Groups int
	Activation       kernel.Finish // f
}

// channelSums returns Σ a and Σ a·b over the pixels, for each channel.
func channelSums(a, b []float32, channels int) (sums, products []float64) {
	size := ceil(8*piece, channels) * channels
	parts := make([]float64, ceil(len(a), size)*2*channels)
	parallel.Tiles(len(a), size, func(from, to int) {
		part := parts[from/size*2*channels:]
		sums, products := part[:channels], part[channels:][:channels]
		for start := from; start < to; start += channels {
			b := b[start:][:channels]
			for c, v := range a[start:][:channels] {
				sums[c] += float64(v)
				products[c] += float64(v) * float64(b[c])
			}
		}
	})
	for i, v := range parts[2*channels:] {
		parts[i%(2*channels)] += v
	}
	return parts[:channels], parts[channels : 2*channels]
}

// pool replaces each channel's sum over so many pixels by the mean over its group.
func (n GroupNorm) pool(sums []float64, pixels int) {
	size := n.Channels / n.Groups
	for first := 0; first < n.Channels; first += size {
		var total float64
		for _, v := range sums[first:][:size] {
			total += v
		}
		for c := range size {
			sums[first+c] = total / float64(size*pixels)
		}
	}
}

// statistics returns μ and 1/√(σ² + 1e-5) for each channel.
func (n GroupNorm) statistics(x []float32) (mean, precision []float64) {
	const epsilon = 1e-5
	mean, precision = channelSums(x, x, n.Channels)
	n.pool(mean, len(x)/n.Channels)
	n.pool(precision, len(x)/n.Channels)
	for c, square := range precision {
		precision[c] = 1 / math.Sqrt(max(square-mean[c]*mean[c], 0)+epsilon)
	}
	return mean, precision
}

// Forward computes out, which may be x.
func (n GroupNorm) Forward(out, x, scale, shift []float32) {
	mean, precision := n.statistics(x)
	centre, factor := make([]float32, n.Channels), make([]float32, n.Channels)
	for c := range factor {
		centre[c], factor[c] = float32(mean[c]), float32(precision[c])*scale[c]
	}
	eachPixel(len(x), n.Channels, func(start int) {
		out := out[start:][:n.Channels]
		for c, v := range x[start:][:n.Channels] {
			out[c] = (v - centre[c]) * factor[c]
		}
		n.Activation.Apply(out, out, shift)
	})
}

// Backward takes the gradient of the output before its activation, and writes those of x, scale and shift.
// With x̂ the normalised x and g = scale·dOut, dx = (g - mean(g) - x̂·mean(g·x̂))/√(σ² + 1e-5). It may be nil, or be x.
func (n GroupNorm) Backward(dx, dScale, dShift, dOut, x, scale []float32) {
	mean, precision := n.statistics(x)
	sums, products := channelSums(dOut, x, n.Channels)
	for c := range sums {
		products[c] = (products[c] - mean[c]*sums[c]) * precision[c]
		dScale[c], dShift[c] = float32(products[c]), float32(sums[c])
		sums[c], products[c] = sums[c]*float64(scale[c]), products[c]*float64(scale[c])
	}
	if dx == nil {
		return
	}
	n.pool(sums, len(x)/n.Channels)
	n.pool(products, len(x)/n.Channels)
	terms := make([]struct{ centre, byOut, byX, constant float32 }, n.Channels)
	for c, p := range precision {
		t := &terms[c]
		t.centre, t.byOut, t.byX, t.constant = float32(mean[c]), float32(p)*scale[c], float32(p*p*products[c]), float32(p*sums[c])
	}
	eachPixel(len(x), n.Channels, func(start int) {
		dx, dOut := dx[start:][:n.Channels], dOut[start:][:n.Channels]
		for c, v := range x[start:][:n.Channels] {
			t := &terms[c]
			dx[c] = t.byOut*dOut[c] - t.byX*(v-t.centre) - t.constant
		}
	})
}
