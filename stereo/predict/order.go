package predict

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo"
)

// This file tells the order of two views that converge. To the left of a near object, the left image has a strip of background that
// the right one lacks. So the strip's right end is an outline, and its left end is none. Swapped views have that the other way round.

// checkOrder refuses a pair whose outlines are clearly right only once its views are exchanged.
func checkOrder(ctx context.Context, predictor *stereo.Predictor, pair *dataset.Pair, found *disparity.Map) error {
	const clearly, odds = 3, 2 // standard deviations; votes for each one against
	own := countOutlines(pair, found)
	if own.right > own.left {
		return nil
	}
	exchanged := &dataset.Pair{Left: pair.Right, Right: pair.Left, EightBits: pair.EightBits}
	p, err := predictor.PredictWidening(ctx, exchanged)
	if err != nil {
		return err
	}
	if v := countOutlines(exchanged, p.Disparity); v.right <= odds*v.left || v.right-v.left < clearly*math.Sqrt(v.right+v.left) {
		return nil
	}
	return fmt.Errorf("%s: far things would hide near ones, so the views look swapped; exchange them, or name a frame .jps if its right view comes first "+
		"(a negative `min_disparity` takes them in this order)", pair.Name)
}

// outlines counts the strips by the end that has far more contrast.
type outlines struct{ left, right float64 }

func countOutlines(pair *dataset.Pair, m *disparity.Map) (count outlines) {
	const rows, reach, faint = 3, 4, 0.1
	const leastStep, narrowest = 2, 4 // disparities: from a pixel to the next, and over the whole reach
	readLeft, readRight := pair.Rows()
	for y := 0; y+rows <= m.Height; y += rows {
		left, right := newBand(readLeft, pair, y, rows), newBand(readRight, pair, y, rows)
		row := m.Pix[(y+rows/2)*m.Width:][:m.Width]
		for x := reach + 1; x+reach < m.Width; x++ {
			far, near := math.Round(float64(row[x-reach-1])), math.Round(float64(row[x+reach]))
			if !(row[x]-row[x-1] > leastStep && near-far >= narrowest) {
				continue
			}
			if meeting, found := left.meeting(right, x, int(far), int(near)); found {
				switch first, last := left.contrast(meeting+int(far)), left.contrast(meeting+int(near)); {
				case first > 2*last+faint:
					count.left++
				case last > 2*first+faint:
					count.right++
				}
			}
			x += reach
		}
	}
	return count
}

// A band holds, for each column, the normalised values of a few rows.
type band [][]float32

func newBand(read func([]float32, int), pair *dataset.Pair, top, rows int) band {
	b, row := make(band, pair.Left.Width), make([]float32, pair.Left.Width*pair.Channels())
	for y := range rows {
		read(row, top+y)
		for x, pixel := range slices.Collect(slices.Chunk(row, pair.Channels())) {
			b[x] = append(b[x], pixel...)
		}
	}
	return b
}

func unlike(a, b []float32) (mean float64) {
	for i := range a {
		mean += math.Abs(float64(a[i]-b[i])) / float64(len(a))
	}
	return mean
}

// contrast is that across the left side of a column.
func (b band) contrast(x int) float64 { return (unlike(b[x-2], b[x]) + unlike(b[x-1], b[x+1])) / 2 }

// meeting returns the right band's column from which the near disparity fits, and before which the far one does. They change at about x.
func (b band) meeting(right band, x, far, near int) (column int, found bool) {
	const margin = 6
	first, end := x-near-margin, x-far+margin
	if first+min(far, 0) < 0 || end+max(near, 0) >= len(b) {
		return 0, false
	}
	var sum, least float64
	for u := first; u < end; u++ {
		if sum += unlike(right[u], b[u+far]) - unlike(right[u], b[u+near]); sum < least {
			column, least = u+1, sum
		}
	}
	return column, least < 0 && column > first+2 && column < end-2
}
