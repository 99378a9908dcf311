// Package demo shows what a model does, and needs no files: it renders a scene, predicts it, and draws the result.
package demo

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/procedural"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/picture"
	"github.com/liftcrf/liftcrf/stereo"
)

// A Job says which scene to show, and where.
type Job struct {
	Predictor *stereo.Predictor
	Seed      uint64 // each gives another scene
	Picture   string // a PNG file

	// Files, if not empty, is a folder that gets the scene as left.png, right.png and disparity.pfm, which is its truth.
	Files string

	// Keep lists files that no output may replace, such as the model's.
	Keep []string
}

// A Result scores the prediction, on the pixels that both cameras see.
type Result struct {
	Picture string           `json:"picture"`
	Bad3    disparity.Figure `json:"bad3"`
}

func (r Result) String() string {
	return fmt.Sprintf("wrote %s\nbad3 is %v: that percentage of the pixels that both cameras see is off by more than 3", r.Picture, r.Bad3)
}

// Run writes a picture of the left image, its disparities and their errors.
func (j Job) Run(ctx context.Context) (Result, error) {
	const width, height, labels = 768, 256, 96
	const unseenScenes = 1 << 20 // training draws its scenes from other sets
	left, right, truth := j.file("left.png"), j.file("right.png"), j.file("disparity.pfm")
	if err := (fileio.Plan{Reads: j.Keep, Writes: []string{j.Picture, left, right, truth}, Folders: []string{j.Files}}).Check(); err != nil {
		return Result{}, err
	}
	for _, path := range []string{left, right, truth} {
		if _, err := os.Lstat(path); err == nil {
			return Result{}, fmt.Errorf("%s exists: choose another folder for --files", path)
		}
	}
	pair := procedural.Easy(unseenScenes, 1, dataset.Options{Region: dataset.Noc}).Entries[0].Draw(width, height, labels, j.Seed)
	prediction, err := j.Predictor.Predict(ctx, pair)
	if err != nil {
		return Result{}, err
	}
	if j.Files != "" {
		if err := cmp.Or(os.MkdirAll(j.Files, 0o777), imagefile.WritePNG(left, pair.Left),
			imagefile.WritePNG(right, pair.Right), disparity.WriteFile(truth, pair.Truth)); err != nil {
			return Result{}, err
		}
	}
	found, limit := prediction.Disparity, picture.Limit(prediction.Disparity.Pix)
	score, _ := disparity.Compare(found, pair.Truth) // a prediction has the size of its pair
	mistakes := picture.Misses(found, pair.Truth)
	return Result{j.Picture, score.Bad(3)}, imagefile.WritePNG(j.Picture, picture.Stack(
		picture.Panel{Caption: "The left image of a rendered pair", Picture: pair.Left},
		picture.Panel{Caption: "Its predicted disparities: nearer is lighter", Picture: picture.Colour(found, limit), Scale: picture.Range(0, limit, " px")},
		picture.Panel{Caption: "Their errors: grey is hidden from the right camera", Picture: picture.Over(pair.Left, mistakes), Scale: picture.Errors()},
	))
}

func (j Job) file(name string) string {
	if j.Files == "" {
		return ""
	}
	return filepath.Join(j.Files, name)
}
