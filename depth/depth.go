// Package depth turns disparities into distances and point clouds.
package depth

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/liftcrf/liftcrf/camera"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
)

// A Calibration describes a rectified pair of cameras. That of a pair's rig converts to it.
type Calibration camera.Calibration

// Map returns each pixel's distance along the optical axis, in metres: Focal · Baseline / (disparity + Offset).
// A pixel at infinity or beyond is unknown.
func (c Calibration) Map(disparities *disparity.Map) *disparity.Map {
	depths := disparity.New(disparities.Width, disparities.Height)
	for i, d := range disparities.Pix {
		if shift := float64(d) + c.Offset; shift > 0 {
			depths.Pix[i] = float32(c.Focal * c.Baseline / shift)
		}
	}
	return depths
}

// Points returns x, y and z for each pixel, in metres, or NaN. From the left camera, x points right, y down and z ahead.
func (c Calibration) Points(disparities *disparity.Map) []float32 {
	points := make([]float32, 0, 3*len(disparities.Pix))
	for i, z := range c.Map(disparities).Pix {
		x, y := float64(i%disparities.Width)-c.CentreX, float64(i/disparities.Width)-c.CentreY
		points = append(points, z*float32(x/c.Focal), z*float32(y/cmp.Or(c.FocalY, c.Focal)), z)
	}
	return points
}

const plyHeader = `ply
format binary_little_endian 1.0
comment ` + fileio.Signature + `
element vertex %d
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
end_header
`

// EncodePLY writes those of [Calibration.Points] that are known, in the left image's colour.
func (c Calibration) EncodePLY(w io.Writer, disparities *disparity.Map, left *dataset.Image) error {
	if left.Width != disparities.Width || left.Height != disparities.Height {
		return fmt.Errorf("the image is %dx%d and the disparities %dx%d; they must have one size", left.Width, left.Height, disparities.Width, disparities.Height)
	}
	depths, points := c.Map(disparities), c.Points(disparities)
	_, _, known := depths.Range()
	file := fmt.Appendf(nil, plyHeader, known)
	for i, z := range depths.Pix {
		if !disparity.Known(z) {
			continue
		}
		for _, coordinate := range points[3*i:][:3] {
			file = binary.LittleEndian.AppendUint32(file, math.Float32bits(coordinate))
		}
		for c := range dataset.Channels {
			file = append(file, left.Pix[i*left.Channels+c%left.Channels])
		}
	}
	_, err := w.Write(file)
	return err
}
