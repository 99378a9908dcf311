package run

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/stereo"
)

// Checkpoints and the names of a comparison's folders hold these fingerprints, so their forms cannot change.

// PairsFingerprint identifies the images, their order and their split, wherever they lie and whatever their names.
// Of the truth it covers only the range and the number of pixels.
func (d *Data) PairsFingerprint() string {
	return d.fingerprint(func(p dataset.Summary) string { return fmt.Sprintln(p.Fingerprint, p.Labelled, p.Least, p.Greatest) })
}

// TruthFingerprint identifies every value of the truth.
func (d *Data) TruthFingerprint() string {
	return d.fingerprint(func(p dataset.Summary) string { return p.TruthFingerprint + "\n" })
}

func (d *Data) fingerprint(line func(dataset.Summary) string) string {
	h := sha256.New()
	for _, survey := range []*dataset.Survey{d.TrainingSurvey, d.ValidationSurvey} {
		for _, pair := range survey.Pairs {
			fmt.Fprint(h, line(pair))
		}
		fmt.Fprintln(h)
	}
	return shortSum(h)
}

// Fingerprint identifies a model by the values of all its parts, whichever format its file has.
func Fingerprint(m *stereo.Model) string {
	h := sha256.New()
	add := func(part string, weights []float32) {
		fmt.Fprintln(h, part, len(weights))
		_ = binary.Write(h, binary.LittleEndian, weights) // a hash cannot fail
	}
	add("network", m.Network.Weights())
	if m.Edges != nil {
		add("edges", m.Edges.Weights())
	}
	if m.Voter != nil {
		add("voter", m.Voter.Weights())
	}
	if m.Temperature != 0 || m.Detail != nil {
		fmt.Fprintln(h, "temperature", m.Temperature, "detail", m.Detail)
	}
	for _, f := range fields.Of(m.Pairwise) {
		if !f.Zero {
			fmt.Fprintln(h, f.Key, f.Value)
		}
	}
	pruner, _ := json.Marshal(m.Pruner) // its numbers are finite
	fmt.Fprintln(h, m.Labels, string(pruner), m.TrainedOn)
	return shortSum(h)
}

func shortSum(h hash.Hash) string { return fmt.Sprintf("%x", h.Sum(nil)[:12]) }

// StartFingerprint identifies what a run takes from the model that it starts from.
func StartFingerprint(m *stereo.Model) string {
	used := *m
	used.Labels, used.Pairwise, used.Pruner = 0, stereo.Pairwise{}, nil
	return Fingerprint(&used)
}
