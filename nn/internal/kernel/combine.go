package kernel

// An Operation combines two numbers a and b into dst.
type Operation int

// The operations.
const (
	Plus        Operation = iota // dst = a + b
	Times                        // dst = a·b
	AddTimes                     // dst += a·b
	Minus                        // dst = a - b
	Greater                      // dst = max(a, b)
	First                        // dst = a
	PlusShorts                   // Plus on the shorts of words; it saturates
	MinusShorts                  // likewise
	operations
)

// Rows describes so many rows of equal length in three arrays. Row i starts at i*Dst, i*A and i*B, so a step of 0 repeats a row.
type Rows struct{ Count, Length, Dst, A, B int }

// Combine applies an operation to each number of the rows, which may have any length.
func Combine(o Operation, r Rows, dst, a, b []float32) {
	if r.Count < 1 || r.Length < 1 {
		return
	}
	last := r.Count - 1
	_, _, _ = dst[last*r.Dst+r.Length-1], a[last*r.A+r.Length-1], b[last*r.B+r.Length-1]
	whole := inVectors(r.Length, func(s *set, from, vectors int) {
		s.combine[o](&dst[from], &a[from], &b[from], r.Dst*floatBytes, r.A*floatBytes, r.B*floatBytes, r.Count, vectors)
	})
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
		case Minus:
			dst[j] = a[j] - b[j]
		case Greater:
			dst[j] = max(a[j], b[j])
		case First:
			dst[j] = a[j]
		case PlusShorts:
			dst[j] = plusShorts(a[j], 1, b[j])
		case MinusShorts:
			dst[j] = plusShorts(a[j], -1, b[j])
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

// inVectors covers as many of n numbers as it can with the active set's vectors, and then with narrower ones.
// It returns how many that is. The rest are left to the Go twin.
func inVectors(n int, do func(s *set, from, vectors int)) (whole int) {
	for s := active; s != nil; s = s.narrower {
		if vectors := s.vectors(n - whole); vectors > 0 {
			do(s, whole, vectors)
			whole += vectors * s.lanes
		}
	}
	return whole
}

// wholeVectors returns how many of n numbers the assembly takes. The rest are left to the Go twin.
func wholeVectors(n int) int {
	if active == nil {
		return 0
	}
	return n &^ (active.lanes - 1)
}
