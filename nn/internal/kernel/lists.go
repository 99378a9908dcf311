package kernel

// The kernels of this file work on rows of pixels, with a row for each entry of the pixels' lists. A row may have any length.

// ArgMax writes the greatest number of each of the first columns of x, and the first of so many rows that has it.
func ArgMax(greatest []float32, places []int32, x []float32, rows, step int) {
	_, _ = places[len(greatest)-1], x[(rows-1)*step+len(greatest)-1]
	whole := inVectors(len(greatest), func(s *set, from, vectors int) {
		s.argMax(&greatest[from], &places[from], &x[from], step*floatBytes, rows, vectors)
	})
	for j := whole; j < len(greatest); j++ {
		best := 0
		for i := range rows {
			if x[i*step+j] > x[best*step+j] {
				best = i
			}
		}
		greatest[j], places[j] = x[best*step+j], int32(best)
	}
}

// LogSoftmax sets logs = x - log Σ exp x, with the sum over each column, and the probabilities too unless they are empty. logs may be x.
func LogSoftmax(logs, probabilities, x []float32, width int) {
	logs, both := logs[:len(x)], min(len(probabilities), 1)
	if both == 0 {
		probabilities = logs
	}
	probabilities = probabilities[:len(x)]
	whole := inVectors(width, func(s *set, from, vectors int) {
		s.logSoftmax[both](&logs[from], &probabilities[from], &x[from], width*floatBytes, len(x)/width, vectors)
	})
	for j := whole; j < width; j++ {
		peak, sum := x[j], float32(0)
		for i := j; i < len(x); i += width {
			peak = max(peak, x[i])
		}
		power := func(i int) float32 { return exp(max(x[i]-peak, expFloor), 1) }
		for i := j; i < len(x); i += width {
			sum += power(i)
		}
		for i, scale, total := j, 1/sum, log(sum); i < len(x); i += width {
			probabilities[i], logs[i] = power(i)*scale, x[i]-peak-total
		}
	}
}

// SumProducts sets dst to Σ a·b over each column.
func SumProducts(dst, a, b []float32) {
	b, width := b[:len(a)], len(dst)
	whole := inVectors(width, func(s *set, from, vectors int) {
		s.sumProducts(&dst[from], &a[from], &b[from], width*floatBytes, len(a)/width, vectors)
	})
	for j := whole; j < width; j++ {
		dst[j] = 0
		for i := j; i < len(a); i += width {
			dst[j] = fused(a[i], b[i], dst[j])
		}
	}
}

// Lookup gives each row of dst the values whose labels lie near that row of wanted:
//
//	dst[i*width+j] = Σ over k of values[k*width+j] · max(0, 1 - |labels[k*width+j] - wanted[i*width+j]|)
func Lookup(dst, wanted, values, labels []float32, width int) {
	wanted, labels = wanted[:len(dst)], labels[:len(values)]
	whole := inVectors(width, func(s *set, from, vectors int) {
		s.lookup(&dst[from], &wanted[from], &values[from], &labels[from], width*floatBytes, len(dst)/width, len(values)/width, vectors)
	})
	for j := whole; j < width; j++ {
		for i := j; i < len(dst); i += width {
			var sum float32
			for k := j; k < len(values); k += width {
				if share := 1 - max(labels[k]-wanted[i], wanted[i]-labels[k]); share > 0 {
					sum = fused(share, values[k], sum)
				}
			}
			dst[i] = sum
		}
	}
}

// Dots writes the dot product of each left pixel with the right one that starts at its offset, for each row of offsets.
// Those are in bytes, and are trusted.
func Dots(dst, left, right []float32, offsets []int32, channels int) {
	dst, width := dst[:len(offsets)], len(left)/channels
	if s := fitting(width); s != nil && inBlocks(channels) {
		size, blocks := blocksOf(channels)
		s.cover(width, func(x, vectors int) {
			s.dots[size](&dst[x], &left[x*channels], &right[0], &offsets[x], channels*floatBytes, blocks, width*floatBytes, len(dst)/width, vectors)
		})
		return
	}
	for i, offset := range offsets {
		dst[i] = Dot(left[i%width*channels:][:channels], right[offset/floatBytes:])
	}
}

// DotsBackward adds the gradient of one row of [Dots] to those of the features.
func DotsBackward(dLeft, dRight, dDst, left, right []float32, offsets []int32, channels int) {
	if wholeVectors(channels) == channels {
		_, _, _, _ = dDst[len(offsets)-1], left[len(offsets)*channels-1], dLeft[len(offsets)*channels-1], dRight[len(right)-1]
		active.dotsBackward(&dLeft[0], &dRight[0], &dDst[0], &left[0], &right[0], &offsets[0], len(offsets), active.vectors(channels))
		return
	}
	for x, offset := range offsets {
		addScaled(dLeft[x*channels:][:channels], dDst[x], right[offset/floatBytes:])
		addScaled(dRight[offset/floatBytes:][:channels], dDst[x], left[x*channels:])
	}
}
