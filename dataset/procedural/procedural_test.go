package procedural_test

import (
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/procedural"
	"github.com/liftcrf/liftcrf/disparity"
)

func draw(o dataset.Options, labels int, seed uint64) *dataset.Pair {
	return procedural.New(1, 1, o).Entries[0].Draw(192, 96, labels, seed)
}

// mismatch returns the mean difference between the left image and the right one, at the truth plus an offset. Both are normalised.
func mismatch(p *dataset.Pair, truth *disparity.Map, offset float32) (sum float64, pixels int) {
	crop := p.Crop(p.Left.Bounds(), 1)
	for i, d := range truth.Pix {
		if x := float32(i % crop.Width); d+2 < x && x-d+3 < float32(crop.Width) {
			column, across := math.Modf(float64(x - d - offset))
			right := crop.Right[(i-int(x)+int(column))*dataset.Channels+1:]
			seen := float64(right[0])*(1-across) + float64(right[dataset.Channels])*across
			sum, pixels = sum+math.Abs(float64(crop.Left[i*dataset.Channels+1])-seen), pixels+1
		}
	}
	return sum, pixels
}

func TestTheImagesMatchBestAtTheTruth(t *testing.T) {
	offsets := []float32{-1, -0.25, 0, 0.25, 1}
	sums := make([]float64, len(offsets))
	var hidden float64
	var visiblePixels, hiddenPixels int
	for seed := range uint64(24) {
		pair := draw(dataset.Options{Parts: true}, 32, seed)
		visible, occluded := pair.Parts[1].Truth, pair.Truth.Crop(pair.Left.Bounds())
		for i, d := range visible.Pix {
			if disparity.Known(d) {
				occluded.Pix[i] = float32(math.NaN())
			}
		}
		for k, offset := range offsets {
			sum, pixels := mismatch(pair, visible, offset)
			if sums[k] += sum; offset == 0 {
				visiblePixels += pixels
			}
		}
		sum, pixels := mismatch(pair, occluded, 0)
		hidden, hiddenPixels = hidden+sum, hiddenPixels+pixels
	}
	if best := offsets[slices.Index(sums, slices.Min(sums))]; best != 0 {
		t.Errorf("they match best %v pixels from the truth: %v", best, sums)
	}
	if seen, unseen := sums[2]/float64(visiblePixels), hidden/float64(hiddenPixels); !(unseen > 3*seen) {
		t.Errorf("visible pixels differ from their match by %.3f, and occluded ones by only %.3f", seen, unseen)
	}
}

func TestTheTruthIsDenseAndWithinTheLabels(t *testing.T) {
	for seed := range uint64(60) {
		labels := []int{1, 2, 16, 128, 400}[seed%5]
		size := []int{1, 7, 96}[seed%3]
		pair := procedural.New(2, 1, dataset.Options{}).Entries[0].Draw(2*size, size, labels, seed)
		if least, greatest, known := pair.Truth.Range(); known != 2*size*size || least < 0 || greatest > float32(labels-1) {
			t.Errorf("seed %d, %d labels: %d of %d pixels have truth, from %v to %v", seed, labels, known, 2*size*size, least, greatest)
		}
	}
}

func TestASceneDependsOnItsSeedAlone(t *testing.T) {
	first := draw(dataset.Options{}, 64, 5)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	again, other := draw(dataset.Options{Region: dataset.Noc}, 64, 5), draw(dataset.Options{}, 64, 6)
	if first.Fingerprint() != again.Fingerprint() || first.Fingerprint() == other.Fingerprint() {
		t.Errorf("the fingerprints are %s, %s and, for another seed, %s", first.Fingerprint(), again.Fingerprint(), other.Fingerprint())
	}
	if _, _, visible := again.Truth.Range(); visible == 0 || visible == len(again.Truth.Pix) {
		t.Errorf("%d of %d pixels are in the region noc", visible, len(again.Truth.Pix))
	}
}

func means(p *dataset.Pair) (light, truth float64) {
	rgb := p.Right.RGB()
	for _, v := range rgb {
		light += float64(v) / float64(len(rgb))
	}
	for _, d := range p.Truth.Pix {
		truth += float64(d) / float64(len(p.Truth.Pix))
	}
	return light, truth
}

// The sums are release 3b1cb70's. Rounding differs between processors.
func TestTheEasyScenesAreTheReleases(t *testing.T) {
	const wantLight, wantTruth = 335495.0, 129.831
	var light, truth float64
	for seed := range uint64(16) {
		l, d := means(procedural.Easy(1, 1, dataset.Options{}).Entries[0].Draw(96, 48, 32, seed))
		light, truth = light+l, truth+d
	}
	if math.Abs(light/wantLight-1) > 1e-4 || math.Abs(truth/wantTruth-1) > 1e-4 {
		t.Errorf("the mean brightnesses add up to %v, and the mean disparities to %v", light, truth)
	}
}

func TestManyScenesShowAFarSky(t *testing.T) {
	const scenes = 40
	open := 0
	for seed := range uint64(scenes) {
		truth := procedural.New(1, 1, dataset.Options{}).Entries[0].Draw(192, 160, 32, seed).Truth.Pix
		if len(slices.DeleteFunc(slices.Clone(truth), func(d float32) bool { return d > 0 })) > len(truth)/20 {
			open++
		}
	}
	if open < scenes/12 || open > scenes/3 {
		t.Errorf("%d of %d scenes do", open, scenes)
	}
}
