package trainer

import (
	"sync"

	"github.com/liftcrf/liftcrf/internal/parallel"
)

// samples returns this rank's for a step, and starts to draw those of the next ones beside it.
// None are drawn beyond the epoch, so the task is at rest while it is tuned and validated.
func (t *Trainer) samples(epoch span, step int) ([]*Sample, error) {
	t.drawAhead(epoch, step)
	samples, err := t.ahead[0]()
	if t.ahead = t.ahead[1:]; err == nil {
		t.drawAhead(epoch, step+1)
	}
	return samples, err
}

// drawAhead has as many steps' samples under way as the task allows, from the first on.
func (t *Trainer) drawAhead(epoch span, first int) {
	most := 1
	if task, ok := t.task.(concurrentTask); ok && task.SamplesConcurrently() {
		most = max(parallel.Workers()/2, 1)
	}
	for step := first + len(t.ahead); step < min(first+most, epoch.steps); step++ {
		t.ahead = append(t.ahead, t.drawing(epoch, step))
	}
}

// drawing draws a step's samples on a goroutine of its own. The function that it returns waits for them, and passes on a panic.
func (t *Trainer) drawing(epoch span, step int) func() ([]*Sample, error) {
	draws := t.share(t.plan.batch(epoch, step))
	wait := sync.OnceValues(func() (samples []*Sample, err error) {
		for _, d := range draws {
			sample, err := t.task.Sample(d.item, d.seed)
			if err != nil {
				return nil, err
			}
			samples = append(samples, sample)
		}
		return samples, nil
	})
	go func() {
		defer func() { _ = recover() }() // the caller of wait gets the same panic
		_, _ = wait()
	}()
	return wait
}

// discardSamples waits for those that are being drawn, so that no work outlasts [Trainer.Run].
func (t *Trainer) discardSamples() {
	ahead := t.ahead
	t.ahead = nil
	for _, wait := range ahead {
		_, _ = wait()
	}
}
