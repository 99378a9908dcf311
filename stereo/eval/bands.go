package eval

import (
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/disparity"
)

// The edges between bands of distance, in metres and in pixels of disparity.
var (
	depthEdges     = []float64{0.5, 1, 2, 3, 5, 10, 20, 30, 50, 100}
	disparityEdges = []float64{4, 8, 16, 32, 64, 128, 256}
)

// bands pool the errors by the true distance.
type bands struct {
	edges  []float64
	counts []bandCount
}

type bandCount struct {
	labelled, kept, wrong int64

	sum    float64 // of the finite errors
	finite int64
	errors map[int]int64 // a histogram, by [binOf]
}

// binsPerE makes each bin of a histogram of errors 1% wide.
const binsPerE = 100

// binOf keeps to the errors from a micrometre to a thousand kilometres.
func binOf(miss float64) int { return int(math.Round(binsPerE * math.Log(min(max(miss, 1e-6), 1e6)))) }

func newBands(edges []float64) bands {
	b := bands{edges, make([]bandCount, len(edges)+1)}
	for k := range b.counts {
		b.counts[k].errors = map[int]int64{}
	}
	return b
}

// add takes the estimate and the truth in the bands' unit. An unknown estimate is infinitely wrong.
func (b bands) add(s scored, estimate, truth *disparity.Map) {
	for i, want := range truth.Pix {
		if !disparity.Known(want) {
			continue
		}
		k, onEdge := slices.BinarySearch(b.edges, float64(want))
		if onEdge {
			k++
		}
		c := &b.counts[k]
		c.labelled++
		if s.keeps(i) {
			c.add(math.Abs(float64(estimate.Pix[i]-want)), s.wrong(i))
		}
	}
}

func (c *bandCount) add(miss float64, wrong bool) {
	c.kept++
	if wrong {
		c.wrong++
	}
	if math.IsNaN(miss) {
		return
	}
	c.sum += miss
	c.finite++
	c.errors[binOf(miss)]++
}

// quantile returns the error that a share of the kept pixels does not exceed, or n/a if that is infinite.
func (c bandCount) quantile(share float64) disparity.Figure {
	var below int64
	for bin := binOf(0); bin <= binOf(math.Inf(1)) && c.kept > 0; bin++ {
		below += c.errors[bin]
		if float64(below) >= share*float64(c.kept) {
			return disparity.Figure(math.Exp(float64(bin) / binsPerE))
		}
	}
	return disparity.Figure(math.NaN())
}

// A band is the errors at true distances from From up to To, in the unit of those.
type band struct {
	From   float64          `json:"from"`
	To     float64          `json:"to,omitempty"` // 0 for the last
	Pixels int64            `json:"pixels"`
	Kept   disparity.Figure `json:"kept"`
	Bad3   disparity.Figure `json:"bad3"`
	Mean   disparity.Figure `json:"mean"` // without the estimates at infinity
	Median disparity.Figure `json:"median"`
	P95    disparity.Figure `json:"p95"`
}

// rows returns the bands that have truth.
func (b bands) rows() (rows []band) {
	edges := slices.Concat([]float64{0}, b.edges, []float64{0})
	for k, c := range b.counts {
		if c.labelled > 0 {
			rows = append(rows, band{
				From: edges[k], To: edges[k+1], Pixels: c.kept, Kept: disparity.Percent(c.kept, c.labelled), Bad3: disparity.Percent(c.wrong, c.kept),
				Mean: disparity.Figure(c.sum / float64(c.finite)), Median: c.quantile(0.5), P95: c.quantile(0.95),
			})
		}
	}
	return rows
}

// Span names the band.
func (b band) Span(unit string) string {
	switch {
	case b.From == 0:
		return fmt.Sprintf("under %g %s", b.To, unit)
	case b.To == 0:
		return fmt.Sprintf("from %g %s", b.From, unit)
	}
	return fmt.Sprintf("%g to %g %s", b.From, b.To, unit)
}

// A length is an error that is written to the millimetre.
type length disparity.Figure

func (l length) String() string {
	if math.IsNaN(float64(l)) {
		return disparity.Figure(l).String()
	}
	return fmt.Sprintf("%.3f", float64(l))
}
