package collector

import (
	"runtime"
	"runtime/metrics"
	"testing"
)

func current() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestALargeHeapGrowsByAFifth(t *testing.T) {
	t.Setenv("GOGC", "")
	before := current()
	restore := Pace()
	if got := current(); got != 800 { // 32 MB of 4
		t.Errorf("a small heap may grow by %d%%", got)
	}
	large := make([]byte, 10*leastGrowth)
	for try := 0; try < 1000 && current() != percent; try++ {
		runtime.GC()
	}
	if got := current(); got != percent {
		t.Errorf("a large heap may grow by %d%%", got)
	}
	runtime.KeepAlive(large)
	restore()
	if got := current(); got != before {
		t.Errorf("the percentage was %d, and is now %d", before, got)
	}
}
