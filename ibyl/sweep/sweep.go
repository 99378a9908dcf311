// Package sweep measures pruned solvers against a direct one, with the four figures of the IbyL poster.
package sweep

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/schedules"
)

// A contender is one way to solve the scenes, with its figures on each so far.
type contender struct {
	Name   string  `json:"name"`
	Lambda float64 `json:"lambda,omitempty"` // if it prunes by IbyL
	Keep   int     `json:"keep,omitempty"`   // if it keeps each node's best labels
	solver crf.Solver

	Median figures   `json:"median"`
	Scenes []figures `json:"scenes"`
}

// figures compare a solve with the direct one. Shares are in percent.
type figures struct {
	Seconds     float64 `json:"seconds"`
	SpeedUp     float64 `json:"speed_up"`
	Active      float64 `json:"active_labels"`
	EnergyRatio float64 `json:"energy_ratio"` // 1 + (E - E_direct) / |E_direct|, so that more is worse for either sign
	Gap         float64 `json:"gap"`          // (E - E_best) / (E_cheapest - E_best)
	Agreement   float64 `json:"agreement"`    // with the best labelling that any contender found
}

// A Sweep is a list of contenders. The first is the direct solver. It prints as a table, and its JSON is sweep.json.
type Sweep struct {
	Scenes     []string     `json:"scenes"`
	Contenders []*contender `json:"contenders"`
	Warnings   []string     `json:"-"` // from [Run], for the user to read
}

// newSweep returns the sweep of base: direct, on the pyramid with no pruning, with each pruner, and with each number
// of cheapest labels. The pyramid is that of [schedules.Pruned] or, with oneSolver, the poster's: base at every scale.
func newSweep(base crf.Solver, oneSolver bool, pruners []*ibyl.Pruner, keep []int) *Sweep {
	pyramid := func(pruner *ibyl.Pruner) crf.Solver {
		if oneSolver {
			return &ibyl.Solver{Base: base, Pruner: pruner}
		}
		return schedules.Pruned(base, pruner)
	}
	s := &Sweep{Contenders: []*contender{{Name: "direct", solver: base}, {Name: "pyramid, no pruning", solver: pyramid(nil)}}}
	for _, p := range pruners {
		s.Contenders = append(s.Contenders, &contender{Name: fmt.Sprint("λ = ", p.Lambda()), Lambda: p.Lambda(), solver: pyramid(p)})
	}
	for _, k := range keep {
		s.Contenders = append(s.Contenders, &contender{Name: fmt.Sprint(k, " cheapest labels"), Keep: k, solver: keepBest{base, k}})
	}
	return s
}

// measure lets the contenders solve a scene in turn, for some rounds, and records each one's median time.
func (s *Sweep) measure(ctx context.Context, scene string, m *crf.Model, rounds int) error {
	results, seconds := make([]crf.Result, len(s.Contenders)), make([][]float64, len(s.Contenders))
	for range rounds {
		for k, c := range s.Contenders {
			result, took, err := timed(ctx, c.solver, m)
			if err != nil {
				return fmt.Errorf("%s: %w", scene, err)
			}
			results[k], seconds[k] = result, append(seconds[k], took)
		}
	}
	direct, cheapest := results[0], m.Energy(m.Cheapest())
	best := slices.MinFunc(results, func(a, b crf.Result) int { return cmp.Compare(a.Energy, b.Energy) })
	s.Scenes = append(s.Scenes, scene)
	for k, c := range s.Contenders {
		c.add(figures{
			Seconds: median(seconds[k]), SpeedUp: ratio(median(seconds[0]), median(seconds[k])), Active: 100 * results[k].ActiveRatio,
			EnergyRatio: 1 + ratio(results[k].Energy-direct.Energy, math.Abs(direct.Energy)),
			Gap:         100 * crf.Gap(results[k].Energy, best.Energy, cheapest),
			Agreement:   100 * agreement(results[k].Labelling, best.Labelling),
		})
	}
	return nil
}

// timed solves a model, after collecting the garbage of whatever ran before.
func timed(ctx context.Context, solver crf.Solver, m *crf.Model) (result crf.Result, seconds float64, err error) {
	runtime.GC()
	began := time.Now()
	result, err = solver.Solve(ctx, m, nil)
	return result, time.Since(began).Seconds(), err
}

func (c *contender) add(f figures) {
	c.Scenes = append(c.Scenes, f)
	for _, field := range []func(*figures) *float64{
		func(f *figures) *float64 { return &f.Seconds }, speedUp, active, energyRatio, gap, agreed,
	} {
		var values []float64
		for k := range c.Scenes {
			values = append(values, *field(&c.Scenes[k]))
		}
		*field(&c.Median) = median(values)
	}
}

func speedUp(f *figures) *float64     { return &f.SpeedUp }
func active(f *figures) *float64      { return &f.Active }
func energyRatio(f *figures) *float64 { return &f.EnergyRatio }
func gap(f *figures) *float64         { return &f.Gap }
func agreed(f *figures) *float64      { return &f.Agreement }

// median returns the middle one of some values, or the mean of the middle two.
func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// ratio is 0 where there is nothing to divide by.
func ratio(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}

func agreement(x, y crf.Labelling) float64 {
	var different float64
	for i := range x {
		if x[i] != y[i] {
			different++
		}
	}
	return 1 - ratio(different, float64(len(x)))
}

// String returns the table of medians.
func (s *Sweep) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "medians over %s\n", strings.Join(s.Scenes, ", "))
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\tseconds\tspeed-up\tactive labels\tenergy ratio\tgap\tagreement\t")
	for _, c := range s.Contenders {
		f := c.Median
		fmt.Fprintf(table, "%s\t%.3f\t%.1f\t%.1f%%\t%.4f\t%.2f%%\t%.1f%%\t\n", c.Name, f.Seconds, f.SpeedUp, f.Active, f.EnergyRatio, f.Gap, f.Agreement)
	}
	_ = table.Flush() // a Builder never fails
	return text.String()
}

// keepBest is the control that learns nothing: Base solves the model with only each node's K cheapest labels.
// It takes no start.
type keepBest struct {
	Base crf.Solver
	K    int
}

// Solve solves a model that has no active lists.
func (s keepBest) Solve(ctx context.Context, m *crf.Model, _ crf.Labelling) (crf.Result, error) {
	k := min(s.K, m.Labels())
	lists := &crf.Active{Start: make([]int64, m.Nodes+1), Labels: m.Soften().Best(k)}
	for i := range m.Nodes {
		lists.Start[i+1] = int64((i + 1) * k)
		slices.Sort(lists.Of(i))
	}
	return s.Base.Solve(ctx, m.Restrict(lists), nil)
}
