//go:build capi

package main

// #include "liftcrf.h"
import "C"

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/liftcrf/liftcrf/crf/npz"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/npy"
	"github.com/liftcrf/liftcrf/internal/tomlfile"
)

// mostBytes is more than any array has, and keeps a wrong shape from overflowing.
const mostBytes = 1 << 44

// arrayOf shares the caller's memory.
func arrayOf(name string, given *C.liftcrf_array) (a npz.Array, err error) {
	if given == nil {
		return a, fmt.Errorf("%s is NULL", name)
	} else if given.axes < 0 || int(given.axes) > len(given.shape) {
		return a, fmt.Errorf("%s has %d axes, and may have up to %d", name, given.axes, len(given.shape))
	}
	a.Type = C.GoString(given._type)
	size, _ := strconv.Atoi(strings.TrimLeft(a.Type, "<>|=biuf")) // 0 for a type that the reader will refuse
	bytes := float64(size)
	for _, length := range given.shape[:given.axes] {
		a.Shape, bytes = append(a.Shape, int(length)), bytes*float64(length)
	}
	switch {
	case bytes < 0 || bytes > mostBytes:
		return a, fmt.Errorf("%s cannot have the shape %v", name, npy.Shape(a.Shape))
	case bytes > 0 && given.data == nil:
		return a, fmt.Errorf("the data of %s is NULL", name)
	}
	a.Data = unsafe.Slice((*byte)(given.data), int(bytes))
	return a, nil
}

// namedArrays returns so many of a list's arrays, from the first on.
func namedArrays(list *C.liftcrf_array, first, count C.size_t) (map[string]npz.Array, error) {
	if list == nil && count > 0 {
		return nil, errors.New("the list of arrays is NULL")
	}
	named := map[string]npz.Array{}
	for _, given := range unsafe.Slice(list, first+count)[first:] {
		name := C.GoString(given.name)
		if _, twice := named[name]; twice {
			return nil, fmt.Errorf("there are two arrays named %s; keep one", name)
		}
		var err error
		if named[name], err = arrayOf(name, &given); err != nil {
			return nil, err
		}
	}
	return named, nil
}

// valuesOf returns those of an array, which must have a shape. They may be the caller's memory.
func valuesOf[T float32 | float64](name string, a npz.Array, shape ...int) ([]T, error) {
	if !slices.Equal(a.Shape, shape) {
		return nil, fmt.Errorf("%s has the shape %v and must have %v", name, npy.Shape(a.Shape), npy.Shape(shape))
	}
	stream, err := npy.InMemory(a.Type, a.Shape, false, a.Data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return npy.Values[T](stream)
}

// mapOf returns a copy, in which infinity is unknown as it is in files.
func mapOf(name string, given *C.liftcrf_array) (*disparity.Map, error) {
	a, err := arrayOf(name, given)
	if err != nil {
		return nil, err
	} else if len(a.Shape) != 2 || slices.Min(a.Shape) < 1 {
		return nil, fmt.Errorf("%s has the shape %v; it must be (H, W), and not empty", name, npy.Shape(a.Shape))
	}
	values, err := valuesOf[float32](name, a, a.Shape...)
	if err != nil {
		return nil, err
	}
	m := disparity.New(a.Shape[1], a.Shape[0])
	for i, d := range values {
		if !math.IsInf(float64(d), 0) {
			m.Pix[i] = d
		}
	}
	return m, nil
}

func viewOf(given *C.liftcrf_image) view {
	return view{
		path: C.GoString(given.path), pixels: given.pixels, channels: C.GoString(given.channels),
		width: int(given.width), height: int(given.height), bits: int(given.bits), stride: int(given.stride),
	}
}

// assignments returns the KEY=VALUE of each line that has one.
func assignments(lines string) (all []string) {
	for line := range strings.Lines(lines) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(line) != "" {
			all = append(all, strings.TrimSpace(key)+"="+strings.TrimSpace(value))
		}
	}
	return all
}

// apply changes settings by each line, as the flag --set does.
func apply[Settings any](lines string, settings *Settings) error {
	for _, assignment := range assignments(lines) {
		if err := tomlfile.Set(assignment, settings); err != nil {
			return fmt.Errorf("%s: %w", assignment, err)
		}
	}
	return nil
}
