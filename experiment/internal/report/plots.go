package report

import (
	"fmt"
	"image/color"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"
)

// colours is Okabe and Ito's, which readers with colour blindness can tell apart.
var colours = []color.Color{
	color.RGBA{0, 0, 0, 255}, color.RGBA{230, 159, 0, 255}, color.RGBA{0, 114, 178, 255}, color.RGBA{0, 158, 115, 255},
	color.RGBA{213, 94, 0, 255}, color.RGBA{204, 121, 167, 255}, color.RGBA{86, 180, 233, 255}, color.RGBA{140, 140, 140, 255},
}

// A chart is as wide as one column of a two-column page, and its text has the size of a caption there.
// Its legend stands below the plot, so that it hides nothing.
type chart struct {
	*plot.Plot
	legend *plot.Legend
	rows   *int      // of the legend
	height vg.Length // without the legend
}

const (
	chartWidth = 8.4 * vg.Centimeter
	textSize   = 8
	legendRow  = textSize + 2
	gap        = 4 // around the plot
)

func newChart(x, y string, height vg.Length) chart {
	p, legend := plot.New(), plot.NewLegend()
	p.X.Label.Text, p.Y.Label.Text = x, y
	for _, style := range []*text.Style{&p.X.Label.TextStyle, &p.Y.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label, &legend.TextStyle} {
		style.Font.Size = textSize
	}
	p.X.Tick.Length, p.Y.Tick.Length = 4, 4
	legend.Top, legend.Left, legend.Padding = true, true, 1
	return chart{p, &legend, new(int), height}
}

// explain adds a row to the legend.
func (c chart) explain(name string, thumbnails ...plot.Thumbnailer) {
	for line := range strings.SplitSeq(wrapped(name, 62), "\n") {
		c.legend.Add(line, thumbnails...)
		thumbnails = nil
		*c.rows++
	}
}

// wrapped breaks a name after commas and spaces, into lines of about so many letters.
func wrapped(name string, letters int) string {
	lines := []string{""}
	for _, word := range afterBreaks.FindAllString(name, -1) {
		if last := lines[len(lines)-1]; last != "" && len(last)+len(word) > letters {
			lines = append(lines, "")
		}
		lines[len(lines)-1] += word
	}
	return strings.Join(lines, "\n")
}

var afterBreaks = regexp.MustCompile(`[^, ]+[, ]*`)

// writeSVG embeds the font, since a viewer's substitute may be wider and overlap the plot.
func (c chart) writeSVG(w io.Writer) error {
	return c.write(w, vgsvg.NewWith(vgsvg.UseWH(c.size()), vgsvg.EmbedFonts(true)))
}

func (c chart) writePDF(w io.Writer) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // vgpdf converts its font in a temporary folder, and panics if it cannot
			err = fmt.Errorf("drawing a PDF needs room in the temporary folder (set TMPDIR, and call again): %v", cause)
		}
	}()
	return c.write(w, vgpdf.New(c.size()))
}

func (c chart) size() (width, height vg.Length) {
	return chartWidth, c.height + vg.Length(legendRow**c.rows+gap)
}

func (c chart) write(w io.Writer, canvas vg.CanvasWriterTo) error {
	_, height := c.size()
	whole := draw.New(canvas)
	c.Draw(draw.Crop(whole, gap, -gap, height-c.height, -gap))
	c.legend.Draw(draw.Crop(whole, gap, 0, 0, -c.height-gap))
	_, err := canvas.WriteTo(w)
	return err
}

// rootScale spreads out the first seconds, where fast schedules differ, and unlike a logarithm it has room for zero.
type rootScale struct{}

func (rootScale) Normalize(least, most, x float64) float64 {
	return math.Sqrt(max(x-least, 0) / (most - least))
}

// Ticks are 0, and those of 1, 2, 5, 10, 20 and so on that lie far enough apart.
func (rootScale) Ticks(_, most float64) []plot.Tick {
	ticks := []plot.Tick{{Label: "0"}}
	for decade := math.Pow10(int(math.Floor(math.Log10(most))) - 2); decade <= most; decade *= 10 {
		for _, value := range []float64{decade, 2 * decade, 5 * decade} {
			if value > most/60 {
				ticks = append(ticks, plot.Tick{Value: value, Label: shortNumber(value)})
			}
		}
	}
	return ticks
}

// progressChart draws bad3 against the time spent in stage 2. A band reaches from the least to the greatest of the seeds.
func (r *Results) progressChart() (chart, error) {
	c := newChart("seconds of stage 2 (square-root scale)", "validation bad3 (%)", 6*vg.Centimeter)
	c.X.Scale, c.X.Tick.Marker = rootScale{}, rootScale{}
	var changes plotter.XYs
	for i, arm := range r.Arms {
		if len(arm.Curve) > 0 {
			c.Add(band(arm, colours[i%len(colours)]))
		}
	}
	for i, arm := range r.Arms {
		var points plotter.XYs
		for k, p := range arm.Curve {
			points = append(points, plotter.XY{X: p.Seconds, Y: p.Bad3})
			if k > 0 && k+1 < len(arm.Curve) && arm.Curve[k+1].Level != p.Level {
				changes = append(changes, points[k])
			}
		}
		if len(points) == 1 { // it has no stage 2
			points = append(points, plotter.XY{X: c.X.Max, Y: points[0].Y})
		}
		line, dots, err := plotter.NewLinePoints(points)
		if err != nil {
			return c, err
		}
		line.Color, line.Width = colours[i%len(colours)], 1.1
		dots.GlyphStyle = draw.GlyphStyle{Color: line.Color, Radius: 1.2, Shape: []draw.GlyphDrawer{draw.CircleGlyph{}, draw.CrossGlyph{}, draw.BoxGlyph{}}[i/len(colours)%3]}
		if arm.Control {
			line.Width, line.Dashes = 0.7, []vg.Length{3, 1.5}
		}
		if len(arm.Curve) == 1 {
			dots.XYs = dots.XYs[:1]
		}
		if len(points) > 0 {
			c.Add(line, dots)
			c.explain(arm.Label(), line, dots)
		}
	}
	if len(changes) > 0 {
		rings := &plotter.Scatter{XYs: changes, GlyphStyle: draw.GlyphStyle{Color: color.Black, Radius: 3, Shape: draw.RingGlyph{}}}
		c.Add(rings)
		c.explain("the level changes", rings)
	}
	if reached := r.Arms[0].TimeToTarget; reached != nil {
		target := &plotter.Line{XYs: plotter.XYs{{Y: reached.Target}, {X: c.X.Max, Y: reached.Target}}}
		target.Color, target.Width, target.Dashes = color.Gray{Y: 120}, 0.5, []vg.Length{1, 1}
		c.Add(target)
		c.explain("target", target)
	}
	c.X.Min, c.X.Max = 0, max(1.05*c.X.Max, 1e-3)
	return c, nil
}

func band(arm *Arm, colour color.Color) *plotter.Polygon {
	var outline plotter.XYs
	for _, p := range arm.Curve {
		outline = slices.Concat(plotter.XYs{{X: p.Seconds, Y: p.GreatestBad3}}, outline, plotter.XYs{{X: p.Seconds, Y: p.LeastBad3}})
	}
	pale := color.NRGBAModel.Convert(colour).(color.NRGBA)
	pale.A = 40
	return &plotter.Polygon{XYs: []plotter.XYs{outline}, Color: pale}
}

// timeChart draws where each arm's time went.
func (r *Results) timeChart() (chart, error) {
	c := newChart("seconds of stage 2", "", vg.Length(1.2+0.75*float64(len(r.Arms)))*vg.Centimeter)
	var labels []string
	parts := make([]plotter.Values, 3)
	for _, arm := range slices.Backward(r.Arms) {
		labels = append(labels, wrapped(arm.Label(), 26))
		for k, seconds := range []float64{arm.Split.Data + arm.Split.Network, arm.Split.Lifting, arm.Split.Inference} {
			parts[k] = append(parts[k], seconds)
		}
	}
	var below *plotter.BarChart
	for k, name := range []string{"network", "lifting and pruning", "base solver"} {
		bars, err := plotter.NewBarChart(parts[k], 10)
		if err != nil {
			return c, err
		}
		bars.Horizontal, bars.Color, bars.LineStyle.Width = true, colours[k+1], 0
		if below != nil {
			bars.StackOn(below)
		}
		c.Add(bars)
		c.explain(name, bars)
		below = bars
	}
	c.NominalY(labels...)
	return c, nil
}
