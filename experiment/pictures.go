package experiment

import (
	"context"
	"image"
	"image/color/palette"
	"path/filepath"

	"golang.org/x/image/draw"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/traits"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/trainer"
)

// thumbnail returns a run's picture, no wider than a report needs, or nil if there is none.
func thumbnail(f run.Folder) image.Image {
	const widest = 640
	picture, err := dataset.ReadImage(filepath.Join(string(f), "validation.png"))
	if err != nil {
		return nil
	}
	width := min(picture.Width, widest)
	small := image.NewRGBA(image.Rect(0, 0, width, picture.Height*width/picture.Width))
	draw.ApproxBiLinear.Scale(small, small.Bounds(), picture, picture.Bounds(), draw.Src, nil)
	return small
}

// drawClusters gives each cluster of a crop its own colour. A level that does not lift has no picture, nor has one of plain blocks.
func drawClusters(ctx context.Context, task trainer.Task, solvers schedules.Solvers, name string) (image.Image, error) {
	level, err := solvers.Level(name)
	if err != nil {
		return nil, err
	}
	base, err := solvers.Base(schedules.Phase{})
	if err != nil {
		return nil, err
	}
	lifter := traits.Of(level(base))
	if lifter.Clusters == nil || lifter.FixedClusters {
		return nil, nil
	}
	sample, err := task.Sample(0, 0)
	if err != nil {
		return nil, err
	}
	if sample.Prepare != nil {
		if err := sample.Prepare(ctx); err != nil {
			return nil, err
		}
	}
	unaries, err := task.Network().Unaries(ctx, sample.Input, nil)
	if err != nil {
		return nil, err
	}
	m := sample.Model(unaries)
	picture := image.NewPaletted(image.Rect(0, 0, m.Image().Width, m.Image().Height), palette.WebSafe)
	for i, cluster := range lifter.Clusters(m).Cluster {
		picture.Pix[i] = uint8(int(cluster) * 97 % len(palette.WebSafe)) // neighbours have near numbers
	}
	return picture, nil
}
