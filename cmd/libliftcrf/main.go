//go:build capi

// Command libliftcrf is the C library, which liftcrf.h describes:
//
//	go build -tags capi -buildmode=c-shared -o libliftcrf.so ./cmd/libliftcrf
//
// Each function converts its arguments, calls the Go packages, and converts the answer.
package main

// #include "liftcrf.h"
import "C"

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/liftcrf/liftcrf/crf/npz"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/collector"
)

func main() {}

func init() { collector.Pace() } // since callers may keep many results

//export liftcrfGoSolve
func liftcrfGoSolve(arrays *C.liftcrf_array, count C.size_t, settings *C.char, stop *C.int) *C.liftcrf_result {
	return respond(stop, func(ctx context.Context, a *answer) error {
		named, err := namedArrays(arrays, 0, count)
		if err != nil {
			return err
		}
		return a.solve(ctx, named, C.GoString(settings))
	})
}

// release is set by the linker.
var release = "devel"

var version = sync.OnceValue(func() *C.char { return C.CString(release) })

//export liftcrfGoVersion
func liftcrfGoVersion() *C.char { return version() }

//export liftcrfGoSetThreads
func liftcrfGoSetThreads(threads C.int) *C.liftcrf_result {
	return respond(nil, func(_ context.Context, a *answer) error { return a.setThreads(int(threads)) })
}

//export liftcrfGoOpen
func liftcrfGoOpen(name, settings *C.char, arrays *C.liftcrf_array, count C.size_t, handle *C.liftcrf_model) *C.liftcrf_result {
	return respond(nil, func(_ context.Context, a *answer) error {
		if handle == nil {
			return errors.New("the place for the model is NULL")
		}
		calibration, err := namedArrays(arrays, 0, count)
		if err != nil {
			return err
		}
		number, err := a.open(C.GoString(name), C.GoString(settings), calibration)
		*handle = C.liftcrf_model(number)
		return err
	})
}

//export liftcrfGoClose
func liftcrfGoClose(handle C.liftcrf_model) {
	stored, _ := opened.LoadAndDelete(uint64(handle))
	if closer, ok := stored.(io.Closer); ok {
		_ = closer.Close() // its files were only read
	}
}

//export liftcrfGoPredict
func liftcrfGoPredict(handle C.liftcrf_model, left, right *C.liftcrf_image, hints *C.liftcrf_array, stop *C.int) *C.liftcrf_result {
	return respond(stop, func(ctx context.Context, a *answer) (err error) {
		if left == nil || right == nil {
			return errors.New("an image is NULL")
		}
		var sparse *disparity.Map
		if hints != nil {
			if sparse, err = mapOf("the map of hints", hints); err != nil {
				return err
			}
		}
		return a.predict(ctx, uint64(handle), viewOf(left), viewOf(right), sparse)
	})
}

//export liftcrfGoReadMap
func liftcrfGoReadMap(path, settings *C.char) *C.liftcrf_result {
	return respond(nil, func(_ context.Context, a *answer) error { return a.readMap(C.GoString(path), C.GoString(settings)) })
}

//export liftcrfGoWriteMap
func liftcrfGoWriteMap(path *C.char, values *C.liftcrf_array) *C.liftcrf_result {
	return respond(nil, func(_ context.Context, a *answer) error {
		m, err := mapOf("the map", values)
		if err != nil {
			return err
		}
		return a.writeMap(C.GoString(path), m)
	})
}

//export liftcrfGoScore
func liftcrfGoScore(estimate, truth *C.liftcrf_array, settings *C.char) *C.liftcrf_result {
	return respond(nil, func(_ context.Context, a *answer) error {
		estimateMap, estimateErr := mapOf("the estimate", estimate)
		truthMap, truthErr := mapOf("the truth", truth)
		if err := cmp.Or(estimateErr, truthErr); err != nil {
			return err
		}
		return a.score(estimateMap, truthMap, C.GoString(settings))
	})
}

//export liftcrfGoHinge
func liftcrfGoHinge(arrays *C.liftcrf_array, batch, count C.size_t, settings, state *C.char, stop *C.int) *C.liftcrf_result {
	return respond(stop, func(ctx context.Context, a *answer) error {
		if batch > math.MaxUint16 {
			return errors.New("a batch may have at most 65535 samples")
		}
		var samples []map[string]npz.Array
		for k := range batch {
			named, err := namedArrays(arrays, k*count, count)
			if err != nil {
				return err
			}
			samples = append(samples, named)
		}
		return a.hinge(ctx, samples, C.GoString(settings), C.GoString(state))
	})
}

//export liftcrfGoPython
func liftcrfGoPython(name *C.char, arrays *C.liftcrf_array, count C.size_t, request *C.char, stop *C.int) *C.liftcrf_result {
	return respond(stop, func(ctx context.Context, a *answer) error {
		given, err := namedArrays(arrays, 0, count)
		if err != nil {
			return err
		}
		return pythonCalls[C.GoString(name)](ctx, a, given, []byte(C.GoString(request)))
	})
}
