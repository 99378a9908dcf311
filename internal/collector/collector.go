// Package collector paces Go's garbage collector for a program whose heap is large arrays without pointers.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// Such a heap is cheap to collect, and costly to double, so it may grow by only a fifth. But at that rate a small one
// would be collected forty times before the first prediction, so it may always grow by leastGrowth.
const (
	percent     = 20
	leastGrowth = 32 << 20
	firstGoal   = 4 << 20 // the heap that Go scales by the percentage before any collection
)

// Pace sets the collector's percentage, and again after each collection, until restore is called. It leaves a user's own GOGC alone.
func Pace() (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	var mutex sync.Mutex
	before, restored := debug.SetGCPercent(-1), false
	var adjust func(struct{})
	adjust = func(struct{}) {
		mutex.Lock()
		defer mutex.Unlock()
		if restored {
			return
		}
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(int(max(percent, 100*leastGrowth/max(live[0].Value.Uint64(), firstGoal))))
		runtime.AddCleanup(new(*int), adjust, struct{}{}) // the next collection frees it
	}
	adjust(struct{}{})
	return func() {
		mutex.Lock()
		defer mutex.Unlock()
		restored = true
		debug.SetGCPercent(before)
	}
}
