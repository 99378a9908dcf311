package trainer

import "github.com/liftcrf/liftcrf/schedules"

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
	ActiveRatio float64 `json:"active_ratio,omitempty"` // share of its labels that were active, from 0 to 1
	Work        int64   `json:"work,omitempty"`         // the sum of crf.Result.Work

	Audit      *schedules.Audit `json:"audit,omitempty"` // the epoch's last one, at ground level
	Validation *Score           `json:"validation,omitempty"`
	Seconds    Seconds          `json:"seconds"`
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

func (t *tally) add(o outcome, s Seconds) {
	if o.skipped {
		t.Skipped++
		return
	}
	t.Samples++
	t.Loss += o.loss
	t.Clusters += float64(o.solution.Clusters)
	t.ActiveRatio += o.solution.ActiveRatio
	t.Work += o.solution.Work
	t.Seconds.Network += s.Network
	t.Seconds.Lifting += s.Lifting
	t.Seconds.Inference += s.Inference
}

func (t tally) mean() Epoch {
	samples := float64(max(t.Samples, 1))
	t.Loss /= samples
	t.Clusters /= samples
	t.ActiveRatio /= samples
	return Epoch(t)
}
