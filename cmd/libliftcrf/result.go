//go:build capi

package main

// #include <stdlib.h>
// #include "liftcrf.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/liftcrf/liftcrf/memory"
)

// An answer is a liftcrf_result in Go's memory.
type answer struct {
	arrays   []output
	warnings []string
	threads  int // if not 0, the number for all later calls
}

type output struct {
	name, dtype string
	shape       []int
	data        []byte
}

func bytesOf[T float32 | float64 | int32](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}

func (a *answer) singles(name string, values []float32, shape ...int) {
	a.arrays = append(a.arrays, output{name, C.LIFTCRF_FLOAT32, shape, bytesOf(values)})
}

func (a *answer) doubles(name string, values []float64, shape ...int) {
	a.arrays = append(a.arrays, output{name, C.LIFTCRF_FLOAT64, shape, bytesOf(values)})
}

func (a *answer) integers(name string, values []int32, shape ...int) {
	a.arrays = append(a.arrays, output{name, C.LIFTCRF_INT32, shape, bytesOf(values)})
}

func (a *answer) bytes(name string, values []byte, shape ...int) {
	a.arrays = append(a.arrays, output{name, C.LIFTCRF_UINT8, shape, values})
}

func (a *answer) number(name string, value float64) { a.doubles(name, []float64{value}) }

func (a *answer) text(name, value string) {
	a.arrays = append(a.arrays, output{name, C.LIFTCRF_TEXT, []int{len(value)}, []byte(value + "\x00")})
}

func (a *answer) warn(warnings ...string) { a.warnings = append(a.warnings, warnings...) }

func (a *answer) setThreads(threads int) error {
	const most = 1024
	if threads < 1 || threads > most {
		return fmt.Errorf("the number of threads is %d, and must be from 1 to %d", threads, most)
	}
	a.threads = threads
	return nil
}

var errInternal = errors.New("a fault in liftcrf")

// working is held for reading by each call, since the number of threads must not change under one.
var working sync.RWMutex

// respond does a call's work, and returns its answer, which liftcrf_free frees. No panic leaves it.
func respond(stop *C.int, work func(context.Context, *answer) error) *C.liftcrf_result {
	var a answer
	// The caller's goroutine is tied to its thread, and would be slow to wait for the others between layers.
	outcome := make(chan error, 1)
	go func() {
		var err error
		defer func() { outcome <- err }()
		working.RLock()
		defer working.RUnlock()
		ctx, done := watch((*int32)(unsafe.Pointer(stop)))
		defer done()
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("%w: %v\n%s", errInternal, cause, debug.Stack())
			}
		}()
		err = work(ctx, &a)
	}()
	err := <-outcome
	if err == nil && a.threads > 0 && a.threads != runtime.GOMAXPROCS(0) {
		working.Lock()
		runtime.GOMAXPROCS(a.threads)
		working.Unlock()
	}

	var message, warnings string
	if err != nil {
		message, a.arrays = err.Error(), nil
	}
	for _, warning := range a.warnings {
		warnings += warning + "\n"
	}
	arrays := allocate[C.liftcrf_array](len(a.arrays))
	pinner := new(runtime.Pinner)
	for k, o := range a.arrays {
		data := unsafe.Pointer(unsafe.SliceData(o.data))
		pinner.Pin(data)
		arrays[k] = C.liftcrf_array{name: C.CString(o.name), _type: C.CString(o.dtype), data: data, axes: C.int(len(o.shape))}
		for axis, length := range o.shape {
			arrays[k].shape[axis] = C.int64_t(length)
		}
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	result := &allocate[C.liftcrf_result](1)[0]
	*result = C.liftcrf_result{
		status: statusOf(err), system_error: C.int(errno), error: C.CString(asSettings(message)), warnings: C.CString(asSettings(warnings)),
		count: C.size_t(len(arrays)), arrays: unsafe.SliceData(arrays),
	}
	pinners.Store(result, pinner)
	return result
}

// pinners has one for each result. Its arrays stay in Go's memory, since copying a prediction's would add a twentieth to its time.
var pinners sync.Map

//export liftcrfGoUnpin
func liftcrfGoUnpin(result *C.liftcrf_result) {
	if pinner, found := pinners.LoadAndDelete(result); found {
		pinner.(*runtime.Pinner).Unpin()
	}
}

// allocate returns zeroed memory, since Go's collector looks at the old value of a pointer that is overwritten.
func allocate[T C.liftcrf_array | C.liftcrf_result](n int) []T {
	var one T
	return unsafe.Slice((*T)(C.CBytes(make([]byte, n*int(unsafe.Sizeof(one))))), n)
}

func statusOf(err error) C.liftcrf_status {
	switch _, fromSystem := errors.AsType[syscall.Errno](err); {
	case err == nil:
		return C.LIFTCRF_OK
	case errors.Is(err, errInternal):
		return C.LIFTCRF_INTERNAL
	case errors.Is(err, context.Canceled):
		return C.LIFTCRF_STOPPED
	case errors.Is(err, memory.ErrLimit):
		return C.LIFTCRF_TOO_LARGE
	case fromSystem:
		return C.LIFTCRF_SYSTEM
	}
	return C.LIFTCRF_INVALID
}

var setting = regexp.MustCompile("`[a-z][a-z0-9_]*( = [^`]+)?`")

// asSettings writes the settings that a message names as they are given here: `truth_holes = -1` becomes truth_holes=-1.
func asSettings(message string) string {
	return setting.ReplaceAllStringFunc(message, strings.NewReplacer("`", "", " = ", "=", "_float", "").Replace)
}

// watch returns a context that ends when *stop is not 0. After done, nothing reads *stop.
// It uses a timer, since waiting for a goroutine to end would cost each call two switches between threads.
func watch(stop *int32) (ctx context.Context, done func()) {
	if stop == nil {
		return context.Background(), func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var reading sync.Mutex
	var poll func()
	poll = func() {
		reading.Lock()
		defer reading.Unlock()
		if ctx.Err() != nil || atomic.LoadInt32(stop) != 0 {
			cancel()
		} else {
			time.AfterFunc(20*time.Millisecond, poll)
		}
	}
	poll()
	return ctx, func() {
		reading.Lock()
		defer reading.Unlock()
		cancel()
	}
}
