// Package winograd holds the matrices of Winograd's minimal filtering (Lavin and Gray, 2016), which gets m outputs
// of a filter g with r taps from m+r-1 inputs d with only that many products:
//
//	y = Aᵀ·[(G·g) ⊙ (Bᵀ·d)]
//
// With six points, F(4,3) and F(5,2) share Bᵀ.
package winograd

import "math"

// Points is m+r-1.
const Points = 6

// The points are 0, ±near, ±far and ∞. A reciprocal pair loses fewer digits than the usual ±1 and ±2.
const (
	far  = 1.5
	near = 1 / far
)

var finitePoints = [Points - 1]float64{0, near, -near, far, -far}

// A Basis names one of the matrices that act on images.
type Basis int

// The bases.
const (
	Identity Basis = iota // 1x1, to move pixels as they are
	Output4               // Aᵀ of F(4,3), 4x6
	Output5               // Aᵀ of F(5,2), 5x6
	Input                 // Bᵀ, 6x6
	Adjoint4              // A of F(4,3), 6x4
	Adjoint5              // A of F(5,2), 6x5
	Bases                 // how many there are
)

// Matrices holds the rows of each basis.
var Matrices = [Bases][][]float64{
	Identity: {{1}},
	Output4:  transposed(vandermonde(4)),
	Output5:  transposed(vandermonde(5)),
	Input: {
		{1, 0, -near*near - far*far, 0, 1, 0},
		{0, -far, -far * far, near, 1, 0},
		{0, far, -far * far, -near, 1, 0},
		{0, -near, -near * near, far, 1, 0},
		{0, near, -near * near, -far, 1, 0},
		{0, 1, 0, -near*near - far*far, 0, 1},
	},
	Adjoint4: vandermonde(4),
	Adjoint5: vandermonde(5),
}

// Filter returns G for a filter with so many taps: a row for each point.
func Filter(taps int) [][]float64 {
	g := vandermonde(taps)
	for i, point := range finitePoints {
		for _, other := range finitePoints {
			if other == point {
				continue
			}
			for j := range taps {
				g[i][j] /= point - other
			}
		}
	}
	return g
}

// vandermonde evaluates a polynomial with n coefficients at the points.
func vandermonde(n int) [][]float64 {
	m := make([][]float64, Points)
	for i := range m {
		m[i] = make([]float64, n)
	}
	for i, point := range finitePoints {
		for j := range n {
			m[i][j] = math.Pow(point, float64(j))
		}
	}
	m[Points-1][n-1] = 1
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
