package grid

import (
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// Ceil divides, and rounds up.
func Ceil(n, divisor int) int { return (n + divisor - 1) / divisor }

// cells returns a crop as its CRF sees it, with a pixel for each cell. The colours are the cell's mean, and are there only
// if the edge network needs them. The truth is the median of the cell's, in labels.
func (m model) cells(crop *dataset.Crop) *dataset.Crop {
	stride := m.stride
	if stride == 1 {
		return crop
	}
	cells := &dataset.Crop{Width: Ceil(crop.Width, stride), Height: Ceil(crop.Height, stride), Grey: Shrunk(crop.Grey, crop.Width, 1, stride)}
	if m.Edges != nil {
		cells.Left = Shrunk(crop.Left, crop.Width, dataset.Channels, stride)
	}
	if crop.Truth == nil {
		return cells
	}
	cells.Truth = disparity.New(cells.Width, cells.Height)
	var known []float32
	for i := range cells.Truth.Pix {
		if known = truthIn(known[:0], crop.Truth, i%cells.Width, i/cells.Width, stride); len(known) > 0 {
			slices.Sort(known)
			cells.Truth.Pix[i] = known[len(known)/2]
		}
	}
	return cells
}

// truthIn appends the known disparities of a cell, in labels.
func truthIn(known []float32, truth *disparity.Map, x, y, stride int) []float32 {
	for v := y * stride; v < min((y+1)*stride, truth.Height); v++ {
		for _, d := range truth.Pix[v*truth.Width:][x*stride : min((x+1)*stride, truth.Width)] {
			if disparity.Known(d) {
				known = append(known, d/float32(stride))
			}
		}
	}
	return known
}

// Shrunk returns the mean of each cell of an image. The last row and column repeat where a cell lacks pixels.
func Shrunk(pix []float32, width, channels, stride int) []float32 {
	height, across := len(pix)/width/channels, Ceil(width, stride)
	means, share := make([]float32, across*Ceil(height, stride)*channels), 1/float32(stride*stride)
	parallel.For(Ceil(height, stride), func(_, y int) {
		row := means[y*across*channels:][:across*channels]
		for k := range stride * stride {
			source := pix[min(y*stride+k/stride, height-1)*width*channels:]
			for c := range channels {
				for x := range across {
					row[x*channels+c] += share * source[min(x*stride+k%stride, width-1)*channels+c]
				}
			}
		}
	})
	return means
}
