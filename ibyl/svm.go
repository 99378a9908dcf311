package ibyl

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"
)

// A classifier keeps a label if Weights·features + Bias ≥ 0.
type classifier struct {
	Weights []float32 `json:"weights"`
	Bias    float32   `json:"bias"`
}

// classifiers are the poster's f^(s): one for each value of PSD.
type classifiers struct {
	Smooth        classifier `json:"smooth"`
	Discontinuous classifier `json:"discontinuous"`
}

func (c *classifiers) of(discontinuous bool) *classifier {
	if discontinuous {
		return &c.Discontinuous
	}
	return &c.Smooth
}

// examples are feature vectors, end to end, of the classes c_0 (prune) and c_1 (keep).
type examples struct{ prune, keep []float32 }

const (
	// svmC is the C of the C-SVM. With thousands of examples and a few weights, its value hardly matters.
	svmC = 1

	// corner is the width of the parabola that rounds off the hinge, so that BFGS can minimise it.
	corner = 0.1
)

// fit trains a linear C-SVM on standardised features, with the poster's class weights:
//
//	minimise ½|w|² + C · (Σ_prune hinge(-f) + λ·|prune|/|keep| · Σ_keep hinge(f))
//
// With no example of one class there is nothing to learn, and the classifier keeps every label.
func (e examples) fit(features int, lambda float64) classifier {
	fitted := classifier{Weights: make([]float32, features), Bias: 1}
	prune, keep := len(e.prune)/features, len(e.keep)/features
	if prune == 0 || keep == 0 {
		return fitted
	}
	// Each row holds the standardised features and a 1 for the bias, all negated for a label to prune.
	width, raw := features+1, slices.Concat(e.prune, e.keep)
	rows, column := make([]float64, (prune+keep)*width), make([]float64, prune+keep)
	mean, deviation := make([]float64, features), make([]float64, features)
	for f := range features {
		for n := range column {
			column[n] = float64(raw[n*features+f])
		}
		if mean[f], deviation[f] = stat.PopMeanStdDev(column, nil); deviation[f] == 0 {
			deviation[f] = 1
		}
		for n, value := range column {
			rows[n*width+f], rows[n*width+features] = (value-mean[f])/deviation[f], 1
		}
	}
	floats.Scale(-1, rows[:prune*width])

	// The objective is divided by C·|prune|, which keeps it near 1.
	objective := func(gradient, w []float64) float64 {
		ridge := 1 / (svmC * float64(prune))
		floats.ScaleTo(gradient, ridge, w)
		gradient[features] = 0
		return ridge/2*floats.Dot(w[:features], w[:features]) +
			hinge(gradient, w, rows[:prune*width], 1/float64(prune)) + hinge(gradient, w, rows[prune*width:], lambda/float64(keep))
	}
	w := minimise(objective, width)

	bias := w[features]
	for f := range features {
		fitted.Weights[f] = float32(w[f] / deviation[f])
		bias -= w[f] * mean[f] / deviation[f]
	}
	fitted.Bias = float32(bias)
	return fitted
}

// hinge returns weight · Σ_rows max(0, 1 - w·row) with its corner rounded, and adds its gradient.
func hinge(gradient, w, rows []float64, weight float64) float64 {
	var loss float64
	for row := range slices.Chunk(rows, len(w)) {
		shortfall := 1 + corner/2
		for f, value := range row {
			shortfall -= w[f] * value
		}
		if shortfall <= 0 {
			continue
		}
		slope := min(shortfall/corner, 1)
		loss += slope * (shortfall - slope*corner/2)
		for f, value := range row {
			gradient[f] -= weight * slope * value
		}
	}
	return weight * loss
}

// minimise returns the least point of a smooth convex function, or NaN if the function is not finite.
func minimise(objective func(gradient, w []float64) float64, dimensions int) []float64 {
	// BFGS asks for the value and the gradient at each point separately, and one evaluation gives both.
	var at []float64
	var value float64
	gradient := make([]float64, dimensions)
	evaluate := func(w []float64) float64 {
		if !slices.Equal(w, at) {
			at, value = slices.Clone(w), objective(gradient, w)
		}
		return value
	}
	problem := optimize.Problem{Func: evaluate, Grad: func(to, w []float64) {
		evaluate(w)
		copy(to, gradient)
	}}
	// An error with a finite value is a line search that ran out of digits, at the optimum.
	result, _ := optimize.Minimize(problem, make([]float64, dimensions), &optimize.Settings{GradientThreshold: 1e-5, MajorIterations: 100}, &optimize.BFGS{})
	if result == nil || math.IsNaN(result.F) || math.IsInf(result.F, 0) {
		return slices.Repeat([]float64{math.NaN()}, dimensions)
	}
	return result.X
}
