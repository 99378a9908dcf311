// Package winograd holds the matrices of Winograd's minimal filtering (Lavin and Gray, 2016).
// F(m,r) gets m outputs of a filter g with r taps from m+r-1 inputs d, with one product at each of m+r-1 points:
//
//	y = Aᵀ·[(G·g) ⊙ (Bᵀ·d)]
package winograd

import "math"

// A Method is one F(m,r).
type Method int

// The methods. Those with one output are the definition of a convolution: B and G are the identity, and Aᵀ sums.
const (
	F11 Method = iota
	F12
	F13
	F52
	F43
	Methods // how many there are
)

// A Role names one of a method's matrices.
type Role int

// The roles.
const (
	Input   Role = iota // Bᵀ
	Output              // Aᵀ
	Adjoint             // A
	Filter              // G, the only one that does not act on images
)

// MaxPoints is the most that a method has.
const MaxPoints = 6

// Matrix returns the rows of one of m's matrices.
func (m Method) Matrix(r Role) [][]float64 { return matrices[m][r] }

// Outputs returns the m of F(m,r).
func (m Method) Outputs() int { return len(m.Matrix(Output)) }

// Points returns m+r-1.
func (m Method) Points() int { return len(m.Matrix(Input)) }

var matrices = [Methods][4][][]float64{F11: plain(1), F12: plain(2), F13: plain(3), F52: minimal(2), F43: minimal(3)}

func plain(taps int) [4][][]float64 {
	identity, ones := make([][]float64, taps), make([][]float64, taps)
	for i := range taps {
		identity[i], ones[i] = make([]float64, taps), []float64{1}
		identity[i][i] = 1
	}
	return [...][][]float64{Input: identity, Output: transposed(ones), Adjoint: ones, Filter: identity}
}

// The six points are 0, ±near, ±far and ∞. A reciprocal pair loses fewer digits than the usual ±1 and ±2.
const (
	far  = 1.5
	near = 1 / far
)

var finitePoints = [MaxPoints - 1]float64{0, near, -near, far, -far}

func minimal(taps int) [4][][]float64 {
	input := [][]float64{
		{1, 0, -near*near - far*far, 0, 1, 0},
		{0, -far, -far * far, near, 1, 0},
		{0, far, -far * far, -near, 1, 0},
		{0, -near, -near * near, far, 1, 0},
		{0, near, -near * near, -far, 1, 0},
		{0, 1, 0, -near*near - far*far, 0, 1},
	}
	adjoint, filter := vandermonde(MaxPoints+1-taps), vandermonde(taps)
	for i, point := range finitePoints {
		for _, other := range finitePoints {
			for j := 0; j < taps && other != point; j++ {
				filter[i][j] /= point - other
			}
		}
	}
	return [...][][]float64{Input: input, Output: transposed(adjoint), Adjoint: adjoint, Filter: filter}
}

// vandermonde evaluates a polynomial with n coefficients at the points.
func vandermonde(n int) [][]float64 {
	m := make([][]float64, MaxPoints)
	for i := range m {
		m[i] = make([]float64, n)
	}
	for i, point := range finitePoints {
		for j := range n {
			m[i][j] = math.Pow(point, float64(j))
		}
	}
	m[MaxPoints-1][n-1] = 1
	return m
}

func transposed(m [][]float64) [][]float64 {
	t := make([][]float64, len(m[0]))
	for _, row := range m {
		for j, v := range row {
			t[j] = append(t[j], v)
		}
	}
	return t
}
