package picture

import (
	"image"
	"slices"
	"sync"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// A Panel is a picture with its caption. Its scale may be nil.
type Panel struct {
	Caption string
	Picture image.Image
	Scale   *Scale
}

// Stack is [Table] with one column.
func Stack(panels ...Panel) *image.RGBA { return Table(slices.Collect(slices.Chunk(panels, 1))...) }

// Table draws rows of panels of one size, each under its caption and its scale. What is transparent becomes black.
func Table(rows ...[]Panel) *image.RGBA {
	const gap = 4
	size, columns := rows[0][0].Picture.Bounds().Size(), 0
	for _, row := range rows {
		columns = max(columns, len(row))
	}
	sheet := blank(columns*(size.X+gap)-gap, len(rows)*(lineHeight+size.Y))
	for y, row := range rows {
		for x, p := range row {
			put(sheet, p.draw(), x*(size.X+gap), y*(lineHeight+size.Y))
		}
	}
	return sheet
}

func (p Panel) draw() image.Image {
	size, text := p.Picture.Bounds().Size(), caption(p.Caption)
	panel := blank(size.X, lineHeight+size.Y)
	put(panel, text, 0, 0)
	put(panel, Over(nil, p.Picture), 0, lineHeight)
	if p.Scale == nil {
		return panel
	}
	scale := p.Scale.draw()
	if left := size.X - scale.Bounds().Dx(); left >= text.Bounds().Dx() {
		put(panel, scale, left, 0)
	} else if left >= 0 {
		put(panel, scale, left, lineHeight)
	}
	return panel
}

// Over draws a picture that is partly transparent over a dim, grey copy of a photograph, or over black if that is nil.
func Over(photograph, picture image.Image) *image.RGBA {
	bounds := picture.Bounds()
	both := image.NewRGBA(bounds)
	draw.Draw(both, bounds, image.Black, image.Point{}, draw.Src)
	if photograph != nil {
		grey := image.NewGray(bounds)
		draw.Draw(grey, bounds, photograph, bounds.Min, draw.Src)
		for i, v := range grey.Pix {
			dim := uint8(30 + int(v)*5/8)
			copy(both.Pix[4*i:], []uint8{dim, dim, dim})
		}
	}
	draw.Draw(both, bounds, picture, bounds.Min, draw.Over)
	return both
}

const lineHeight = 20

var typeface = sync.OnceValues(func() (*opentype.Font, error) { return opentype.Parse(goregular.TTF) })

// caption draws one line of text.
func caption(text string) image.Image {
	const margin, baseline = 4, 15
	parsed, _ := typeface() // the font is built in
	face, _ := opentype.NewFace(parsed, &opentype.FaceOptions{Size: 13, DPI: 72, Hinting: font.HintingFull})
	line := blank(font.MeasureString(face, text).Ceil()+2*margin, lineHeight)
	pen := font.Drawer{Dst: line, Src: image.Black, Face: face, Dot: fixed.P(margin, baseline)}
	pen.DrawString(text)
	return line
}

// Beside joins pictures from left to right, with their tops in line.
func Beside(parts ...image.Image) image.Image {
	width, height := 0, 0
	for _, part := range parts {
		width, height = width+part.Bounds().Dx(), max(height, part.Bounds().Dy())
	}
	line, left := blank(width, height), 0
	for _, part := range parts {
		put(line, part, left, 0)
		left += part.Bounds().Dx()
	}
	return line
}

func blank(width, height int) *image.RGBA {
	white := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(white, white.Bounds(), image.White, image.Point{}, draw.Src)
	return white
}

func put(to *image.RGBA, part image.Image, left, top int) {
	draw.Copy(to, image.Pt(left, top), part, part.Bounds(), draw.Src, nil)
}
