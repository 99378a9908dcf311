package cli

import (
	"context"
	"image"
	"image/color/palette"
	"image/png"
	"io"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"

	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/atomicfile"
	"github.com/liftcrf/liftcrf/lift"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// drawValidation leaves a picture of the first validation pair in the run's folder.
func (r *run) drawValidation(index int, pair *dataset.Pair, prediction *stereo.Prediction) error {
	if index > 0 || !r.leads() {
		return nil
	}
	mistakes, err := disparity.ErrorPicture(prediction.Disparity, pair.Truth)
	if err != nil {
		return err
	}
	_, limit, _ := pair.Truth.Range()
	return writePNG(r.folder.path(pictureFile), stack(
		panel{pair.Name, pair.Left},
		panel{"CNN alone", prediction.Network.Colour(limit)},
		panel{"with the CRF", prediction.Disparity.Colour(limit)},
		panel{"truth", pair.Truth.Colour(limit)},
		panel{"errors: red is wrong", mistakes},
	))
}

type panel struct {
	caption string
	picture image.Image
}

// stack draws pictures of one size below one another, each under its caption.
func stack(panels ...panel) image.Image {
	const captionHeight = 18
	size := panels[0].picture.Bounds().Size()
	sheet := image.NewRGBA(image.Rect(0, 0, size.X, len(panels)*(captionHeight+size.Y)))
	draw.Draw(sheet, sheet.Bounds(), image.White, image.Point{}, draw.Src)
	for i, p := range panels {
		top := i*(captionHeight+size.Y) + captionHeight
		pen := font.Drawer{Dst: sheet, Src: image.Black, Face: basicfont.Face7x13, Dot: fixed.P(4, top-4)}
		pen.DrawString(p.caption)
		draw.Draw(sheet, image.Rect(0, top, size.X, top+size.Y), p.picture, image.Point{}, draw.Src)
	}
	return sheet
}

func writePNG(path string, picture image.Image) error {
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	return atomicfile.Write(path, func(w io.Writer) error { return encoder.Encode(w, picture) })
}

// thumbnail returns the picture at path, no wider than a report needs, or nil if there is none.
func thumbnail(path string) image.Image {
	const widest = 640
	picture, err := dataset.ReadImage(path)
	if err != nil {
		return nil
	}
	width := min(picture.Width, widest)
	small := image.NewRGBA(image.Rect(0, 0, width, picture.Height*width/picture.Width))
	draw.ApproxBiLinear.Scale(small, small.Bounds(), picture, picture.Bounds(), draw.Src, nil)
	return small
}

// drawClusters gives each cluster of a crop its own colour. A level that does not lift has no picture.
func drawClusters(ctx context.Context, task trainer.Task, solvers schedules.Solvers, name string) (image.Image, error) {
	level, err := solvers.Level(name)
	if err != nil {
		return nil, err
	}
	lifted, lifts := level(&trws.Solver{}).(*lift.Solver)
	if !lifts {
		return nil, nil
	}
	sample, err := task.Sample(0, 0)
	if err != nil {
		return nil, err
	}
	unaries, err := task.Network().Unaries(ctx, sample.Input, nil)
	if err != nil {
		return nil, err
	}
	m := sample.Model(unaries)
	picture := image.NewPaletted(image.Rect(0, 0, m.Grid.Width, m.Grid.Height), palette.WebSafe)
	for i, cluster := range lifted.Partition(m).Cluster {
		picture.Pix[i] = uint8(int(cluster) * 97 % len(palette.WebSafe)) // neighbours have near numbers
	}
	return picture, nil
}
