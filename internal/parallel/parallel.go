// Package parallel spreads work over GOMAXPROCS threads, in pieces that do not depend on how many there are.
package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Workers returns the number of threads that For may use.
func Workers() int { return runtime.GOMAXPROCS(0) }

// For calls do for each i from 0 to n-1, handing them out in order, and returns when all are done.
// No two calls with the same worker overlap, so worker, which is below Workers(), may index scratch memory.
// If a call panics, For panics on its caller's goroutine once the others have ended, so that the caller can recover.
func For(n int, do func(worker, i int)) {
	var next, working atomic.Int64
	var failure atomic.Pointer[string]
	work := func(worker int) {
		defer func() {
			if cause := recover(); cause != nil {
				failure.CompareAndSwap(nil, new(fmt.Sprintf("%v\n\n%s", cause, debug.Stack())))
				next.Store(int64(n))
			}
		}()
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			do(worker, i)
		}
	}
	// A helper that gets no thread until the work is done is not waited for. It then finds the gate shut.
	// Where all threads are at work already, such as on an outer loop, none is asked.
	var gate sync.RWMutex
	for worker := 1; worker < min(n, Workers()) && int(engaged.Load()) < Workers()-1; worker++ {
		engaged.Add(1)
		start(func() {
			if gate.TryRLock() {
				working.Add(1)
				defer working.Add(-1)
				defer gate.RUnlock()
				work(worker)
			}
			awake <- struct{}{}
			engaged.Add(-1)
		})
	}
	work(0)
	spinUntil(func() bool { return working.Load() == 0 })
	gate.Lock()
	if cause := failure.Load(); cause != nil {
		panic(*cause)
	}
}

// Tiles cuts the range from 0 to n into tiles of the given size and calls do for each.
func Tiles(n, size int, do func(from, to int)) {
	Spread((n+size-1)/size, func(_, tile int) { do(tile*size, min(n, (tile+1)*size)) })
}
