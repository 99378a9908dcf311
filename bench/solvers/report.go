package main

import (
	"fmt"
	"image/color"
	"math"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/liftcrf/liftcrf/crf"
)

// A report measures each energy by how far it lies above the best one, in percent of a unit.
type report struct {
	outcomes   []outcome
	best, unit float64
	measure    string
	targets    []target
}

type target struct {
	name   string
	energy float64
}

// newReport takes the best energy itself for the unit. With learnt unaries, whose energies have no natural zero,
// it takes what the best labelling gains over each node's cheapest label, and the measure is called the gap.
// The last target is the first contender's final energy, give or take a little.
func newReport(m *crf.Model, outcomes []outcome, learnt bool) report {
	r := report{outcomes: outcomes, best: math.Inf(1)}
	for _, o := range outcomes {
		r.best = min(r.best, o.trace.Last().Energy)
	}
	name, final := outcomes[0].name, outcomes[0].trace.Last().Energy
	if learnt {
		r.measure, r.unit = "gap", m.Energy(m.Cheapest())-r.best
		r.targets = []target{{"3% gap", r.best + 0.03*r.unit}, {"1% gap", r.best + 0.01*r.unit}, {name + " + 0.1% gap", final + 0.001*r.unit}}
	} else {
		r.measure, r.unit = "above the best", r.best
		r.targets = []target{{name + " + 0.05%", 1.0005 * final}}
	}
	return r
}

func (r report) percent(energy float64) float64 { return 100 * (energy - r.best) / r.unit }

func (r report) print() {
	header := []string{"solver", "energy", r.measure, "bound", "MB", "iterations", "seconds"}
	for _, t := range r.targets {
		header = append(header, "to "+t.name)
	}
	printHeader(header...)
	for _, o := range r.outcomes {
		last := o.trace.Last()
		fmt.Printf("| %s | %.1f | %.3f%% | %s | %s | %d | %.3g |", o.name, last.Energy, r.percent(last.Energy),
			cell("%.1f", o.bound), cell("%.0f", float64(o.bytes)/1e6), len(o.trace), last.Seconds)
		for _, t := range r.targets {
			fmt.Printf(" %s |", cell("%.3g", o.trace.SecondsTo(t.energy)))
		}
		fmt.Println()
	}
}

func printHeader(names ...string) {
	rule := "|"
	for _, name := range names {
		fmt.Printf("| %s ", name)
		rule += "---|"
	}
	fmt.Printf("|\n%s\n", rule)
}

// cell leaves a value that is not known, or a time that never came, empty.
func cell(format string, v float64) string {
	if v == 0 || math.IsInf(v, 0) || math.IsNaN(v) {
		return ""
	}
	return fmt.Sprintf(format, v)
}

var (
	colours = map[string]color.RGBA{
		"c++": {0, 0, 0, 255}, "expansion": {230, 159, 0, 255}, "fastpd": {0, 114, 178, 255},
		"trws": {0, 158, 115, 255}, "fast-trws": {204, 121, 167, 255},
	}
	dashes = map[string][]vg.Length{"same-moves": {5, 3}, "2-cores": {1, 2}}
)

// draw plots energy against time, with a dot at each of the first iterations.
// Both axes are logarithmic, so the best energies lie on a floor.
func (r report) draw(title, path string) error {
	const floor = 0.001
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, "seconds", r.measure+" (%)"
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: -1}
	}
	p.Legend.Left, p.Legend.TextStyle.Font.Size = true, 9
	for _, o := range r.outcomes {
		var points plotter.XYs
		for _, point := range o.trace {
			points = append(points, plotter.XY{X: point.Seconds, Y: max(floor, r.percent(point.Energy))})
		}
		line, dots, err := plotter.NewLinePoints(points)
		if err != nil {
			return err
		}
		solver, variant, _ := strings.Cut(o.name, "/")
		line.Color, line.Dashes, line.Width = colours[solver], dashes[variant], 1.2
		dots.Color, dots.Radius, dots.Shape, dots.XYs = line.Color, 2, draw.CircleGlyph{}, points[:min(10, len(points))]
		p.Add(line, dots)
		p.Legend.Add(o.name, line)
	}
	p.X.Min, p.X.Max, p.Y.Max = p.X.Min/1.5, p.X.Max*1.5, p.Y.Max*1.5
	return p.Save(18*vg.Centimeter, 11*vg.Centimeter, path)
}
