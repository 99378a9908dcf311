package disparity

import (
	"fmt"
	"math"

	"github.com/liftcrf/liftcrf/internal/mapfile"
)

// An Encoding says what the values in a map's file mean. The zero value reads the files that [WriteFile] writes.
type Encoding struct {
	// Scale is the value in an image file that stands for one pixel. 0 is KITTI's format: 16 bits, and 256.
	Scale float64

	// FloatScale is the value in a PFM or NumPy file that stands for one pixel. 0 is 1, and -1 reads a negated map.
	FloatScale float64

	Holes Holes

	// Signed says that negative disparities are expected, so that they raise no doubt.
	Signed bool
}

// Holes lists the stored values that mark an unknown pixel, such as "0" or "-1,-999". NaN, infinity and an image
// file's 0 always do. "none" says that no other value does, and so ends the doubts about holes.
type Holes string

// Check returns an error for an encoding that no file can have.
func (e Encoding) Check() error {
	if !(e.Scale >= 0) || math.IsInf(e.Scale, 0) {
		return fmt.Errorf("the scale of the disparities is %g; give a positive number", e.Scale)
	}
	if math.IsNaN(e.FloatScale) || math.IsInf(e.FloatScale, 0) {
		return fmt.Errorf("the scale of the disparities is %g; give a finite number", e.FloatScale)
	}
	_, err := mapfile.ParseHoles(string(e.Holes))
	return err
}
