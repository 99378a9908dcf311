package probes

import (
	"math"

	"github.com/liftcrf/liftcrf/internal/raster"
)

const probeWidth, probeHeight = 9, 7 // the ground's disparity changes from row to row

// A band is the grey rows of an image that one row of probes covers.
type band struct {
	width   int
	grey    []float32
	lengths []float32 // of the patch that starts at each column, less its mean
}

func newBand(m *raster.Image, y int) band {
	b, rgb := band{width: m.Width}, make([]uint16, probeHeight*m.Width*raster.Colours)
	m.RGB(rgb, (y-probeHeight/2)*m.Width)
	b.grey = make([]float32, probeHeight*m.Width)
	raster.Luma(b.grey, rgb)
	sums, squares := make([]float64, b.width+1), make([]float64, b.width+1) // of the columns before each
	for x := range b.width {
		sums[x+1], squares[x+1] = sums[x], squares[x]
		for i := x; i < len(b.grey); i += b.width {
			sums[x+1] += float64(b.grey[i])
			squares[x+1] += float64(b.grey[i]) * float64(b.grey[i])
		}
	}
	for x := 0; x+probeWidth <= b.width; x++ {
		const plain = 1e-5 // under one step of 16 bits, and over the error of rounding
		sum := sums[x+probeWidth] - sums[x]
		spread := squares[x+probeWidth] - squares[x] - sum*sum/(probeWidth*probeHeight)
		b.lengths = append(b.lengths, float32(math.Sqrt(max(spread, 0)))+plain)
	}
	return b
}

// patch returns the one that starts at column x, less its mean.
func (b band) patch(x int) (patch [probeHeight][probeWidth]float32) {
	var sum float32
	for y := range patch {
		patch[y] = [probeWidth]float32(b.grey[y*b.width+x:])
		for _, v := range patch[y] {
			sum += v
		}
	}
	for y := range patch {
		for k := range patch[y] {
			patch[y][k] -= sum / (probeWidth * probeHeight)
		}
	}
	return patch
}

// find returns where another band's patch correlates best with this band. That is sure if the correlation is high, and no other place comes close.
func (b band) find(other band, x int) (peak int, sure bool) {
	const high, clearly, slack, peakRadius = 0.8, 2, 0.01, 2
	scores := make([]float32, len(b.lengths))
	for y, row := range other.patch(x) {
		addProducts(scores, b.grey[y*b.width:], row)
	}
	for at := range scores {
		scores[at] /= other.lengths[x] * b.lengths[at]
		if scores[at] > scores[peak] {
			peak = at
		}
	}
	for at, score := range scores {
		if max(at-peak, peak-at) > peakRadius && 1-score <= clearly*(1-scores[peak])+slack {
			return 0, false
		}
	}
	return peak, scores[peak] > high
}

// addProducts adds to each score the dot product of a patch's row with the values from that column on.
func addProducts(scores, grey []float32, row [probeWidth]float32) {
	a, b, c, d, e, f, g, h, i := row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8] // so that they stay in registers
	for at := range scores {
		v := grey[at : at+probeWidth : at+probeWidth]
		scores[at] += a*v[0] + b*v[1] + c*v[2] + (d*v[3] + e*v[4] + f*v[5]) + (g*v[6] + h*v[7] + i*v[8])
	}
}

// sureMatch returns the disparity of the left patch that starts at column x, if the search back leads to it too.
// What stands still may be a caption, a mask or the sensor's own pattern, and is never sure.
func sureMatch(left, right band, x int) (d int, sure bool) {
	there, sure := right.find(left, x)
	if !sure || there == x {
		return 0, false
	}
	back, sure := left.find(right, there)
	return x - there, sure && max(back-x, x-back) <= 1
}
