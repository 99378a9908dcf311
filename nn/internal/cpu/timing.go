package cpu

import (
	"time"

	"github.com/liftcrf/liftcrf/internal/timing"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// partOf returns the name under which a kind's time counts.
func partOf(kind op.Kind) string {
	switch kind.(type) {
	case op.Convolution, op.Filter, op.Quantise, op.Dequantise:
		return "convolutions"
	case op.Correlate, op.CorrelateAt, op.PoolScores, op.UnitLength:
		return "correlations"
	case op.MinMarginals, op.ShortSweep:
		return "sweeps"
	case op.Top, op.Take, op.Lookup:
		return "ranking labels"
	}
	return "other layers"
}

// time runs the ith of a stage's steps.
func (w *worker) time(k *rowKernel, i, steps int) {
	if w.spent == nil {
		w.spent = make([]time.Duration, steps)
	}
	start := time.Now()
	k.run(&w.parts[i])
	w.spent[i] += time.Since(start)
}

// share adds the time that a stage took to the parts, in the proportions that the threads have spent on its steps.
func (m *Machine) share(parts timing.Parts, t *stage, took time.Duration) {
	if t.rows == 0 {
		parts[partOf(t.steps[0].Kind)] += took
		return
	}
	spent, total := make([]time.Duration, len(t.steps)), time.Duration(1)
	for _, w := range m.workers {
		for i, own := range w.spent {
			spent[i] += own
			total += own
		}
		w.spent = nil
	}
	for i, s := range t.steps {
		parts[partOf(s.Kind)] += time.Duration(float64(took) * float64(spent[i]) / float64(total))
	}
}
