package nn_test

import (
	"cmp"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/procedural"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

func succeed[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// cascadeSteps returns the default settings for three steps at a level, and a task of one scene.
func cascadeSteps(level string, device nn.Device, change func(*stereo.Config)) (trainer.Config, *stereo.Task) {
	c := succeed(stereo.Preset("cascade"))
	c.Labels, c.PretrainEpochs, c.SamplesPerItem, c.Schedule = 32, 0, 3*c.Batch, schedules.Schedule{{Level: level, Epochs: 1}}
	change(&c)
	scene := procedural.New(1, 1, dataset.Options{}).Entries[0].Draw(c.Crop.Width, c.Crop.Height, c.Labels, 1)
	model := succeed(stereo.NewModel(c))
	succeed(0, model.Network.SetDevice(device))
	return c.Config, &stereo.Task{
		Predictor: stereo.NewPredictor(model), Crop: c.Crop, Margin: c.Margin,
		Training: []*dataset.Entry{{Read: func() (*dataset.Pair, error) { return scene, nil }}},
	}
}

func TestACascadesStepStaysOnTheDevice(t *testing.T) {
	c, task := cascadeSteps("ground", "cpu", func(*stereo.Config) {})
	counter := nn.Count(task.Network())
	var step nn.Counter
	succeed(0, succeed(trainer.New(task, c)).Run(t.Context(), func(p trainer.Progress) error {
		if p.Finished == nil {
			step, *counter = *counter, nn.Counter{}
		}
		return nil
	}))
	const perPixel, scalars = 2*dataset.Channels + 2, 64 // two images, and the truth with its weight
	crops := c.Batch * task.Crop.Width * task.Crop.Height * perPixel
	t.Logf("a step takes %+v", step)
	if step.Launches == 0 || step.Launches > 400 || step.Waits != 1 || step.Written > 4*(crops+scalars) || step.Fetched > 4*scalars {
		t.Errorf("a step takes %+v, and its crops have %d bytes", step, 4*crops)
	}
}

func TestDeviceTrainsAndAppliesACascadeAsTheCPU(t *testing.T) {
	device := nn.Device(os.Getenv("LIFTCRF_TEST_DEVICE"))
	if device == "" {
		t.Skip("LIFTCRF_TEST_DEVICE is not set")
	}
	for _, level := range []string{"blocks2", "ground", "unpruned"} {
		var losses []float64
		var task *stereo.Task
		for _, on := range []nn.Device{"cpu", device} {
			var c trainer.Config
			c, task = cascadeSteps(level, on, func(c *stereo.Config) { c.Crop = stereo.Size{Width: 61, Height: 27} })
			run := succeed(trainer.New(task, c))
			succeed(0, run.Run(t.Context(), nil))
			losses = append(losses, run.Log()[len(run.Log())-1].Loss)
		}
		if !(math.Abs(losses[1]/losses[0]-1) < 2e-3) {
			t.Errorf("at %s, the CPU's loss and the device's are %v", level, losses)
		}

		pair, p := succeed(task.Training[0].Read()), task.Predictor
		got := succeed(p.Predict(t.Context(), pair)).Disparity
		p.Device = "cpu"
		differing := 0
		for i, want := range succeed(p.Predict(t.Context(), pair)).Disparity.Pix {
			if !(math.Abs(float64(got.Pix[i]-want)) < 0.01) {
				differing++
			}
		}
		if differing > len(got.Pix)/100 { // rounding may change which labels a cell keeps
			t.Errorf("after %s, %d of %d disparities differ", level, differing, len(got.Pix))
		}
	}
}

// BenchmarkDevice times whole steps, with their crops and the update, and the prediction of a pair of KITTI's size.
func BenchmarkDevice(b *testing.B) {
	for _, device := range slices.Compact([]nn.Device{"cpu", cmp.Or(nn.Device(os.Getenv("LIFTCRF_TEST_DEVICE")), "cpu")}) {
		b.Run("step/"+string(device), func(b *testing.B) {
			c, task := cascadeSteps("ground", device, func(c *stereo.Config) { c.SamplesPerItem = (b.N + 1) * c.Batch })
			succeed(0, succeed(trainer.New(task, c)).Run(b.Context(), func(p trainer.Progress) error {
				if p.Step == 1 { // it has loaded the program
					b.ResetTimer()
				}
				return nil
			}))
		})
		b.Run("prediction/"+string(device), func(b *testing.B) {
			_, task := cascadeSteps("ground", device, func(*stereo.Config) {})
			pair := procedural.New(1, 1, dataset.Options{}).Entries[0].Draw(1242, 375, 128, 1)
			succeed(task.Predictor.Predict(b.Context(), pair))
			for b.Loop() {
				succeed(task.Predictor.Predict(b.Context(), pair))
			}
		})
	}
}
