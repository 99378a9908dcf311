package kernel

// An Operation combines two numbers a and b into dst.
type Operation int

// The operations.
const (
	Plus     Operation = iota // dst = a + b
	Times                     // dst = a·b
	AddTimes                  // dst += a·b
	operations
)

// Rows describes so many rows of equal length in three arrays. Row i starts at i*Dst, i*A and i*B, so a step of 0 repeats a row.
type Rows struct{ Count, Length, Dst, A, B int }

// Combine applies an operation to each number of the rows, which may have any length.
func Combine(o Operation, r Rows, dst, a, b []float32) {
	whole := wholeVectors(r.Length)
	if whole > 0 && r.Count > 0 {
		last := r.Count - 1
		_, _, _ = dst[last*r.Dst+whole-1], a[last*r.A+whole-1], b[last*r.B+whole-1]
		active.combine[o](&dst[0], &a[0], &b[0], r.Dst*floatBytes, r.A*floatBytes, r.B*floatBytes, r.Count, active.vectors(whole))
	}
	for i := 0; i < r.Count && whole < r.Length; i++ {
		o.applyGo(dst[i*r.Dst+whole:][:r.Length-whole], a[i*r.A+whole:], b[i*r.B+whole:])
	}
}

func (o Operation) applyGo(dst, a, b []float32) {
	for j := range dst {
		switch o {
		case Plus:
			dst[j] = a[j] + b[j]
		case Times:
			dst[j] = a[j] * b[j]
		case AddTimes:
			dst[j] += a[j] * b[j]
		}
	}
}

// AddScaled adds factor·src to dst, which may have any length.
func AddScaled(dst []float32, factor float32, src []float32) {
	whole := wholeVectors(len(dst))
	if whole > 0 {
		_ = src[whole-1]
		active.addScaled(&dst[0], &src[0], active.vectors(whole), factor)
	}
	if whole < len(dst) {
		addScaled(dst[whole:], factor, src[whole:])
	}
}

// AddNear adds others[i] to sums[i], and 1 to counts[i], where others[i] is less than a gap from own[i]. own may have any length.
func AddNear(sums, counts, own, others []float32, gap float32) {
	whole := wholeVectors(len(own))
	if whole > 0 {
		_, _, _ = sums[whole-1], counts[whole-1], others[whole-1]
		active.addNear(&sums[0], &counts[0], &own[0], &others[0], active.vectors(whole), gap*gap)
	}
	addNearGo(sums[whole:], counts[whole:], own[whole:], others[whole:], gap)
}

func addNearGo(sums, counts, own, others []float32, gap float32) {
	for i, v := range others[:len(own)] {
		if (v-own[i])*(v-own[i]) < gap*gap {
			sums[i] += v
			counts[i]++
		}
	}
}

// wholeVectors returns how many of n numbers the assembly takes. The rest are left to the Go twin.
func wholeVectors(n int) int {
	if active == nil {
		return 0
	}
	return n &^ (active.lanes - 1)
}
