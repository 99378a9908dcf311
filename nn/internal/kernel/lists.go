package kernel

// The kernels of this file work on rows of pixels, with a row for each entry of the pixels' lists. A row may have any length.

// ArgMax writes the greatest number of each column of x, and the first row that has it. The rows are r.A apart.
func ArgMax(r Rows, greatest, place, x []float32) {
	_, _, _ = greatest[r.Length-1], place[r.Length-1], x[(r.Count-1)*r.A+r.Length-1]
	whole := inVectors(r.Length, func(s *set, from, vectors int) {
		s.argMax(&greatest[from], &place[from], &x[from], r.A*floatBytes, r.Count, vectors)
	})
	for j := whole; j < r.Length; j++ {
		best := 0
		for i := range r.Count {
			if x[i*r.A+j] > x[best*r.A+j] {
				best = i
			}
		}
		greatest[j], place[j] = x[best*r.A+j], float32(best)
	}
}

// Lookup adds to each of r.Count rows of dst the values whose labels lie near that row of wanted:
//
//	dst[i*r.Dst+j] += weight · Σ values[k*r.A+j] · max(0, 1 - |labels[k*r.A+j] - wanted[i*r.Dst+j]|)    for k < entries
func Lookup(r Rows, entries int, dst, wanted, values, labels []float32, weight float32) {
	lastDst, lastSrc := (r.Count-1)*r.Dst+r.Length-1, (entries-1)*r.A+r.Length-1
	_, _, _, _ = dst[lastDst], wanted[lastDst], values[lastSrc], labels[lastSrc]
	whole := inVectors(r.Length, func(s *set, from, vectors int) {
		s.lookup(&dst[from], &wanted[from], &values[from], &labels[from], r.Dst*floatBytes, r.A*floatBytes, r.Count, entries, vectors, weight)
	})
	for j := whole; j < r.Length; j++ {
		for i := range r.Count {
			var sum float32
			for k := range entries {
				if apart := labels[k*r.A+j] - wanted[i*r.Dst+j]; apart*apart < 1 {
					sum += values[k*r.A+j] * (1 - max(apart, -apart))
				}
			}
			dst[i*r.Dst+j] += weight * sum
		}
	}
}

// Dots writes the dot product of each left pixel with the right one that starts at its offset. The offsets are in bytes, and are trusted.
func Dots(dst, left, right []float32, offsets []int, channels int) {
	if wholeVectors(channels) == channels {
		_, _ = dst[len(offsets)-1], left[len(offsets)*channels-1]
		active.dots(&dst[0], &left[0], &right[0], &offsets[0], len(offsets), active.vectors(channels))
		return
	}
	for x, offset := range offsets {
		dst[x] = Dot(left[x*channels:][:channels], right[offset/floatBytes:])
	}
}

// DotsBackward adds the gradient of [Dots] to those of the features.
func DotsBackward(dLeft, dRight, dDst, left, right []float32, offsets []int, channels int) {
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
