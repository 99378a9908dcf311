package run

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/page"
	"github.com/liftcrf/liftcrf/internal/picture"
	"github.com/liftcrf/liftcrf/trainer"
)

// drawCurves leaves a plot of the validation and of the loss in the run's folder.
func (t *training) drawCurves(log []trainer.Epoch) error {
	if t.brief || len(log) == 0 {
		return nil
	}
	scores, phases := curvesOf(log)
	var charts []image.Image
	if len(scores) > 0 {
		charts = append(charts, scoreChart(scores, phases).Canvas().Image())
	}
	if len(phases) > 0 {
		charts = append(charts, lossChart(phases).Canvas().Image())
	}
	if charts == nil {
		return nil
	}
	return imagefile.WritePNG(t.folder.path(curvesFile), picture.Beside(charts...))
}

// A phase is the losses of consecutive epochs at one level. Each level has a colour.
type phase struct {
	level  string
	colour color.Color
	losses plotter.XYs
}

// curvesOf counts the epochs through both stages.
func curvesOf(log []trainer.Epoch) (scores plotter.XYs, phases []phase) {
	var levels []string
	var epochs float64
	for _, e := range log {
		if e.Steps > 0 {
			epochs++
			if !slices.Contains(levels, e.Level) {
				levels = append(levels, e.Level)
			}
			if len(phases) == 0 || phases[len(phases)-1].level != e.Level {
				phases = append(phases, phase{level: e.Level, colour: page.Colour(1 + slices.Index(levels, e.Level))})
			}
			last := &phases[len(phases)-1]
			last.losses = append(last.losses, plotter.XY{X: epochs, Y: e.Loss})
		}
		if e.Validation != nil {
			scores = append(scores, plotter.XY{X: epochs, Y: e.Validation.CRF})
		}
	}
	return scores, phases
}

const chartHeight = 5.5 * vg.Centimeter

func scoreChart(scores plotter.XYs, phases []phase) page.Chart {
	c := page.NewChart("epoch, over both stages", "validation bad3 (%)", chartHeight)
	_, _, least, greatest := plotter.XYRange(scores)
	margin := max(greatest-least, 0.1) / 20
	bottom, top := least-margin, greatest+margin
	for _, p := range phases {
		from, to := p.losses[0].X-1, p.losses[len(p.losses)-1].X
		c.Add(&plotter.Polygon{XYs: []plotter.XYs{{{X: from, Y: bottom}, {X: to, Y: bottom}, {X: to, Y: top}, {X: from, Y: top}}}, Color: page.Pale(p.colour)})
	}
	addCurve(c, scores, color.Black)
	best := slices.MinFunc(scores, func(a, b plotter.XY) int { return cmp.Compare(a.Y, b.Y) })
	ring := &plotter.Scatter{XYs: plotter.XYs{best}, GlyphStyle: draw.GlyphStyle{Color: color.Black, Radius: 3, Shape: draw.RingGlyph{}}}
	c.Add(ring)
	c.Explain(fmt.Sprintf("the best: %.2f, at epoch %.0f", best.Y, best.X), ring)
	return c
}

func lossChart(phases []phase) page.Chart {
	c := page.NewChart("epoch, over both stages", "loss, which differs between levels", chartHeight)
	for k, p := range phases {
		line := addCurve(c, p.losses, p.colour)
		if slices.IndexFunc(phases, func(other phase) bool { return other.level == p.level }) == k {
			c.Explain(p.level, line)
		}
	}
	c.X.Min = 0
	return c
}

func addCurve(c page.Chart, points plotter.XYs, colour color.Color) *plotter.Line {
	line := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: colour, Width: 1}}
	c.Add(line, &plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: colour, Radius: 1, Shape: draw.CircleGlyph{}}})
	return line
}
