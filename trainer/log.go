package trainer

import (
	"cmp"

	"github.com/liftcrf/liftcrf/internal/traits"
)

// An Epoch is the record of one epoch. Loss, Clusters and ActiveRatio are means over its samples.
type Epoch struct {
	Stage int    `json:"stage"`
	Epoch int    `json:"epoch"` // within the stage, from 1; 0 is the start
	Level string `json:"level"`

	Steps   int `json:"steps"`
	Samples int `json:"samples"`
	Skipped int `json:"skipped"` // samples without truth, which Samples leaves out

	Loss        float64 `json:"loss"`                   // for each node with truth
	Clusters    float64 `json:"clusters,omitempty"`     // nodes of the CRF that was solved
	ActiveRatio float64 `json:"active_ratio,omitempty"` // percentage of its labels that were active
	Work        Work    `json:"work"`

	Audit      *traits.Audit `json:"audit,omitempty"` // the epoch's last one, at ground level
	Validation *Score        `json:"validation,omitempty"`
	Seconds    Seconds       `json:"seconds"`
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

	Exchange float64 `json:"exchange,omitempty"` // waiting for a team's other ranks, and summing the gradients
}

// Training returns the time without validation.
func (s Seconds) Training() float64 { return s.Data + s.Network + s.Lifting + s.Inference + s.Exchange }

// A tally is an Epoch in progress, which holds sums in place of means.
type tally Epoch

func (t *tally) merge(other tally) {
	t.Samples += other.Samples
	t.Skipped += other.Skipped
	t.Loss += other.Loss
	t.Clusters += other.Clusters
	t.ActiveRatio += other.ActiveRatio
	t.Work.add(other.Work)
	t.Seconds.Data += other.Seconds.Data
	t.Seconds.Network += other.Seconds.Network
	t.Seconds.Lifting += other.Seconds.Lifting
	t.Seconds.Inference += other.Seconds.Inference
	t.Seconds.Exchange += other.Seconds.Exchange
	t.Audit = cmp.Or(other.Audit, t.Audit)
}

func (t tally) mean() Epoch {
	samples := float64(max(t.Samples, 1))
	t.Loss /= samples
	t.Clusters /= samples
	t.ActiveRatio /= samples
	return Epoch(t)
}
