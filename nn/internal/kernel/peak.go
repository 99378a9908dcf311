package kernel

import (
	"time"

	"github.com/liftcrf/liftcrf/internal/parallel"
)

// Peak returns the most float32 operations a second that Multiply reaches on all threads,
// with its operands in the first-level cache. It takes a few tenths of a second.
func Peak() (flops float64) {
	const trials, length = 10, 20 * time.Millisecond
	p := Product{Rows: 24, Columns: 64, Depth: 64, ARow: 64, AColumn: 1, BRow: 64, CRow: 64}
	products := make([]int, parallel.Workers())
	for range trials {
		start := time.Now()
		parallel.For(len(products), func(_, i int) {
			c, a, b, count := make([]float32, p.Rows*p.Columns), make([]float32, p.Rows*p.Depth), make([]float32, p.Depth*p.Columns), 0
			for time.Since(start) < length {
				for range 16 {
					Multiply(&p, c, a, b)
					count++
				}
			}
			products[i] = count
		})
		var sum float64
		for _, count := range products {
			sum += float64(2 * count * p.Rows * p.Columns * p.Depth)
		}
		flops = max(flops, sum/time.Since(start).Seconds())
	}
	return flops
}
