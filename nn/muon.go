package nn

import (
	"math"

	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn/internal/gpu"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
	"github.com/liftcrf/liftcrf/nn/internal/layer"
)

// Muon returns Muon (Jordan et al., 2024) for this network and others of its design. It takes each filter as a matrix with
// a row for each output, and steps along its momentum with all singular values set to about one, so that rare
// directions learn as fast as common ones. Steps are scaled to the size of Adam's, which biases and scales keep.
func (n *Network) Muon() *Optimiser {
	parameters, starts := n.parameters, []int{0}
	for i, p := range parameters {
		starts = append(starts, starts[i]+sizeOf(p.Shape))
	}
	o := &Optimiser{state: OptimiserState{Moments: make([]float32, 2*len(n.weights))}, rate: initialRate, order: 2, rule: adamRule}
	o.rule.Method, o.rule.Momentum, o.rule.Size = gpu.Muon, muonMomentum, adamsSize
	o.rule.NewtonSchulz, o.rule.Rounds = newtonSchulz, rounds
	o.update = func(weights, gradient, moments []float32, rate float64, step int64) {
		parallel.For(len(parameters), func(_, i int) {
			from, to := starts[i], starts[i+1]
			if !parameters[i].isFilter() {
				adam(weights[from:to], gradient[from:to], moments[2*from:], rate, step)
			} else {
				muon(weights[from:to], gradient[from:to], moments[2*from:], rate, parameters[i].Shape[0])
			}
		})
	}
	return o
}

const muonMomentum, adamsSize, rounds = 0.95, 0.2, 5

var newtonSchulz = [3]float32{3.4445, -4.7750, 2.0315}

func muon(weights, gradient, moments []float32, rate float64, rows int) {
	direction := make([]float32, len(weights))
	for j, g := range gradient {
		moments[2*j] = flush(muonMomentum*moments[2*j] + g)
		direction[j] = g + muonMomentum*moments[2*j] // Nesterov's look ahead
	}
	orthogonalise(direction, rows)
	kernel.AddScaled(weights, -float32(rate*adamsSize*math.Sqrt(float64(max(rows, len(weights)/rows)))), direction)
}

// orthogonalise keeps a matrix's singular vectors, and brings those of its singular values that are not tiny to between
// 0.6 and 1.3, by five rounds of the Newton-Schulz iteration X ← (a + b·XXᵀ + c·(XXᵀ)²)·X.
func orthogonalise(matrix []float32, rows int) {
	a, b, c := newtonSchulz[0], newtonSchulz[1], newtonSchulz[2]
	norm := length(matrix)
	if norm == 0 {
		return
	}
	// The iteration runs on the transpose, Y ← Y·(a + b·YᵀY + c·(YᵀY)²), whose rows are padded to whole vectors.
	columns, n, scale := len(matrix)/rows, kernel.Pad(rows), 1/norm
	y, next := make([]float32, columns*n), make([]float32, columns*n)
	kernel.Gather(next, n, matrix, columns, 1, rows, columns)
	kernel.AddScaled(y, float32(scale), next)
	gram, factor := make([]float32, n*n), make([]float32, n*n)
	for range rounds {
		layer.Multiply(kernel.Product{Rows: n, Columns: n, Depth: columns, ARow: 1, AColumn: n, BRow: n, CRow: n}, gram, y, y)
		layer.Multiply(kernel.Product{Rows: n, Columns: n, Depth: n, ARow: n, AColumn: 1, BRow: n, CRow: n}, factor, gram, gram)
		for k := range factor {
			factor[k] = b*gram[k] + c*factor[k]
		}
		for k := range n {
			factor[k*n+k] += a
		}
		layer.Multiply(kernel.Product{Rows: columns, Columns: n, Depth: n, ARow: n, AColumn: 1, BRow: n, CRow: n}, next, y, factor)
		y, next = next, y
	}
	for row := range rows {
		for column := range columns {
			matrix[row*columns+column] = y[column*n+row]
		}
	}
}
