package predict_test

import (
	"bytes"
	"image"
	"image/draw"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/procedural"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/predict"
)

// BenchmarkStream takes one 640x480 frame through stream --fast --labels 96, with rectifying.
func BenchmarkStream(b *testing.B) {
	const width, height, labels = 640, 480, 96
	const rig = "M1: &m [440, 0, 320, 0, 440, 240, 0, 0, 1]\nM2: *m\nD1: &d [-0.1, 0, 0, 0, 0]\nD2: *d\nR: [0, 0, 0]\nT: [-0.12, 0, 0]\n"
	var job predict.Job
	job.Capture.Calibration = filepath.Join(b.TempDir(), "rig.yml")
	model, err := stereo.Open(stereo.BuiltIn)
	must(b, err, os.WriteFile(job.Capture.Calibration, []byte(rig), 0o600))
	s := stereo.DefaultInference(model)
	s.Labels, s.Fast = labels, true
	job.Predictor, err = s.Predictor(model)
	must(b, err)

	pair := procedural.New(1, 1, dataset.Options{}).Entries[0].Draw(width, height, labels, 1)
	frame := image.NewRGBA(image.Rect(0, 0, 2*width, height))
	draw.Draw(frame, pair.Left.Bounds(), pair.Left, image.Point{}, draw.Src)
	draw.Draw(frame, pair.Left.Bounds().Add(image.Pt(width, 0)), pair.Right, image.Point{}, draw.Src)
	pixels := raw(frame, 0, 1, 2)
	frames := make([]io.Reader, b.N)
	for i := range frames {
		frames[i] = bytes.NewReader(pixels)
	}
	b.ReportAllocs()
	b.ResetTimer()
	_, err = job.Stream(b.Context(), predict.Frames{Size: stereo.Size{Width: 2 * width, Height: height}}, io.MultiReader(frames...), io.Discard)
	must(b, err)
}
