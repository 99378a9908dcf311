// Package layer computes the network's layers and their gradients. It knows nothing of graphs.
//
// A layer whose rows are independent computes the rows that it is given, on its caller's thread. The others use all cores.
// Their work is cut into pieces that depend on the sizes alone, and their sums are added in order, so the number of
// threads changes no result.
package layer

import (
	"bytes"
	"unsafe"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// A Map is an image or a volume of features. An image has a Depth of 1.
type Map struct {
	Depth, Height, Width, Channels int
	Data                           []float32 // Data[((z*Height+y)*Width+x)*Channels+c]
}

// With returns a map of m's shape that holds data.
func (m Map) With(data []float32) Map {
	m.Data = data
	return m
}

// stride returns the distance between pixels in scratch memory, where their channels are padded to whole vectors.
func (m *Map) stride() int { return kernel.Pad(m.Channels) }

// row returns the ith row, counting through all depths.
func (m *Map) row(i int) []float32 { return m.Data[i*m.Width*m.Channels:][:m.Width*m.Channels] }

// A Gradient is where a layer writes the gradient of one of its inputs.
type Gradient struct {
	// Data may be the input's own memory. It is nil if the gradient is not wanted.
	Data []float32

	// Activation is what the input has been through. The layer takes the gradient back through that too,
	// which saves a pass over the memory.
	Activation kernel.Finish
}

// prepare returns the map to write to. The kernels' slopes expect the input's values there.
func (g Gradient) prepare(in Map) Map {
	if g.Data != nil && g.Activation != kernel.Linear && &g.Data[0] != &in.Data[0] {
		Copy(g.Data, in.Data)
	}
	return in.With(g.Data)
}

// zeros is buffer.Resize, and clears the slice.
func zeros(s []float32, n int) []float32 {
	s = buffer.Resize(s, n)
	clear(s)
	return s
}

// allZero compares x with itself one number along, which the runtime does a vector at a time.
func allZero(x []float32) bool {
	raw := unsafe.Slice((*byte)(unsafe.Pointer(&x[0])), 4*len(x))
	return x[0] == 0 && bytes.Equal(raw[4:], raw[:len(raw)-4])
}

func ceil(n, divisor int) int { return (n + divisor - 1) / divisor }

// one is a matrix of ones of any size, given strides of zero.
var one = []float32{1}

// addRows adds the rows of a matrix, which are as long as dst, to dst.
func addRows(dst, matrix []float32) {
	n := len(dst)
	whole := n &^ (kernel.Pad(1) - 1)
	if whole > 0 && len(matrix) > 0 {
		kernel.Multiply(&kernel.Product{Rows: 1, Columns: whole, Depth: len(matrix) / n, BRow: n, Add: true}, dst, one, matrix)
	}
	if whole < n && len(matrix) > 0 {
		kernel.Combine(kernel.Plus, kernel.Rows{Count: len(matrix) / n, Length: n - whole, B: n}, dst[whole:], dst[whole:], matrix[whole:])
	}
}
