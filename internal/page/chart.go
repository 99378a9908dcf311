package page

import (
	"fmt"
	"image/color"
	"io"
	"regexp"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Colours is Okabe and Ito's, which readers with colour blindness can tell apart.
var Colours = []color.Color{
	color.RGBA{0, 0, 0, 255}, color.RGBA{230, 159, 0, 255}, color.RGBA{0, 114, 178, 255}, color.RGBA{0, 158, 115, 255},
	color.RGBA{213, 94, 0, 255}, color.RGBA{204, 121, 167, 255}, color.RGBA{86, 180, 233, 255}, color.RGBA{140, 140, 140, 255},
}

// Colour returns that of the k-th curve.
func Colour(k int) color.Color { return Colours[k%len(Colours)] }

// Pale returns a colour for areas behind the curves.
func Pale(c color.Color) color.Color {
	pale := color.NRGBAModel.Convert(c).(color.NRGBA)
	pale.A = 40
	return pale
}

// A Chart is as wide as one column of a two-column page, and its text has the size of a caption there.
// Its legend stands below the plot, so that it hides nothing.
type Chart struct {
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

// NewChart takes the titles of the axes.
func NewChart(x, y string, height vg.Length) Chart {
	p, legend := plot.New(), plot.NewLegend()
	p.X.Label.Text, p.Y.Label.Text = x, y
	for _, style := range []*text.Style{&p.X.Label.TextStyle, &p.Y.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label, &legend.TextStyle} {
		style.Font.Size = textSize
	}
	p.X.Tick.Length, p.Y.Tick.Length = 4, 4
	legend.Top, legend.Left, legend.Padding = true, true, 1
	return Chart{p, &legend, new(int), height}
}

// Explain adds a row to the legend.
func (c Chart) Explain(name string, thumbnails ...plot.Thumbnailer) {
	for line := range strings.SplitSeq(Wrapped(name, 62), "\n") {
		c.legend.Add(line, thumbnails...)
		thumbnails = nil
		*c.rows++
	}
}

// Wrapped breaks a name after commas and spaces, and within a long word, into lines of about so many letters.
func Wrapped(name string, letters int) string {
	lines := []string{""}
	for _, word := range afterBreaks.FindAllString(name, -1) {
		if last := lines[len(lines)-1]; last != "" && len(last)+len(word) > letters {
			lines = append(lines, "")
		}
		lines[len(lines)-1] += word
	}
	return strings.Join(lines, "\n")
}

var afterBreaks = regexp.MustCompile(`[^, ]{1,24}[, ]*`)

// WriteSVG embeds the font, since a viewer's substitute may be wider and overlap the plot.
func (c Chart) WriteSVG(w io.Writer) error {
	return c.write(w, vgsvg.NewWith(vgsvg.UseWH(c.size()), vgsvg.EmbedFonts(true)))
}

// WritePDF needs a temporary folder.
func (c Chart) WritePDF(w io.Writer) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // vgpdf converts its font in a temporary folder, and panics if it cannot
			err = fmt.Errorf("drawing a PDF needs room in the temporary folder (set TMPDIR, and call again): %v", cause)
		}
	}()
	return c.write(w, vgpdf.New(c.size()))
}

// Canvas returns the chart as pixels, for a screen.
func (c Chart) Canvas() *vgimg.Canvas {
	canvas := vgimg.NewWith(vgimg.UseWH(c.size()), vgimg.UseDPI(200))
	c.draw(canvas)
	return canvas
}

func (c Chart) size() (width, height vg.Length) {
	return chartWidth, c.height + vg.Length(legendRow**c.rows+gap)
}

func (c Chart) write(w io.Writer, canvas vg.CanvasWriterTo) error {
	c.draw(canvas)
	_, err := canvas.WriteTo(w)
	return err
}

func (c Chart) draw(canvas vg.CanvasSizer) {
	_, height := c.size()
	whole := draw.New(canvas)
	c.Draw(draw.Crop(whole, gap, -gap, height-c.height, -gap))
	c.legend.Draw(draw.Crop(whole, gap, 0, 0, -c.height-gap))
}
