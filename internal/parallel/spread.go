package parallel

import "sync/atomic"

// A span holds the items that a worker has left, in a cache line of its own.
type span struct {
	taken atomic.Int64 // from either end
	next  atomic.Int64
	last  atomic.Int64
	_     [128]byte
}

// Spread is [For] in another order: each worker has an equal run of the items, and then helps the others from the ends of theirs.
// In a series of loops over the same rows, a worker so finds its rows in its own cache. On some processors, another core's is as far as the memory.
func Spread(n int, do func(worker, i int)) {
	spans := make([]span, min(n, Workers()))
	For(len(spans), func(worker, _ int) {
		for k := range spans {
			owner := (worker + k) % len(spans)
			s, from, to := &spans[owner], owner*n/len(spans), (owner+1)*n/len(spans)
			for int(s.taken.Add(1)) <= to-from {
				if k == 0 {
					do(worker, from+int(s.next.Add(1))-1)
				} else {
					do(worker, to-int(s.last.Add(1)))
				}
			}
		}
	})
}
