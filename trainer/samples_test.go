package trainer

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// watched counts the calls of Sample that overlap. If it allows several, the first waits for another.
type watched struct {
	*stripes
	concurrent bool
	calls      atomic.Int32
	overlapped atomic.Bool
	second     chan struct{}
	once       sync.Once
}

func (w *watched) SamplesConcurrently() bool { return w.concurrent }

func (w *watched) Sample(item int, seed uint64) (*Sample, error) {
	defer w.calls.Add(-1)
	if w.calls.Add(1) > 1 {
		w.overlapped.Store(true)
		w.once.Do(func() { close(w.second) })
	}
	if runtime.Gosched(); w.concurrent {
		<-w.second
	}
	return w.stripes.Sample(item, seed)
}

func TestSamplesAreDrawnAtOnceOnlyIfTheTaskAllowsIt(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	var weights [][]float32
	for _, concurrent := range []bool{false, true} {
		task := &watched{stripes: newStripes(t, small), concurrent: concurrent, second: make(chan struct{})}
		train(t, task, testConfig(t, 1, "unpruned:2"))
		if task.overlapped.Load() != concurrent || task.calls.Load() != 0 {
			t.Errorf("allowed: %t, overlapped: %t, and %d calls outlast the run", concurrent, task.overlapped.Load(), task.calls.Load())
		}
		weights = append(weights, task.network.Weights())
	}
	if !slices.Equal(weights[0], weights[1]) {
		t.Error("the weights differ")
	}
}
