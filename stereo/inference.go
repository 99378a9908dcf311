package stereo

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/liftcrf/liftcrf/stereo/kind"
)

// Inference holds the settings of liftcrf eval and predict, with the fields of [kind.Inference]. Start from [DefaultInference].
type Inference kind.Inference

// DefaultInference returns the settings that validation applies a model with, and liftcrf eval and predict when there are no flags.
func DefaultInference(m *Model) Inference {
	s := Inference(m.kind().Traits().Inference)
	s.Solving, s.Pairwise = m.Solving, m.Pairwise
	return s
}

// Predictor returns the predictor of a model with these settings, or says why they do not suit it.
func (s Inference) Predictor(m *Model) (*Predictor, error) {
	p := &Predictor{Model: m, Inference: s}
	if _, err := p.job(); err != nil {
		return nil, err
	}
	return p, nil
}

// SetScale takes the scale from the settings half and fine, if either is given.
func (s *Inference) SetScale(half, fine bool) error {
	switch {
	case half && fine:
		return errors.New("give `half` or `fine`, but not both")
	case half:
		s.Scale = kind.HalfSize
	case fine:
		s.Scale = kind.DoubleSize
	}
	return nil
}

// PostProcessing names the steps that run after the solver.
func (s Inference) PostProcessing() []string {
	steps := []string{}
	if s.Subpixel {
		steps = append(steps, "subpixel")
	}
	if s.CrossCheck {
		steps = append(steps, "cross-check")
	}
	if s.Detail {
		steps = append(steps, "detail")
	}
	if s.Vote {
		steps = append(steps, "vote")
	}
	return steps
}

// String sums up the settings that are in effect.
func (p *Predictor) String() string {
	s, err := p.InEffect()
	if err != nil {
		return err.Error()
	}
	parts := []string{fmt.Sprint(s.Labels, " labels"), strings.TrimSpace(s.Solver + " at level " + s.Level)}
	if s.Labels == 0 {
		parts[0] = p.Model.kind().Traits().Search
	}
	if s.Level == "unary" {
		parts[1] = "no CRF"
	}
	if s.Fast {
		parts = append(parts, "fast")
	}
	if s.Scale != kind.FullSize {
		parts = append(parts, s.Scale.String()+" size")
	}
	return strings.Join(append(parts, cmp.Or(strings.Join(s.PostProcessing(), ", "), "no post-processing")), ", ")
}
