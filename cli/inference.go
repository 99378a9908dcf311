package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
)

// inferenceFlags say which model eval and predict apply, and how.
type inferenceFlags struct {
	model             string
	noCRF, half, fine bool
	names             []string // of the flags that are settings
	given             override[stereo.Inference]
	changed           func(flag string) bool
}

func newInferenceFlags(flags *pflag.FlagSet) *inferenceFlags {
	f, s := &inferenceFlags{changed: flags.Changed}, stereo.Inference{}
	flags.StringVar(&f.model, "model", "", "a `MODEL`: built-in, synthetic, a file, or the folder of a run (default: built-in, which is not for commercial use)")
	flags.BoolVar(&f.noCRF, "no-crf", false, "solve no CRF, and keep the model's other steps")
	flags.IntVar(&s.Labels, "labels", 0, "search the disparities 0 to `N`-1 (default: all for a cascade, chosen for each pair by a pyramid, and a chain's own)")
	flags.StringVar(&s.Solver, "solver", "", "the CRF's solver, by `NAME`: "+strings.Join(schedules.SolverNames(), ", ")+" (default: the model's; a cascade takes none)")
	flags.IntVar(&s.Iterations, "iterations", 0, "stop the solver after `N` iterations; 0 runs until the energy stops falling (default: the model's; a cascade takes none)")
	flags.StringVar(&s.Level, "level", "", "solve at this `LEVEL` (default: the model's; ground uses its pruner)")
	flags.BoolVar(&s.Subpixel, "subpixel", true, "give disparities between the labels")
	flags.BoolVar(&s.CrossCheck, "cross-check", false, "find the right view too, and fill what it cannot see (default: on; a cascade has none)")
	flags.BoolVar(&s.Detail, "detail", false, "let a pyramid's full-size CRF place depth edges to the pixel (default: on if the model has one)")
	flags.BoolVar(&s.Vote, "vote", false, "let a learned vote correct the disparities (default: on if the model has one; a cascade has none)")
	flags.BoolVar(&s.Fast, "fast", false, "trade accuracy for time: a cascade stops at cells of 4x4 pixels, a pyramid leaves out its CRFs, and a chain works at half the size")
	flags.BoolVar(&f.half, "half", false, "work at half the size")
	flags.BoolVar(&f.fine, "fine", false, "work at twice the size, which keeps fine structures; without --labels, a small pair is matched at both sizes")
	deviceFlag(flags, &s.Device)
	settings := []string{"labels", "solver", "iterations", "level", "subpixel", "cross-check", "detail", "vote", "fast", "device"}
	f.names = append([]string{"half", "fine"}, settings...)
	f.given = func(to *stereo.Inference) error { return flagOverride(flags, &s, settings)(to) }
	return f
}

func deviceFlag(flags *pflag.FlagSet, device *nn.Device) {
	flags.TextVar(device, "device", nn.Device(""), "run on `DEVICE`: cpu (default), cuda or opencl; :N picks a GPU")
}

// newPredictor opens a model, and returns its predictor.
func (a *app) newPredictor(name string, f *inferenceFlags) (*stereo.Predictor, error) {
	model, err := stereo.Open(name)
	if err != nil {
		return nil, err
	}
	s := stereo.DefaultInference(model)
	if f.noCRF {
		s.Detail = false // it is a CRF too
	}
	scale := func(s *stereo.Inference) error { return s.SetScale(f.half, f.fine) }
	if err := apply(&s, f.given, scale, setOverride[stereo.Inference](a.sets)); err != nil {
		return nil, err
	}
	if f.noCRF {
		if s.Level != stereo.DefaultInference(model).Level && !strings.EqualFold(s.Level, "unary") {
			return nil, usage.Errorf("give --level or --no-crf, but not both")
		}
		s.Level = "unary"
	}
	s.Levels = a.Levels
	predictor, err := s.Predictor(model)
	if err != nil {
		return nil, wrongCall(err)
	}
	return predictor, wrongCall(f.checkUsed(predictor))
}

// checkUsed refuses a flag that would do nothing.
func (f *inferenceFlags) checkUsed(p *stereo.Predictor) error {
	used, err := p.InEffect()
	switch {
	case err != nil:
		return err
	case f.changed("vote") && p.Vote && !used.Vote:
		return errors.New("the model has no vote, so leave out --vote")
	case f.changed("detail") && p.Detail && !used.Detail:
		return errors.New("the model has no full-size CRF, or --fast leaves that out, so leave out --detail")
	case used.Level == "unary" && (f.changed("solver") || f.changed("iterations") || f.changed("level") && !strings.EqualFold(p.Level, "unary")):
		return errors.New("these flags solve no CRF, so leave out --solver, --iterations and --level")
	}
	return nil
}

// sayChoices tells the user what the predictor chose, if it chose anything.
func (a *app) sayChoices(c stereo.Choices) {
	if c.Pairs > 0 {
		fmt.Fprintln(a.Stderr, c)
	}
}
