package crf

import (
	"fmt"
	"math"
	"slices"
)

// A Distance is the pairwise cost V(a, b) that all edges of one type share, before their weights.
// It need not be a metric, symmetric, or zero on its diagonal.
type Distance struct {
	labels    int
	table     []float32 // V(a, b) is table[a*labels+b]
	all       []int32   // 0, 1, ..., labels-1
	symmetric bool
	profile   []float32

	zeroDiagonal   bool
	least, largest float32 // of the table; least is finite unless the table has a fault
}

// Potts returns V(a, b) = [a ≠ b].
func Potts(labels int) *Distance { return TruncatedLinear(labels, 1) }

// TruncatedLinear returns V(a, b) = min(|a-b|, limit).
func TruncatedLinear(labels int, limit float32) *Distance {
	return DistanceFunc(labels, func(a, b int) float32 { return min(float32(max(a-b, b-a)), limit) })
}

// DistanceFunc tabulates any V over the labels 0 to labels-1.
// Solvers find its structure for themselves, so a Potts term built here is as fast as one from [Potts].
func DistanceFunc(labels int, v func(a, b int) float32) *Distance {
	labels = max(labels, 0)
	d := &Distance{labels: labels, table: make([]float32, labels*labels), all: make([]int32, labels), symmetric: true}
	byDifference := labels > 0
	d.zeroDiagonal = true
	for a := range labels {
		d.all[a] = int32(a)
		for b := range labels {
			cost := v(a, b)
			d.table[a*labels+b] = cost
			d.symmetric = d.symmetric && (b > a || cost == d.table[b*labels+a])
			d.zeroDiagonal = d.zeroDiagonal && (a != b || cost == 0)
			byDifference = byDifference && cost == d.table[max(a-b, b-a)]
		}
	}
	if labels > 0 {
		d.least, d.largest = leastOf(d.table), slices.Max(d.table)
	}
	if byDifference {
		last := labels - 1
		for last > 0 && d.table[last-1] == d.table[last] {
			last--
		}
		d.profile = d.table[: last+1 : last+1]
	}
	return d
}

// Labels returns the size of the label set.
func (d *Distance) Labels() int { return d.labels }

// At returns V(a, b).
func (d *Distance) At(a, b int32) float32 { return d.table[int(a)*d.labels+int(b)] }

// Row returns V(a, ·). The slice belongs to d.
func (d *Distance) Row(a int32) []float32 { return d.table[int(a)*d.labels:][:d.labels] }

// Symmetric reports whether V(a, b) = V(b, a) throughout.
func (d *Distance) Symmetric() bool { return d.symmetric }

// Profile returns the shortest p with V(a, b) = p[min(|a-b|, len(p)-1)], or nil if V does not depend on |a-b|
// alone. Potts has the profile {0, 1}. The slice belongs to d.
func (d *Distance) Profile() []float32 { return d.profile }

// Metric reports whether V(a, b) + V(c, c) ≤ V(a, c) + V(c, b) for all labels, up to rounding.
// That holds for every metric, and it is what makes each expansion move exact.
//
// Trying every c takes cubic time. So with more than 256 labels it tries only the 16 that are nearest to a. Those
// show a convex distance and most stray entries, but they can miss a fault.
func (d *Distance) Metric() bool {
	const exhaustiveLabels, nearestLabels = 256, 16
	detours := d.all
	for a := range int32(d.labels) {
		if d.At(a, a) == infinity {
			return false
		}
		if d.labels > exhaustiveLabels {
			detours = d.nearest(a, nearestLabels)
		}
		if slices.ContainsFunc(detours, func(c int32) bool { return d.shortCut(a, c) }) {
			return false
		}
	}
	return true
}

// shortCut reports whether some label is cheaper to reach from a through c than directly.
func (d *Distance) shortCut(a, c int32) bool {
	const rounding = 1e-6
	first, own, via := float64(d.At(a, c)), float64(d.At(c, c)), d.Row(c)
	if own == float64(d.least) && first >= float64(d.largest) {
		return false
	}
	for b, direct := range d.Row(a) {
		second := float64(via[b])
		if float64(direct)+own > first+second+rounding*(math.Abs(first)+math.Abs(second)) {
			return true
		}
	}
	return false
}

// nearest returns so many labels of least V(a, ·).
func (d *Distance) nearest(a int32, count int) []int32 {
	row, labels := d.Row(a), make([]int32, 0, count+1)
	for c, v := range row {
		place := len(labels)
		for place > 0 && v < row[labels[place-1]] {
			place--
		}
		if place < count {
			labels = slices.Insert(labels, place, int32(c))
			labels = labels[:min(len(labels), count)]
		}
	}
	return labels
}

func (d *Distance) check() error {
	if !notACost(d.largest) && !notACost(d.least) { // the largest is NaN if any is
		return nil
	}
	k := slices.IndexFunc(d.table, notACost)
	return fmt.Errorf("crf: the distance between labels %d and %d is %v", k/d.labels, k%d.labels, d.table[k])
}
