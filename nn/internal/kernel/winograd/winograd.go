// Package winograd holds the matrices of Winograd's minimal filtering (Lavin and Gray, 2016).
// F(m,r) gets m outputs of a filter g with r taps from m+r-1 inputs d, with one product at each of m+r-1 points:
//
//	y = Aᵀ·[(G·g) ⊙ (Bᵀ·d)]
package winograd

import (
	"math"
	"slices"
)

// A Method is one F(m,r).
type Method int

// The methods. Those with one output are the definition of a convolution: B and G are the identity, and Aᵀ sums.
const (
	F11 Method = iota
	F12
	F13
	F52
	F43
	F63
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
const MaxPoints = 8

// Matrix returns the rows of one of m's matrices.
func (m Method) Matrix(r Role) [][]float64 { return matrices[m][r] }

// Outputs returns the m of F(m,r).
func (m Method) Outputs() int { return len(m.Matrix(Output)) }

// Points returns m+r-1.
func (m Method) Points() int { return len(m.Matrix(Input)) }

// Points that come in reciprocal pairs lose the fewest digits.
var matrices = [Methods][4][][]float64{
	F11: plain(1), F12: plain(2), F13: plain(3),
	F52: minimal(2, 0, 2.0/3, -2.0/3, 1.5, -1.5),
	F43: minimal(3, 0, 2.0/3, -2.0/3, 1.5, -1.5),
	F63: minimal(3, 0, 1, -1, 0.5, -0.5, 2, -2),
}

func plain(taps int) [4][][]float64 {
	identity, ones := make([][]float64, taps), make([][]float64, taps)
	for i := range taps {
		identity[i], ones[i] = make([]float64, taps), []float64{1}
		identity[i][i] = 1
	}
	return [...][][]float64{Input: identity, Output: Transposed(ones), Adjoint: ones, Filter: identity}
}

// minimal returns the method for the given points and ∞. It is Lagrange interpolation, transposed: a row of Bᵀ
// is the polynomial that vanishes at all other finite points, and G divides by its value at its own.
func minimal(taps int, points ...float64) [4][][]float64 {
	n := len(points) + 1
	input, adjoint, filter := make([][]float64, n), vandermonde(points, n+1-taps), vandermonde(points, taps)
	for i := range input {
		row := append([]float64{1}, make([]float64, n-1)...)
		for k, other := range points {
			if k == i {
				continue
			}
			raised := slices.Insert(slices.Clone(row), 0, 0)
			for j := range row {
				row[j] = raised[j] - other*row[j]
			}
			for j := 0; j < taps && i < len(points); j++ {
				filter[i][j] /= points[i] - other
			}
		}
		for j, v := range row {
			row[j] = math.Round(v*0x1p44) / 0x1p44 // makes zeros, ones and opposites exact, which the assembly exploits
		}
		input[i] = row
	}
	return [...][][]float64{Input: input, Output: Transposed(adjoint), Adjoint: adjoint, Filter: filter}
}

// vandermonde evaluates a polynomial with n coefficients at the points and at ∞.
func vandermonde(points []float64, n int) [][]float64 {
	m := make([][]float64, len(points)+1)
	for i := range m {
		m[i] = make([]float64, n)
	}
	for i, point := range points {
		for j := range n {
			m[i][j] = math.Pow(point, float64(j))
		}
	}
	m[len(points)][n-1] = 1
	return m
}

// Transposed returns a new matrix.
func Transposed(m [][]float64) [][]float64 {
	t := make([][]float64, len(m[0]))
	for _, row := range m {
		for j, v := range row {
			t[j] = append(t[j], v)
		}
	}
	return t
}
