package npz

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/crfkernel"
	"github.com/liftcrf/liftcrf/internal/npy"
)

type shape = npy.Shape

// shaped returns an array that must have the given shape.
func (f *file) shaped(name string, want shape) (*npy.Array, error) {
	a := f.arrays[name]
	if a == nil {
		return nil, fmt.Errorf("there is no array %s; save one of shape %v", name, want)
	}
	if !slices.Equal(a.Shape, want) {
		return nil, fmt.Errorf("%s has the shape %v and must have %v", name, a.Shape, want)
	}
	return a, nil
}

// length returns the number of elements of an array, or 0 if there is none.
func (f *file) length(name string) int {
	if a := f.arrays[name]; a != nil {
		return a.Shape.Elements()
	}
	return 0
}

// numbers returns an array of the given shape. The rule is for the error, if an element is not valid.
func numbers[T float32 | float64](f *file, name string, want shape, valid func(T) bool, rule string) ([]T, error) {
	a, err := f.shaped(name, want)
	if err != nil {
		return nil, err
	}
	values, err := npy.Values[T](a)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	if k := slices.IndexFunc(values, func(v T) bool { return !valid(v) }); k >= 0 {
		return nil, fmt.Errorf("%s is %v; %s", element(name, want, k), values[k], rule)
	}
	return values, nil
}

// weights returns an array of weights. A single number stands for all of them, and 1 for a missing array.
func (f *file) weights(name string, want shape) ([]float32, error) {
	a, stored := f.arrays[name], want
	if a == nil {
		return slices.Repeat([]float32{1}, want.Elements()), nil
	} else if len(a.Shape) == 0 {
		stored = a.Shape
	}
	weights, err := numbers(f, name, stored, func(w float32) bool { return w >= 0 && w <= math.MaxFloat32 },
		"weights must be finite and not negative, and one such as 1e9 is a hard constraint")
	if len(stored) == 0 {
		weights = slices.Repeat(weights, want.Elements())
	}
	return weights, err
}

// indices returns an array of whole numbers below a limit. what says what each is, as in "a node".
func (f *file) indices(name string, want shape, limit int, what string) ([]int32, error) {
	values, err := numbers(f, name, want, func(v float64) bool { return v == math.Trunc(v) && v >= 0 && v < float64(limit) },
		fmt.Sprintf("it must be %s from 0 to %d", what, limit-1))
	indices := make([]int32, len(values))
	for k, v := range values {
		indices[k] = int32(v)
	}
	return indices, err
}

// costs returns an array of costs as float32, in which each run of so many elements is one term of the energy.
// If a term has an offset that would round its differences away, that is taken out and passed to shifted.
func (f *file) costs(name string, want shape, run int, shifted func(term int, offset float64)) (costs []float32, err error) {
	a, err := f.shaped(name, want)
	if err != nil {
		return nil, err
	}
	if a.FitsFloat32() {
		costs, err = npy.Values[float32](a)
	} else {
		var largest float64
		costs = buffer.Resize(costs, want.Elements())
		err = a.EachRun(run, func(term int, values []float64) {
			offset := offsetOf(values)
			for k, v := range values {
				costs[term*run+k] = float32(v - offset)
				if size := math.Abs(v); size > largest && size <= math.MaxFloat64 {
					largest = size
				}
			}
			shifted(term, offset)
		})
		if largest > 0 && largest < 1e-30 {
			err = fmt.Errorf("is at most %g, which float32 rounds away; multiply all costs by one large number", largest)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	if crfkernel.Finite(costs) {
		return costs, nil
	}
	if k := slices.IndexFunc(costs, func(v float32) bool { return !(v >= -math.MaxFloat32) }); k >= 0 {
		return nil, fmt.Errorf("%s is %v; a cost must be a number, or +Inf to forbid", element(name, want, k), costs[k])
	}
	return costs, nil
}

// offsetOf returns the least of a term's costs, if that is large in itself or beside their spread, and otherwise 0.
func offsetOf(costs []float64) float64 {
	const large = 1024 // float32 then has 14 bits left for the differences
	least, largest := math.Inf(1), math.Inf(-1)
	for _, cost := range costs {
		if cost < least {
			least = cost
		}
		if cost > largest && cost <= math.MaxFloat64 {
			largest = cost
		}
	}
	if spread := largest - least; math.IsInf(least, 0) || math.Abs(least) < large && (spread == 0 || math.Abs(least) < large*spread) {
		return 0
	}
	return least
}

// element names the k-th element of an array in C order, as in unary[3, 0, 7].
func element(name string, s shape, k int) string {
	index := make([]string, len(s))
	for axis, length := range slices.Backward(s) {
		index[axis], k = fmt.Sprint(k%length), k/length
	}
	return name + "[" + strings.Join(index, ", ") + "]"
}
