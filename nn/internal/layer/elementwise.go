package layer

import (
	"slices"

	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// piece is how many numbers a thread takes at a time, where each costs little.
const piece = 1 << 13

var noBias [piece]float32

// Copy is the built-in copy, on all threads.
func Copy(dst, src []float32) {
	parallel.Tiles(len(src), piece, func(from, to int) { copy(dst[from:to], src[from:to]) })
}

// Add sets dst = a + b, on all threads. In this function and those below, dst may be the first operand.
func Add(dst, a, b []float32) {
	parallel.Tiles(len(a), piece, func(from, to int) { kernel.Linear.Apply(dst[from:], a[from:to], b[from:]) })
}

// Multiply is [kernel.Multiply], on all threads.
func Multiply(p kernel.Product, c, a, b []float32) {
	const rows, columns = 48, 256 // of a thread's part; they hold whole tiles of the kernel
	across := ceil(p.Columns, columns)
	parallel.Spread(ceil(p.Rows, rows)*across, func(_, k int) {
		part, i, j := p, k/across*rows, k%across*columns
		part.Rows, part.Columns = min(rows, p.Rows-i), min(columns, p.Columns-j)
		kernel.Multiply(&part, c[i*p.CRow+j:], a[i*p.ARow:], b[j:])
	})
}

// Combine applies an operation to a and b. b lacks a's axis, so it is repeated along that.
func (axis Axis) Combine(o kernel.Operation, dst, a, b []float32) {
	axis.eachRepeat(len(a), func(rows kernel.Rows, whole, short int) { kernel.Combine(o, rows, dst[whole:], a[whole:], b[short:]) })
}

// Repeat fills dst's axis with copies of x, which lacks it.
func (axis Axis) Repeat(dst, x []float32) {
	axis.eachRepeat(len(dst), func(rows kernel.Rows, whole, short int) {
		rows.A, rows.B = 0, 0
		kernel.Combine(kernel.First, rows, dst[whole:], x[short:], x[short:])
	})
}

// Sum sets dst to the sum of x along the axis.
func (axis Axis) Sum(dst, x []float32) { axis.reduce(kernel.Plus, dst, x) }

// NegatedSum sets dst to minus that.
func (axis Axis) NegatedSum(dst, x []float32) { axis.reduce(kernel.Minus, dst, x) }

func (axis Axis) reduce(o kernel.Operation, dst, x []float32) {
	axis.eachRepeat(len(x), func(rows kernel.Rows, whole, short int) {
		clear(dst[short:][:rows.Length])
		kernel.Combine(o, kernel.Rows{Count: rows.Count, Length: rows.Length, B: rows.A}, dst[short:], dst[short:], x[whole:])
	})
}

// SumProducts sets dst to the sum of a·b along the axis.
func (axis Axis) SumProducts(dst, a, b []float32) {
	axis.eachRepeat(len(a), func(rows kernel.Rows, whole, short int) {
		clear(dst[short:][:rows.Length])
		rows.Dst, rows.B = 0, rows.A
		kernel.Combine(kernel.AddTimes, rows, dst[short:], a[whole:], b[whole:])
	})
}

// eachRepeat calls do for pieces of an array, with where they start in that and in one that lacks the axis.
func (axis Axis) eachRepeat(numbers int, do func(rows kernel.Rows, whole, short int)) {
	if axis.Size == 1 {
		do(kernel.Rows{Count: 1, Length: numbers}, 0, 0)
		return
	}
	for whole, short := 0, 0; whole < numbers; whole, short = whole+axis.Size*axis.Inner, short+axis.Inner {
		do(kernel.Rows{Count: axis.Size, Length: axis.Inner, Dst: axis.Inner, A: axis.Inner}, whole, short)
	}
}

// AddRepeated sets dst to x plus a smaller map, each of whose pixels is repeated by a factor along each axis.
func AddRepeated(dst, x, small Map, factor int) {
	c := x.Channels
	parallel.Tiles(x.Depth*x.Height, ceil(piece, x.Width*c), func(from, to int) {
		for row := from; row < to; row++ {
			source := small.row(row/x.Height/factor*small.Height + row%x.Height/factor)
			kernel.Prefetch(x.row(row)) // each pass below skips pixels, which the processor foresees badly
			for first := range min(factor, x.Width) {
				rows := kernel.Rows{Count: ceil(x.Width-first, factor), Length: c, Dst: factor * c, A: factor * c, B: c}
				kernel.Combine(kernel.Plus, rows, dst.row(row)[first*c:], x.row(row)[first*c:], source)
			}
		}
	})
}

// SumRepeated takes the gradient of AddRepeated back to the smaller map.
func SumRepeated(dSmall, dOut Map, factor int) {
	c := dOut.Channels
	parallel.Tiles(dSmall.Depth*dSmall.Height, ceil(piece, dOut.Width*c*factor), func(from, to int) {
		for row := from; row < to; row++ {
			sum, top, front := dSmall.row(row), row%dSmall.Height*factor, row/dSmall.Height*factor
			clear(sum)
			for z := front; z < min(front+factor, dOut.Depth); z++ {
				for y := top; y < min(top+factor, dOut.Height); y++ {
					for first := range min(factor, dOut.Width) {
						rows := kernel.Rows{Count: ceil(dOut.Width-first, factor), Length: c, Dst: c, A: c, B: factor * c}
						kernel.Combine(kernel.Plus, rows, sum, sum, dOut.row(z*dOut.Height + y)[first*c:])
					}
				}
			}
		}
	})
}

// Activate sets dst = f(x).
func Activate(f kernel.Finish, dst, x []float32) {
	for from := 0; from < len(x); from += piece {
		f.Apply(dst[from:], x[from:min(from+piece, len(x))], noBias[:])
	}
}

// Slope takes the gradient of y = f(x) back to x.
func Slope(f kernel.Finish, dst, y, dy []float32) {
	copy(dst, y)
	f.Slope().Apply(dst, dy, nil)
}

// eachPixel calls do with the start of each of the pixels, which have so many channels, on all threads.
func eachPixel(numbers, channels int, do func(start int)) {
	parallel.Tiles(numbers, ceil(piece, channels)*channels, func(from, to int) {
		for start := from; start < to; start += channels {
			do(start)
		}
	})
}

// SoftmaxBackward takes the gradient of the probabilities p back to their scores: dst = p·(dp - Σ p·dp).
func SoftmaxBackward(dst, p, dp []float32, channels int) {
	eachPixel(len(p), channels, func(start int) {
		dst, p, dp := dst[start:][:channels], p[start:][:channels], dp[start:][:channels]
		mean := kernel.Dot(p, dp)
		for c, v := range p {
			dst[c] = v * (dp[c] - mean)
		}
	})
}

// Finite reports whether x is free of NaN and infinities, which alone give NaN when multiplied by zero.
func Finite(x []float32) bool {
	var sums [256]float32
	for part := range slices.Chunk(x, len(sums)) {
		kernel.AddScaled(sums[:len(part)], 0, part)
	}
	return sums == [len(sums)]float32{}
}
