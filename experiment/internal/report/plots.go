package report

import (
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/liftcrf/liftcrf/internal/page"
)

// rootScale spreads out the start, where quick schedules differ, and unlike a logarithm it has room for zero.
type rootScale struct{}

func (rootScale) Normalize(least, most, x float64) float64 {
	return math.Sqrt(max(x-least, 0) / (most - least))
}

// roundTicks are the roundest numbers near even places on an axis, so no two labels meet. at gives the value at a place from 0 to 1.
func roundTicks(at func(place float64) float64) (ticks plot.ConstantTicks) {
	const gaps, leeway = 5, 0.27
	for k := range gaps + 1 {
		low, high := at(max(float64(k)-leeway, 0)/gaps), at(min(float64(k)+leeway, gaps)/gaps)
		for tried := range 24 {
			unit := math.Pow10(int(math.Ceil(math.Log10(high)))-tried/3) / []float64{1, 2, 5}[tried%3]
			if value := math.Ceil(low/unit) * unit; value <= high {
				ticks = append(ticks, plot.Tick{Value: value, Label: shortNumber(value)})
				break
			}
		}
	}
	return ticks
}

// setScales takes a logarithmic one for errors that differ widely.
func setScales(c page.Chart) {
	x, low, high := max(1.05*c.X.Max, 1e-3), c.Y.Min, c.Y.Max
	c.X.Min, c.X.Max, c.X.Scale = 0, x, rootScale{}
	c.X.Tick.Marker = roundTicks(func(place float64) float64 { return x * place * place })
	if low > 0 && high > 2*low {
		c.Y.Label.Text += " (log scale)"
		c.Y.Scale = plot.LogScale{}
		c.Y.Tick.Marker = roundTicks(func(place float64) float64 { return low * math.Pow(high/low, place) })
	}
}

// progressChart draws the error against what has been spent. A band reaches from the least to the greatest of the seeds.
func (r *Results) progressChart(axis string, spent func(Point) float64) (page.Chart, error) {
	c := page.NewChart(axis+" (square-root scale)", "validation "+r.Setting.either("bad3 (%)", "error"), 6*vg.Centimeter)
	for i, arm := range r.Arms {
		if len(arm.Curve) > 0 && !arm.Control {
			c.Add(band(arm, spent, page.Colour(i)))
		}
	}
	var changes plotter.XYs
	for i, arm := range r.Arms {
		var points plotter.XYs
		for k, p := range arm.Curve {
			points = append(points, plotter.XY{X: spent(p), Y: p.Bad3})
			if k > 0 && k+1 < len(arm.Curve) && arm.Curve[k+1].Level != p.Level {
				changes = append(changes, points[k])
			}
		}
		if len(points) == 0 {
			continue
		}
		if arm.Control {
			shapes := []draw.GlyphDrawer{draw.PyramidGlyph{}, draw.BoxGlyph{}, draw.CrossGlyph{}}
			end := &plotter.Scatter{XYs: points[len(points)-1:], GlyphStyle: draw.GlyphStyle{Color: page.Colour(i), Radius: 2.5, Shape: shapes[i%len(shapes)]}}
			c.Add(end)
			c.Explain(arm.Label(), end)
			continue
		}
		line, dots, err := plotter.NewLinePoints(points)
		if err != nil {
			return c, err
		}
		line.Color, line.Width = page.Colour(i), 1.1
		line.Dashes = [][]vg.Length{nil, {3, 1.5}, {1, 1}}[i/len(page.Colours)%3]
		dots.GlyphStyle = draw.GlyphStyle{Color: line.Color, Radius: 1.2, Shape: draw.CircleGlyph{}}
		c.Add(line, dots)
		c.Explain(arm.Label(), line, dots)
	}
	if len(changes) > 0 {
		rings := &plotter.Scatter{XYs: changes, GlyphStyle: draw.GlyphStyle{Color: color.Black, Radius: 3, Shape: draw.RingGlyph{}}}
		c.Add(rings)
		c.Explain("the level changes", rings)
	}
	if reached := r.Arms[0].TimeToTarget; reached != nil {
		target := &plotter.Line{XYs: plotter.XYs{{Y: reached.Target}, {X: c.X.Max, Y: reached.Target}}}
		target.Color, target.Width, target.Dashes = color.Gray{Y: 120}, 0.5, []vg.Length{1, 1}
		c.Add(target)
		c.Explain("target", target)
	}
	setScales(c)
	return c, nil
}

func band(arm *Arm, spent func(Point) float64, colour color.Color) *plotter.Polygon {
	var outline plotter.XYs
	for _, p := range arm.Curve {
		outline = slices.Concat(plotter.XYs{{X: spent(p), Y: p.GreatestBad3}}, outline, plotter.XYs{{X: spent(p), Y: p.LeastBad3}})
	}
	return &plotter.Polygon{XYs: []plotter.XYs{outline}, Color: page.Pale(colour)}
}

// Splits reports whether the runs have timed a solver apart from their network. A cascade's CRFs are part of its network.
func (r *Results) Splits() bool { return r.Setting.Solver != "" }

// timeChart draws where each arm's time went.
func (r *Results) timeChart() (page.Chart, error) {
	var labels []string
	parts, lines := make([]plotter.Values, 3), 2
	for _, arm := range slices.Backward(r.Arms) {
		labels = append(labels, page.Wrapped(arm.Label(), 26))
		lines = max(lines, strings.Count(labels[len(labels)-1], "\n")+1)
		for k, seconds := range []float64{arm.Split.Data + arm.Split.Network, arm.Split.Lifting, arm.Split.Inference} {
			parts[k] = append(parts[k], seconds)
		}
	}
	c := page.NewChart("seconds of "+r.Setting.Timed(), "", vg.Length(1.2+0.375*float64(lines*len(r.Arms)))*vg.Centimeter)
	var below *plotter.BarChart
	for k, name := range []string{"network", "lifting and pruning", "base solver"} {
		bars, err := plotter.NewBarChart(parts[k], 10)
		if err != nil {
			return c, err
		}
		bars.Horizontal, bars.Color, bars.LineStyle.Width = true, page.Colour(1), 0
		if below != nil {
			bars.StackOn(below)
		}
		c.Add(bars)
		if r.Splits() {
			bars.Color = page.Colour(k + 1)
			c.Explain(name, bars)
		}
		below = bars
	}
	c.NominalY(labels...)
	return c, nil
}
