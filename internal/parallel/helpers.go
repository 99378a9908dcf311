package parallel

import (
	"runtime"
	"sync/atomic"
	"time"
)

// spinTime is how long a thread that has run out of work stays awake for more. A layer of a crop takes about
// a millisecond. A thread that sleeps between two wakes late, and often on the core of the thread that woke it.
const spinTime = time.Millisecond

var (
	awake = make(chan struct{}, 1<<12) // a token for each helper that is looking for a job
	jobs  = make(chan func(), 1<<12)

	engaged atomic.Int64 // helpers that have a job
)

// start gives a job to a helper that is awake, or else to a new one. The job ends by adding a token to awake.
func start(job func()) {
	select {
	case <-awake:
		jobs <- job
	default:
		go help(job)
	}
}

func help(job func()) {
	for {
		job()
		spinUntil(func() bool { return len(jobs) > 0 })
		select {
		case job = <-jobs:
		case <-awake: // takes a token back, so that no job will count on this helper
			return
		}
	}
}

func spinUntil(done func() bool) {
	for began := time.Now(); !done() && time.Since(began) < spinTime; {
		runtime.Gosched()
	}
}
