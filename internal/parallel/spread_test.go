package parallel

import (
	"runtime"
	"sync/atomic"
	"testing"
)

func TestSpreadDoesEachItemOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for n := range 200 {
		runtime.GOMAXPROCS(1 + n/40)
		done := make([]atomic.Int32, n%40)
		Spread(len(done), func(_, i int) {
			done[i].Add(1)
			runtime.Gosched()
		})
		for i := range done {
			if times := done[i].Load(); times != 1 {
				t.Fatalf("item %d of %d was done %d times", i, len(done), times)
			}
		}
	}
}
