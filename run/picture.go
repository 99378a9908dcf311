package run

import (
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/picture"
	"github.com/liftcrf/liftcrf/stereo"
)

// drawValidation leaves a picture of the first validation pair in the run's folder.
func (t *training) drawValidation(index int, pair *dataset.Pair, prediction *stereo.Prediction) error {
	if index > 0 || !t.leads() {
		return nil
	}
	mistakes := picture.Misses(prediction.Disparity, pair.Truth)
	_, limit, _ := pair.Truth.Range()
	scale := picture.Range(0, limit, " px")
	before, after := "CNN alone", "with the CRF"
	if t.settings.hasOwnCRFs() {
		before, after = "before the last CRF", "after it"
	}
	sheet := picture.Stack(
		picture.Panel{Caption: pair.Name, Picture: pair.Left},
		picture.Panel{Caption: before, Picture: picture.Colour(prediction.Network, limit), Scale: scale},
		picture.Panel{Caption: after, Picture: picture.Colour(prediction.Disparity, limit), Scale: scale},
		picture.Panel{Caption: "truth", Picture: picture.Colour(picture.Spread(pair.Truth), limit), Scale: scale},
		picture.Panel{Caption: "errors", Picture: picture.Over(pair.Left, mistakes), Scale: picture.Errors()},
	)
	return imagefile.WritePNG(t.folder.path(pictureFile), sheet)
}
