package cascade_test

import (
	"fmt"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/procedural"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func preset() stereo.Config {
	c := must(stereo.Preset("cascade"))
	c.Labels = 128
	return c
}

// BenchmarkStep times whole steps, with their two crops and the update.
func BenchmarkStep(b *testing.B) {
	scene := must(procedural.New(1, 1, dataset.Options{}).Entries[0].Read())
	pair := &dataset.Entry{Read: func() (*dataset.Pair, error) { return scene, nil }}
	for _, level := range []string{"blocks4", "blocks2", "ground", "unpruned"} {
		b.Run(level, func(b *testing.B) {
			c := preset()
			c.PretrainEpochs, c.SamplesPerItem, c.Schedule = 0, 2*b.N, must(schedules.Parse(fmt.Sprintf("%s:1", level)))
			task := &stereo.Task{
				Predictor: stereo.NewPredictor(must(stereo.NewModel(c))), Crop: c.Crop, Margin: c.Margin, Augmentation: c.Augmentation,
				Training: []*dataset.Entry{pair},
			}
			if err := must(trainer.New(task, c.Config)).Run(b.Context(), nil); err != nil {
				b.Fatal(err)
			}
		})
	}
}

func BenchmarkPredict(b *testing.B) {
	pair := procedural.New(1, 1, dataset.Options{}).Entries[0].Draw(1242, 375, 128, 1)
	for _, level := range []string{"blocks4", "blocks2", "ground"} {
		b.Run(level, func(b *testing.B) {
			p := stereo.NewPredictor(must(stereo.NewModel(preset())))
			p.Level = level
			must(p.Predict(b.Context(), pair))
			for b.Loop() {
				must(p.Predict(b.Context(), pair))
			}
		})
	}
}
