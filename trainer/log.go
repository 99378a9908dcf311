package trainer

import (
	"cmp"

	"github.com/liftcrf/liftcrf/schedules"
)

// An Epoch is the record of one epoch. Loss, Clusters and ActiveRatio are means over its samples.
type Epoch struct {
	Stage int    `json:"stage"`
	Epoch int    `json:"epoch"` // within the stage, from 1; 0 if stage 1 has no epochs
	Level string `json:"level"`

	Steps   int `json:"steps"`
	Samples int `json:"samples"`
	Skipped int `json:"skipped"` // samples without truth, which Samples leaves out

	Loss        float64 `json:"loss"`                   // for each node with truth
	Clusters    float64 `json:"clusters,omitempty"`     // nodes of the CRF that was solved
	ActiveRatio float64 `json:"active_ratio,omitempty"` // percentage of its labels that were active
	Work        Work    `json:"work"`

	Audit      *schedules.Audit `json:"audit,omitempty"` // the epoch's last one, at ground level
	Validation *Score           `json:"validation,omitempty"`
	Seconds    Seconds          `json:"seconds"`
}

// Work says where an epoch's time went without asking a clock, so that it may decide things.
type Work struct {
	Network   int64 `json:"network"`   // multiplications of the plain forward passes
	Lifting   int64 `json:"lifting"`   // crf.Result.Work outside the base solver
	Inference int64 `json:"inference"` // crf.Result.Work inside it
}

func (w *Work) add(other Work) {
	w.Network += other.Network
	w.Lifting += other.Lifting
	w.Inference += other.Inference
}

// Seconds says where an epoch's time went.
type Seconds struct {
	Data       float64 `json:"data"`
	Network    float64 `json:"network"`
	Lifting    float64 `json:"lifting"`   // clustering, coarsening, pruning and fitting the pruner
	Inference  float64 `json:"inference"` // inside the base solver
	Validation float64 `json:"validation"`
}

// Training returns the time without validation.
func (s Seconds) Training() float64 { return s.Data + s.Network + s.Lifting + s.Inference }

// A tally is an Epoch in progress, which holds sums in place of means.
type tally Epoch

func (t *tally) add(o outcome) {
	if o.skipped {
		t.Skipped++
		return
	}
	t.Samples++
	t.Loss += o.loss
	t.Clusters += float64(o.solution.Clusters)
	t.ActiveRatio += 100 * o.solution.ActiveRatio
	t.Work.add(o.work)
	t.Seconds.Network += o.seconds.Network
	t.Seconds.Lifting += o.seconds.Lifting
	t.Seconds.Inference += o.seconds.Inference
	t.Audit = cmp.Or(o.audit, t.Audit)
}

func (t tally) mean() Epoch {
	samples := float64(max(t.Samples, 1))
	t.Loss /= samples
	t.Clusters /= samples
	t.ActiveRatio /= samples
	return Epoch(t)
}
