package ibyl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/crfkernel"
	"github.com/liftcrf/liftcrf/internal/fileio"
)

const version = 1

// maxFileBytes is far more than a pruner takes, which is a few kilobytes.
const maxFileBytes = 1 << 20

// MaxScales is the height of the tallest pyramid.
const MaxScales = 16

// A Pruner holds the classifiers of every scale. It comes from [Fit] or from JSON, which keeps it exactly.
// It never changes, so solvers may share it.
type Pruner struct{ stored stored }

// stored is the JSON form.
type stored struct {
	Version  int           `json:"version"`
	Lambda   float64       `json:"lambda"`
	Features []string      `json:"features"`
	Grouping string        `json:"grouping,omitempty"`
	FittedOn kind          `json:"fitted_on"`
	Scales   []classifiers `json:"scales"` // from the finest coarse scale up
}

// Lambda returns the λ that p was fitted with.
func (p *Pruner) Lambda() float64 { return p.stored.Lambda }

// ReadFile reads a pruner that [Pruner.WriteFile] wrote.
func ReadFile(path string) (*Pruner, error) {
	content, err := fileio.ReadFile(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	p := new(Pruner)
	text, err := fileio.DecodeText(content)
	if err == nil {
		err = p.UnmarshalJSON([]byte(text))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// WriteFile writes p as JSON. The file is whole or absent, even after a crash.
func (p *Pruner) WriteFile(path string) error {
	text, err := json.MarshalIndent(p, "", "  ")
	if err != nil {
		return err
	}
	return fileio.WriteBytes(path, append(text, '\n'))
}

// MarshalJSON implements [json.Marshaler].
func (p Pruner) MarshalJSON() ([]byte, error) { return json.Marshal(p.stored) }

// UnmarshalJSON implements [json.Unmarshaler]. It refuses anything that [Fit] could not have made.
func (p *Pruner) UnmarshalJSON(data []byte) error {
	var header struct{ Version int }
	if err := json.Unmarshal(data, &header); err != nil || header.Version < 1 {
		return errors.New("ibyl: this is not a pruner, which is a JSON object with a version")
	}
	if header.Version > version {
		return fmt.Errorf("ibyl: the pruner has format %d, and this program reads up to %d; update it", header.Version, version)
	}
	var s stored
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&s)
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return fmt.Errorf("ibyl: the pruner is damaged (%w); fit it again", err)
	}
	p.stored = s
	return nil
}

// UnmarshalJSON insists on a bias, which would otherwise be read as 0 if it were lost.
func (c *classifier) UnmarshalJSON(data []byte) error {
	var fields struct {
		Weights []float32
		Bias    *float32
	}
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	if fields.Bias == nil {
		return errors.New("a classifier has no bias")
	}
	*c = classifier{fields.Weights, *fields.Bias}
	return nil
}

func (s *stored) check() error {
	switch {
	case !(s.Lambda > 0):
		return fmt.Errorf("lambda is %v", s.Lambda)
	case len(s.Features) < posterFeatures || !slices.Equal(s.Features[:posterFeatures], builtinFeatures[:posterFeatures]):
		return fmt.Errorf("its features do not begin with %q", builtinFeatures[:posterFeatures])
	case len(s.Scales) == 0 || len(s.Scales) >= MaxScales:
		return fmt.Errorf("it has classifiers for %d scales", len(s.Scales))
	case !(min(s.FittedOn.UnaryDepth, s.FittedOn.JumpCost, s.FittedOn.StepCost) >= 0):
		return errors.New("a cost under fitted_on is negative")
	}
	for n, scale := range s.Scales {
		for _, c := range []classifier{scale.Smooth, scale.Discontinuous} {
			if len(c.Weights) != len(s.Features) || !crfkernel.Finite(c.Weights) || !crfkernel.Finite([]float32{c.Bias}) {
				return fmt.Errorf("a classifier of scale %d needs %d finite weights and a bias", n+1, len(s.Features))
			}
		}
	}
	return nil
}

func (p *Pruner) checkCustom(custom Custom) error {
	builtin := min(max(len(p.stored.Features)-len(custom.Features), posterFeatures), len(builtinFeatures))
	switch names := custom.featureNames(builtin); {
	case p.stored.Version == 0:
		return errors.New("ibyl: the pruner is empty; get one from Fit or from JSON")
	case !slices.Equal(names, p.stored.Features):
		return fmt.Errorf("ibyl: the pruner was fitted with the features %q, but the solver has %q", p.stored.Features, names)
	case custom.Grouping.Name != p.stored.Grouping:
		return fmt.Errorf("ibyl: the pruner was fitted with the grouping %q, but the solver has %q", p.stored.Grouping, custom.Grouping.Name)
	}
	return custom.check()
}

// A kind sums up the sizes of a model's costs, which are the units of the features.
type kind struct {
	UnaryDepth float64 `json:"unary_depth"` // how far a node's cheapest label lies below its mean
	StepCost   float64 `json:"step_cost"`   // the least that a change of label costs, over an edge of mean weight
	JumpCost   float64 `json:"jump_cost"`   // and the most
}

// kindRatio is how much a cost may differ from the fitted one. Scenes of one kind stay well within it.
const kindRatio = 3

// Suits returns an error if m is unlike the models that p was fitted on. Such a model is still solved, but p
// may keep too many of its labels or too few, so the error is meant as a warning. m must pass [crf.Model.Check].
func (p *Pruner) Suits(m *crf.Model) error {
	fitted, given := p.stored.FittedOn, kindOf(m.Soften())
	for _, c := range []struct {
		what          string
		fitted, given float64
	}{
		{"a node's cheapest label lies below its mean by", fitted.UnaryDepth, given.UnaryDepth},
		{"the smallest change of label over an edge costs", fitted.StepCost, given.StepCost},
		{"the largest change of label over an edge costs", fitted.JumpCost, given.JumpCost},
	} {
		if c.given > kindRatio*c.fitted || c.fitted > kindRatio*c.given {
			return fmt.Errorf("ibyl: the pruner was fitted for another kind of model: on average %s %.3g here, and %.3g there; fit one on a model like this",
				c.what, c.given, c.fitted)
		}
	}
	return nil
}

func kindOf(m *crf.Model) kind {
	const sampled = 2000
	var k kind
	nodes := min(m.Nodes, sampled)
	for n := range nodes {
		_, costs := m.Node(n * m.Nodes / nodes)
		cheapest := float64(slices.Min(costs))
		for _, cost := range costs {
			k.UnaryDepth += (float64(cost) - cheapest) / float64(len(costs)*nodes)
		}
	}
	var step, jump float32
	for a := range int32(m.Labels()) {
		for _, v := range m.Distance.Row(a) {
			if change := v - m.Distance.At(a, a); change > 0 {
				step, jump = min(cmp.Or(step, change), change), max(jump, change)
			}
		}
	}
	weight := meanWeight(m)
	k.StepCost, k.JumpCost = weight*float64(step), weight*float64(jump)
	return k
}

func (k *kind) add(other kind, share float64) {
	k.UnaryDepth += share * other.UnaryDepth
	k.StepCost += share * other.StepCost
	k.JumpCost += share * other.JumpCost
}
