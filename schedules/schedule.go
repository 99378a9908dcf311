// Package schedules says which solver each step of structured training uses.
//
// A [Schedule] is the Lift_Sched of the LIFT paper: a list of phases, each at one level. [Solvers] turns
// a phase into a [crf.Solver].
package schedules

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Phase is a stretch of training at one level. Its length is given in either epochs or steps.
type Phase struct {
	Level  string `toml:"level"`
	Epochs int    `toml:"epochs"`
	Steps  int    `toml:"steps"`

	Solver string  `toml:"solver"` // replaces the run's base solver, if set
	Rate   float64 `toml:"rate"`   // replaces the run's learning rate, if set
	Margin float64 `toml:"margin"` // replaces the scale of the run's margin, if set

	// Gain, if set, makes the phase adaptive: it ends early once its level stops paying, that is,
	// after an epoch whose loss is less than Gain percent below that of the phase's previous epoch.
	Gain float64 `toml:"gain"`
}

// CrossEntropy names the level that solves no CRF and goes on with stage 1's loss, as a control.
const CrossEntropy = "cross-entropy"

// A Schedule is a sequence of phases. As text it is the inline form that [Parse] reads.
type Schedule []Phase

// longestPhase keeps a slip of the keyboard from planning more epochs than memory holds.
const longestPhase = 1_000_000

// normalise puts names in lower case and checks everything that does not depend on the user's own levels.
func (p *Phase) normalise() error {
	p.Level, p.Solver = strings.ToLower(strings.TrimSpace(p.Level)), strings.ToLower(strings.TrimSpace(p.Solver))
	switch {
	case p.Level == "" || strings.ContainsAny(p.Level+p.Solver, ":,"):
		return errors.New("it needs the name of one level")
	case min(p.Epochs, p.Steps) != 0 || max(p.Epochs, p.Steps) == 0:
		return errors.New("it needs a positive number of either epochs or steps")
	case max(p.Epochs, p.Steps) > longestPhase:
		return fmt.Errorf("it may last at most %d epochs or steps", longestPhase)
	case !(p.Rate >= 0) || math.IsInf(p.Rate, 0):
		return fmt.Errorf("%v is not a learning rate", p.Rate)
	case !(p.Margin >= 0 && p.Margin <= 1e6):
		return fmt.Errorf("the margin is %v, and must be from 0 to a million", p.Margin)
	case !(p.Gain >= 0 && p.Gain <= 100):
		return fmt.Errorf("the gain is %v, and must be a percentage", p.Gain)
	}
	return nil
}

func (p Phase) inline() string {
	text := p.Level + ":" + strconv.Itoa(p.Epochs)
	if p.Steps > 0 {
		text = p.Level + ":" + strconv.Itoa(p.Steps) + "steps"
	}
	if p.Solver != "" {
		text += ":solver=" + p.Solver
	}
	if p.Rate != 0 {
		text += ":rate=" + strconv.FormatFloat(p.Rate, 'g', -1, 64)
	}
	if p.Margin != 0 {
		text += ":margin=" + strconv.FormatFloat(p.Margin, 'g', -1, 64)
	}
	if p.Gain != 0 {
		text += ":gain=" + strconv.FormatFloat(p.Gain, 'g', -1, 64)
	}
	return text
}

// String returns the inline form, or "none" for a schedule without phases.
func (s Schedule) String() string {
	if len(s) == 0 {
		return none
	}
	phases := make([]string, len(s))
	for i, p := range s {
		phases[i] = p.inline()
	}
	return strings.Join(phases, ",")
}

// MarshalText returns the inline form, so that a stored schedule depends on no file and no built-in.
func (s Schedule) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText accepts whatever [Parse] does.
func (s *Schedule) UnmarshalText(spec []byte) (err error) {
	*s, err = Parse(string(spec))
	return err
}
