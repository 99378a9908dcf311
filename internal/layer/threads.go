package layer

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/liftcrf/liftcrf/internal/parallel"
)

// patience is how long a thread that has run out of work stays awake for more. A layer of a crop takes about
// a millisecond. A thread that sleeps between two wakes late, and often on the core of the thread that woke it.
const patience = time.Millisecond

var (
	awake  = make(chan struct{}, 1<<12) // a token for each helper that is looking for an offer
	offers = make(chan func(), 1<<12)
)

// For is parallel.For, for calls that follow each other closely.
func For(n int, do func(worker, i int)) {
	var next, working atomic.Int64
	work := func(worker int) {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			do(worker, i)
		}
	}
	var group sync.WaitGroup
	for worker := 1; worker < min(n, parallel.Workers()); worker++ {
		group.Add(1)
		working.Add(1)
		offer(func() {
			work(worker)
			awake <- struct{}{}
			group.Done()
			working.Add(-1)
		})
	}
	work(0)
	spinUntil(func() bool { return working.Load() == 0 })
	group.Wait()
}

// offer gives a job to a helper that is awake, or else to a new one. The job ends by adding a token to awake.
func offer(job func()) {
	select {
	case <-awake:
		offers <- job
	default:
		go help(job)
	}
}

func help(job func()) {
	for {
		job()
		spinUntil(func() bool { return len(offers) > 0 })
		select {
		case job = <-offers:
		case <-awake: // takes a token back, so that no offer will count on this helper
			return
		}
	}
}

func spinUntil(done func() bool) {
	for start := time.Now(); !done() && time.Since(start) < patience; {
		runtime.Gosched()
	}
}
