package disparity

import (
	"encoding/json"
	"fmt"
	"math"
)

// A Figure is a rate in percent, or an error in pixels. Where there was nothing to measure it is NaN, which
// prints as "n/a" and is null in JSON.
type Figure float64

// Percent returns part as a percentage of whole.
func Percent(part, whole int64) Figure { return Figure(100 * float64(part) / float64(whole)) }

// Valid reports whether there was anything to measure.
func (f Figure) Valid() bool { return !math.IsNaN(float64(f)) }

// String returns the figure with two decimals, or "n/a".
func (f Figure) String() string {
	if !f.Valid() {
		return "n/a"
	}
	return fmt.Sprintf("%.2f", float64(f))
}

// MarshalJSON writes a number, or null.
func (f Figure) MarshalJSON() ([]byte, error) {
	if !f.Valid() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(f))
}

// A Score counts errors at the pixels that have truth. The zero value has seen none.
type Score struct {
	Pixels int64 // that have truth

	estimated int64    // of them, those that had an estimate before filling
	bad       [5]int64 // errors above 1, 2, ... 5 px
	outliers  int64
	errorSum  float64
}

// Compare scores an estimate as KITTI's development kit does, with its holes filled first.
func Compare(estimate, truth *Map) (Score, error) {
	var s Score
	if err := sameSize(estimate, truth); err != nil {
		return s, err
	}
	filled := estimate.Filled()
	for i, want := range truth.Pix {
		if !Known(want) {
			continue
		}
		miss := distance(filled.Pix[i], want)
		s.Pixels++
		s.estimated += count(Known(estimate.Pix[i]))
		s.outliers += count(miss > max(3, math.Abs(float64(want))/20))
		s.errorSum += miss
		for k := range s.bad {
			s.bad[k] += count(miss > float64(k+1))
		}
	}
	return s, nil
}

// Add pools another score into s, so that every pixel weighs the same.
func (s *Score) Add(other Score) {
	s.Pixels += other.Pixels
	s.estimated += other.estimated
	s.outliers += other.outliers
	s.errorSum += other.errorSum
	for k, n := range other.bad {
		s.bad[k] += n
	}
}

// Bad returns the percentage of errors above a threshold of 1 to 5 pixels. Bad(3) is bad3.
func (s Score) Bad(threshold int) Figure { return Percent(s.bad[threshold-1], s.Pixels) }

// D1 returns the percentage of errors that are above both 3 pixels and 5% of the truth.
func (s Score) D1() Figure { return Percent(s.outliers, s.Pixels) }

// MeanError returns the mean absolute error in pixels, also called the end-point error.
func (s Score) MeanError() Figure { return Figure(s.errorSum / float64(s.Pixels)) }

// Density returns the percentage of the scored pixels that had an estimate before holes were filled.
func (s Score) Density() Figure { return Percent(s.estimated, s.Pixels) }

// distance returns the absolute error. As in the development kit, a hole that could not be filled counts as -1.
func distance(estimate, truth float32) float64 {
	if !Known(estimate) {
		estimate = -1
	}
	return math.Abs(float64(estimate) - float64(truth))
}

func sameSize(estimate, truth *Map) error {
	if estimate.Width != truth.Width || estimate.Height != truth.Height {
		return fmt.Errorf("the estimate is %dx%d and the truth %dx%d; they must have one size",
			estimate.Width, estimate.Height, truth.Width, truth.Height)
	}
	return nil
}

func count(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
