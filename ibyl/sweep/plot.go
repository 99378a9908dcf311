package sweep

import (
	"cmp"
	"fmt"
	"image/color"
	"io"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Two of Okabe and Ito's colours, which readers with colour blindness can tell apart.
var blue, orange = color.RGBA{0, 114, 178, 255}, color.RGBA{213, 94, 0, 255}

// writeSVG draws the poster's four figures against λ: the median as a line, and each scene as a dot.
// The contenders that have no λ are level lines, where they fit in the picture.
func (s *Sweep) writeSVG(w io.Writer) error {
	var plots []*plot.Plot
	for _, figure := range []struct {
		title string
		field func(*figures) *float64
	}{{"speed-up", speedUp}, {"active labels (%)", active}, {"energy ratio", energyRatio}, {"label agreement (%)", agreed}} {
		p, err := s.plot(figure.field)
		if err != nil {
			return err
		}
		p.Title.Text = figure.title
		plots = append(plots, p)
	}
	canvas := vgsvg.NewWith(vgsvg.UseWH(20*vg.Centimeter, 14*vg.Centimeter), vgsvg.EmbedFonts(true))
	page := draw.New(canvas)
	page.FillPolygon(color.White, []vg.Point{page.Min, {X: page.Max.X}, page.Max, {Y: page.Max.Y}})
	tiles := plot.Align([][]*plot.Plot{plots[:2], plots[2:]}, draw.Tiles{Rows: 2, Cols: 2, PadX: 18, PadY: 8, PadTop: 4, PadRight: 8, PadLeft: 4}, page)
	for k, p := range plots {
		p.Draw(tiles[k/2][k%2])
	}
	_, err := canvas.WriteTo(w)
	return err
}

func (s *Sweep) plot(field func(*figures) *float64) (*plot.Plot, error) {
	var medians, scenes plotter.XYs
	var ticks plot.ConstantTicks
	for _, c := range slices.SortedFunc(slices.Values(s.Contenders), func(a, b *contender) int { return cmp.Compare(a.Lambda, b.Lambda) }) {
		if c.Lambda > 0 {
			ticks = append(ticks, plot.Tick{Value: c.Lambda, Label: fmt.Sprint(c.Lambda)})
			medians = append(medians, plotter.XY{X: c.Lambda, Y: *field(&c.Median)})
			for k := range c.Scenes {
				scenes = append(scenes, plotter.XY{X: c.Lambda, Y: *field(&c.Scenes[k])})
			}
		}
	}
	line, err := plotter.NewLine(medians)
	if err != nil {
		return nil, err
	}
	line.Color, line.Width = blue, 1.5
	p := plot.New()
	p.Add(line, &plotter.Scatter{XYs: scenes, GlyphStyle: draw.GlyphStyle{Color: blue, Radius: 1.5, Shape: draw.CircleGlyph{}}})
	p.X.Label.Text, p.X.Scale, p.X.Tick.Marker = "λ", plot.LogScale{}, ticks
	p.X.Min, p.X.Max = p.X.Min/1.3, p.X.Max*1.3
	p.Legend.Top, p.Legend.Left, p.Legend.TextStyle.Font.Size = true, medians[0].Y < medians[len(medians)-1].Y, 9

	low, high := 2*p.Y.Min-p.Y.Max, 2*p.Y.Max-p.Y.Min
	for k, c := range s.Contenders {
		level := *field(&c.Median)
		if c.Lambda > 0 || level < low || level > high {
			continue
		}
		control := &plotter.Line{XYs: plotter.XYs{{X: p.X.Min, Y: level}, {X: p.X.Max, Y: level}}, LineStyle: plotter.DefaultLineStyle}
		if control.Dashes = plotutil.Dashes(k); c.Keep > 0 {
			control.Color = orange
		}
		p.Add(control)
		p.Legend.Add(c.Name, control)
	}
	p.Y.Max += (p.Y.Max - p.Y.Min) / 4 // room for the legend
	return p, nil
}
