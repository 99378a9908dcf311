package trainer

import "sync"

// samples returns this rank's for a step, and starts to draw those of the next beside it.
// None are drawn beyond the epoch, so the task is at rest while it is tuned and validated.
func (t *Trainer) samples(epoch span, step int) ([]*Sample, error) {
	if t.ahead == nil {
		t.ahead = t.drawing(epoch, step)
	}
	samples, err := t.ahead()
	t.ahead = nil
	if err == nil && step+1 < epoch.steps {
		t.ahead = t.drawing(epoch, step+1)
	}
	return samples, err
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
	if wait := t.ahead; wait != nil {
		t.ahead = nil
		_, _ = wait()
	}
}
