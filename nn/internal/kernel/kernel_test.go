package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/internal/isa"
	"github.com/liftcrf/liftcrf/nn/internal/kernel/winograd"
)

// eachSet runs a test with each set of assembly that this processor has.
func eachSet(t *testing.T, test func(t *testing.T, random *rand.Rand)) {
	defer func(s *set) { active = s }(active)
	for _, name := range isa.Supported()[1:] {
		active = sets[name]
		t.Run(string(name), func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

func normal(random *rand.Rand, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(random.NormFloat64())
	}
	return x
}

// agree compares whole buffers, so it also finds a write beyond the result.
func agree(t *testing.T, got, want []float32, tolerance float64, what ...any) {
	t.Helper()
	for i := range want {
		g, w := float64(got[i]), float64(want[i])
		if math.IsNaN(g) != math.IsNaN(w) || math.Abs(g-w) > tolerance*(1+math.Abs(w)) {
			t.Fatalf("%+v: element %d is %g, but the twin gives %g", what, i, g, w)
		}
	}
}

func TestMultiplyMatchesItsTwin(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for trial := range 1000 {
			p := Product{Rows: 1 + trial%31, Columns: Pad(1) * (1 + trial%9), Depth: 1 + random.IntN(13), Add: random.IntN(2) == 0}
			p.ARow, p.AColumn, p.BRow, p.CRow = random.IntN(20), random.IntN(20), random.IntN(200), p.Columns+random.IntN(5)
			a, b, got := normal(random, 20*(p.Rows+p.Depth)), normal(random, 200*p.Depth+p.Columns), normal(random, (p.Rows+1)*p.CRow)
			want := slices.Clone(got)
			Multiply(&p, got, a, b)
			multiplyGo(&p, want, a, b)
			agree(t, got, want, 1e-5, p)
		}
	})
}

func TestTransformMatchesItsTwin(t *testing.T) {
	const room = 400 // for each element of the lines
	over := func(data []float32, step int) *Lines {
		l := Lines{Step: step}
		for i := range l.Starts {
			l.Starts[i] = data[i*room+i:]
		}
		return &l
	}
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for trial := range 3 * int(winograd.Methods) * int(winograd.Filter) * int(finishes) {
			m, r, f := winograd.Method(trial/18)%winograd.Methods, winograd.Role(trial/6%3), Finish(trial%6)
			if r != winograd.Output {
				f = Copy
			}
			lines, n := 1+random.IntN(5), Pad(1+random.IntN(60))
			src, bias, got := normal(random, winograd.MaxPoints*room), normal(random, n), normal(random, winograd.MaxPoints*room)
			bias[0], bias[1], bias[2] = 100, -100, float32(math.NaN())
			want, from, step := slices.Clone(got), over(src, random.IntN(70)), n+random.IntN(7)
			Transform(m, r, f, over(got, step), from, bias, lines, n)
			transformGo(m.Matrix(r), f, over(want, step), from, bias, lines, n)
			agree(t, got, want, 1e-5, m, r, f)
		}
	})
}

func TestSoftmaxMatchesItsTwin(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for labels := 1; labels < 140; labels++ {
			x := slices.Repeat([]float32{float32(math.Inf(-1))}, Pad(labels))
			for i, v := range normal(random, labels) {
				x[i] = v*float32(labels%20) - 50
			}
			got, want := make([]float32, len(x)+20), make([]float32, len(x)+20)
			peak, sum := Softmax(got, x, -3)
			wantPeak, wantSum := softmaxGo(want, x, -3)
			agree(t, append(got, peak, sum), append(want, wantPeak, wantSum), 1e-6, labels)
		}
	})
}

func TestSoftmaxRowsAreEachASoftmax(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		r := Rows{Count: 5, Length: Pad(20), Dst: Pad(20) + 3, A: Pad(20) + 7}
		x, got, want := normal(random, r.Count*r.A), make([]float32, r.Count*r.Dst), make([]float32, r.Count*r.Dst)
		SoftmaxRows(r, got, x, 2)
		for i := range r.Count {
			softmaxGo(want[i*r.Dst:], x[i*r.A:][:r.Length], 2)
		}
		agree(t, got, want, 1e-6, r)
	})
}

func TestGatherTransposesInBothDirections(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		const rows = 5
		for columns := 1; columns < 40; columns++ {
			src, n := normal(random, rows*columns), Pad(columns)
			forward, backward := make([]float32, rows*n), make([]float32, rows*n)
			for k, v := range src {
				forward[k%rows*n+k/rows], backward[k%rows*n+columns-1-k/rows] = v, v
			}
			for step, want := range map[int][]float32{rows: forward, -rows: backward} {
				got := normal(random, rows*n)
				Gather(got, n, src, rows, 1, columns, step)
				agree(t, got, want, 0, columns, step)
			}
		}
	})
}

func TestNumberByNumberKernelsMatchTheirTwins(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for trial := range 300 {
			r := Rows{Count: 1 + random.IntN(4), Length: 1 + random.IntN(70), A: random.IntN(80), B: random.IntN(80)}
			r.Dst = random.IntN(2) * (r.Length + random.IntN(9))
			a, b, got := normal(random, 400), normal(random, 400), normal(random, 400)
			want, o, f := slices.Clone(got), Operation(trial)%PlusShorts, Finish(trial)%finishes

			Combine(o, r, got, a, b)
			for i := range r.Count {
				o.applyGo(want[i*r.Dst:][:r.Length], a[i*r.A:], b[i*r.B:])
			}
			agree(t, got, want, 1e-6, o, r)

			AddScaled(got[:r.Length], b[0], a)
			addScaled(want[:r.Length], b[0], a)
			agree(t, got, want, 1e-6, "AddScaled", r.Length)

			f.Apply(got, a[:r.Length], b)
			f.applyGo(want, a[:r.Length], b)
			agree(t, got, want, 1e-5, f, r.Length)

			copy(got, want)
			SoftmaxGradient(got[:Pad(r.Length)], a, b)
			softmaxGradientGo(want[:Pad(r.Length)], a, b)
			agree(t, got, want, 1e-3, "SoftmaxGradient", r.Length)
		}
	})
}
