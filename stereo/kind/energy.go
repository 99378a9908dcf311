package kind

import (
	"errors"
	"math"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/trainer"
)

// Pairwise is what two neighbouring pixels pay for differing in disparity:
//
//	Weight · exp(-Contrast · |Δgrey|^0.9) · min(|Δdisparity| - Discount, Truncation)
//
// with grey from 0 to 1, slightly blurred. Contrast 0 and Truncation 1 make it the LIFT paper's Potts term.
// A Discount, from 0 to 1, makes steps of one label cheap, as slanted surfaces need them to be.
//
// A pixel's neighbours are the four beside it. Diagonal, if positive, adds the four at its corners, and LongRange the four
// that lie Reach pixels away along its row and column. Each is a factor on the weight of those edges.
type Pairwise struct {
	Weight     float64 `toml:"weight" json:"weight" comment:"the cost of neighbours that differ by one label"`
	Contrast   float64 `toml:"contrast" json:"contrast" comment:"how quickly that cost falls at an edge in the image"`
	Truncation float64 `toml:"truncation" json:"truncation" comment:"the difference in labels beyond which the cost stays the same"`
	Discount   float64 `toml:"discount" json:"discount,omitempty" comment:"is subtracted from each difference"`

	Diagonal  float64 `toml:"diagonal" json:"diagonal,omitempty" comment:"a factor on the weight of edges to the corner pixels; 0 leaves them out"`
	LongRange float64 `toml:"long_range" json:"long_range,omitempty" comment:"the same for edges along rows and columns that are reach pixels long"`
	Reach     int     `toml:"reach" json:"reach,omitempty" comment:"the length of the long-range edges, in pixels"`
}

// Check reports the first value that cannot work.
func (p Pairwise) Check() error {
	if !usable(p.Weight, p.Contrast, p.Truncation) {
		return errors.New("the pairwise weight, contrast and truncation must be numbers from 0 to a million")
	}
	if !(p.Discount >= 0 && p.Discount <= 1) {
		return errors.New("the pairwise discount must be from 0 to 1")
	}
	if !usable(p.Diagonal, p.LongRange) {
		return errors.New("the pairwise diagonal and long_range must be numbers from 0 to a million")
	}
	if p.Reach < 0 || p.LongRange > 0 && p.Reach < 2 {
		return errors.New("the pairwise long_range needs a reach of at least 2 pixels")
	}
	return nil
}

func usable(values ...float64) bool {
	for _, v := range values {
		if !(v >= 0 && v <= 1e6) {
			return false
		}
	}
	return true
}

// A Margin is the loss by which a wrong disparity should lose to the truth in stage 2:
//
//	Scale · min(max(|disparity - truth| - Slack, 0), Limit)
type Margin struct {
	Scale float64 `toml:"scale" comment:"the loss for each pixel of error"`
	Slack float64 `toml:"slack" comment:"errors up to this cost nothing"`
	Limit float64 `toml:"limit" comment:"the error beyond which the loss stays the same"`
}

// Check reports values that cannot work.
func (m Margin) Check() error {
	if !usable(m.Scale, m.Slack, m.Limit) {
		return errors.New("the margin's scale, slack and limit must be numbers from 0 to a million")
	}
	return nil
}

// Sample returns a sample with stage 2's truth and loss, and no images or Model. The truth is in labels, and may lie
// between two. Truth beyond the labels counts as unknown.
func (m Margin) Sample(truth []float32, labels int) (*trainer.Sample, error) {
	nearest := make(crf.Labelling, len(truth))
	for i, d := range truth {
		nearest[i] = trainer.Unknown
		if d >= 0 && d <= float32(labels-1) {
			nearest[i] = int32(math.Round(float64(d)))
		}
	}
	return &trainer.Sample{
		Input:       nn.Input{Labels: labels},
		Truth:       nearest,
		Loss:        func(node int, margins []float32) { m.fill(margins, float64(truth[node])) },
		MarginScale: m.Scale,
	}, m.Check()
}

// fill writes the margin of each label.
func (m Margin) fill(margins []float32, truth float64) {
	for d := range margins {
		margins[d] = float32(m.Scale * m.Limit)
	}
	reach := m.Slack + m.Limit
	for d := max(0, int(truth-reach)); d <= min(len(margins)-1, int(truth+reach)); d++ {
		margins[d] = float32(m.Scale * min(max(math.Abs(float64(d)-truth)-m.Slack, 0), m.Limit))
	}
}
