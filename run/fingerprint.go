package run

import (
	"crypto/sha256"
	"fmt"

	"github.com/liftcrf/liftcrf/internal/surveys"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/trainer"
)

// Checkpoints and the names of a comparison's folders hold these fingerprints, so their forms cannot change.

// PairsFingerprint identifies the images, their order and their split, wherever they lie and whatever their names.
// Of the truth it covers only the range and the number of pixels.
func (d *Data) PairsFingerprint() string {
	return d.fingerprint(func(p surveys.Summary) string { return fmt.Sprintln(p.Fingerprint, p.Labelled, p.Least, p.Greatest) })
}

// TruthFingerprint identifies every value of the truth.
func (d *Data) TruthFingerprint() string {
	return d.fingerprint(func(p surveys.Summary) string { return p.TruthFingerprint + "\n" })
}

func (d *Data) fingerprint(line func(surveys.Summary) string) string {
	h := sha256.New()
	for _, survey := range []*surveys.Survey{d.trainingSurvey, d.ValidationSurvey} {
		for _, pair := range survey.Pairs {
			fmt.Fprint(h, line(pair))
		}
		fmt.Fprintln(h)
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:12])
}

// StartFingerprint identifies what a run takes from the model that it starts from.
func StartFingerprint(m *stereo.Model) string {
	used := *m
	used.Labels, used.Pairwise, used.Pruner, used.Solving = 0, stereo.Pairwise{}, nil, kind.Solving{}
	return used.Fingerprint()
}

// lossesFingerprint tells a run's log from one that lacks a line, or is another run's.
func lossesFingerprint(log []trainer.Epoch) string {
	h := sha256.New()
	for _, epoch := range log {
		fmt.Fprintln(h, epoch.Stage, epoch.Epoch, epoch.Loss)
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:12])
}
