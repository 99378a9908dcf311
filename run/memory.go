package run

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/dustin/go-humanize"

	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo"
)

// Cached returns about how much the cache holds, which the setting memory leaves out.
func (d *Data) Cached() memory.Bytes {
	const perPixel = 16
	return min(d.cacheLimit, memory.Bytes(perPixel*(d.trainingSurvey.Pixels+d.ValidationSurvey.Pixels)))
}

// bytesPerWeight counts the weight, the gradient and its shares, the optimiser's moments, and a checkpoint.
const bytesPerWeight = 64

// checkWeights refuses a network that is too large to train, before any of it is allocated.
func (s Settings) checkWeights() error {
	design, _ := s.ChosenNetwork() // the settings have been checked
	count, err := nn.CountWeights(design)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("the network's %s weights", humanize.Comma(int64(count)))
	if err := memory.Check(what, bytesPerWeight*memory.Bytes(count), cmp.Or(memory.Limit(s.Memory), memory.Default)); err != nil {
		return fmt.Errorf("%w, or a smaller network", err)
	}
	return nil
}

// checkMemory refuses a run that would not fit in the setting memory or in its container.
// It returns how much of that limit validation cannot use.
func (d *Data) checkMemory(task *stereo.Task, s Settings) (reserved memory.Bytes, err error) {
	var crop, largest stereo.Size
	for _, pair := range d.trainingSurvey.Pairs {
		crop = larger(crop, s.Crop.Within(pair.Width, pair.Height))
		largest = larger(largest, stereo.Size{Width: pair.Width, Height: pair.Height})
	}
	limit, container := memory.Limit(s.Memory), memory.Limit(0)
	needs, err := task.Needs(crop, largest, limit == 0)
	if err != nil {
		return 0, err
	}
	step := stepMemory(task.Predictor.Model, s, crop, needs)
	reading := memory.Bytes(48 * largest.Width * largest.Height * min(runtime.GOMAXPROCS(0), len(d.trainingSurvey.Pairs)))
	need := memory.Program + max(reading, step+needs.Fitting)

	crops := fmt.Sprintf("crops of %dx%d pixels with %d labels", crop.Width, crop.Height, s.Labels)
	all := crops + ", their network and the fitting at the end"
	err = cmp.Or(memory.Check(crops, needs.CRF, cmp.Or(s.Memory, memory.Default)), memory.Check(all, need, s.Memory), memory.Check(all, need+d.Cached(), container))
	if err != nil {
		return 0, fmt.Errorf("%w, or a smaller `crop`", err)
	}
	if container > 0 { // it counts the cache too
		return step + max(limit-(container-d.Cached()), 0), nil
	}
	return step, nil
}

// stepMemory estimates what a training step takes, most of which is kept for the next.
func stepMemory(model *stereo.Model, s Settings, crop stereo.Size, needs stereo.Needs) memory.Bytes {
	perPixel := 128 // the crop and its targets
	if model.Edges != nil {
		perPixel += 512
	}
	need := needs.Network + memory.Bytes(bytesPerWeight*model.Network.WeightCount()+perPixel*crop.Width*crop.Height)
	if len(s.Schedule) > 0 {
		need += 2 * needs.CRF // the CRF, and its lifted or pruned copies
	}
	return need
}

func larger(a, b stereo.Size) stereo.Size {
	if a.Width*a.Height >= b.Width*b.Height {
		return a
	}
	return b
}
