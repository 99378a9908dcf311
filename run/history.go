package run

import (
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// history returns the runs that made the model to start from, and this one up to its last whole epoch.
func (t *training) history() []kind.Run {
	earlier := t.provenance.History
	if t.settings.Init != "" && len(earlier) == 0 {
		earlier = []kind.Run{{}}
	}
	own := kind.Run{Terms: t.settings.Terms}
	own.Pairs, own.Rendered = t.Data.sources(t.settings)
	for _, epoch := range t.trainer.Log() {
		own.Crops += epoch.Samples
	}
	if own.Crops == 0 {
		return earlier
	}
	return append(slices.Clone(earlier), own)
}

// sources returns the number of recorded pairs to train on, and the share of the crops that are rendered.
func (d *Data) sources(s Settings) (pairs int, rendered float64) {
	if len(s.Data) == 0 {
		return 0, 1
	}
	scenes := map[*dataset.Entry]bool{}
	for _, entry := range d.Training.Entries {
		if entry.Draw != nil {
			scenes[entry] = true
			rendered++
		}
	}
	pairs = len(d.addTraining(nil)) - len(scenes)
	if len(scenes) == 0 {
		return pairs, s.Augmentation.Scenes
	}
	return pairs, rendered / float64(len(d.Training.Entries))
}
