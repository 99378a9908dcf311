package dataset_test

import (
	"image"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

// waves returns a smooth pair whose disparity grows downwards.
func waves() *dataset.Pair {
	const width, height = 200, 60
	pair := &dataset.Pair{Truth: disparity.New(width, height)}
	var left, right []uint16
	for i := range pair.Truth.Pix {
		x, y := float64(i%width), float64(i/width)
		d := 6 + y/20
		pair.Truth.Pix[i] = float32(d)
		for c := range dataset.Channels {
			shade := func(x float64) uint16 { return uint16(30000 + 9000*math.Sin(x/2+float64(c)) + 9000*math.Sin(x/5)) }
			left, right = append(left, shade(x)), append(right, shade(x+d))
		}
	}
	pair.Left, pair.Right = dataset.FromRGB(width, height, left), dataset.FromRGB(width, height, right)
	return pair
}

// likeness correlates the left pixels with the right ones that the truth, plus an offset, points at.
func likeness(crop *dataset.Crop, labels int, offset float64) float64 {
	var left, right []float64
	for i, d := range crop.Truth.Pix {
		match := float64(i%crop.Width+labels-1) - float64(d) - offset
		if match >= float64(crop.Outside) && match < float64(crop.Width+labels-2) {
			at := crop.Right[(i/crop.Width*(crop.Width+labels-1)+int(match))*dataset.Channels:]
			_, part := math.Modf(match)
			left, right = append(left, float64(crop.Left[i*dataset.Channels])), append(right, float64(at[0])*(1-part)+float64(at[dataset.Channels])*part)
		}
	}
	return stat.Correlation(left, right, nil)
}

func TestAugmentedTruthFollowsTheImages(t *testing.T) {
	const labels = 32
	pair := waves()
	a := dataset.Augmentation{Mirror: 0.5, Grey: 0.3, Warp: 0.8, Zoom: 0.7, Slant: 0.2, Jitter: 0.5, Light: 0.5, Noise: 0.05}
	for seed := range uint64(40) {
		crop := a.Crop(pair, 64, 32, labels, seed)
		if got := likeness(crop, labels, 0); got < 0.99 || got < likeness(crop, labels, 0.3) || got < likeness(crop, labels, -0.3) {
			t.Errorf("seed %d: the truth does not give the best match, and correlates by %v", seed, got)
		}
		if again := a.Crop(pair, 64, 32, labels, seed); !slices.Equal(again.Right, crop.Right) {
			t.Errorf("seed %d gives two crops", seed)
		}
		if slices.ContainsFunc(crop.Right[:crop.Outside*dataset.Channels], func(v float32) bool { return v != 0 }) {
			t.Errorf("seed %d: the columns outside the image are not 0", seed)
		}
	}
}

func TestAugmentingATinyPair(t *testing.T) {
	a := dataset.Augmentation{Mirror: 0.5, Warp: 1, Zoom: 1, Slant: 1, Jitter: 1, Shift: 1, Stretch: 1, Erase: 1, Paste: 1, Clip: 1}
	for _, size := range []image.Point{{1, 1}, {3, 2}, {2, 9}} {
		pair := &dataset.Pair{Left: constant(size.X, size.Y), Right: constant(size.X, size.Y), Truth: disparity.New(size.X, size.Y)}
		for seed := range uint64(30) {
			if crop := a.Crop(pair, 64, 32, 1, seed); crop.Width*crop.Height == 0 || len(crop.Truth.Pix) != len(crop.Grey) {
				t.Fatalf("%v gives %+v", size, crop)
			}
		}
	}
}

func TestMirroredAndHalvedOnPaper(t *testing.T) {
	row := func(values ...uint16) *dataset.Image {
		var rgb []uint16
		for _, v := range values {
			rgb = append(rgb, v, v+1, v+2)
		}
		return dataset.FromRGB(len(values), 1, rgb)
	}
	pair := &dataset.Pair{Left: row(10, 20, 30, 40, 50), Right: row(20, 50, 60, 70, 80), Truth: &disparity.Map{Width: 5, Height: 1, Pix: []float32{1, 1, 1, 1, 3}}}
	mirrored := pair.Mirrored()
	if !slices.Equal(mirrored.Left.RGB(), row(80, 70, 60, 50, 20).RGB()) || !slices.Equal(mirrored.Right.RGB(), row(50, 40, 30, 20, 10).RGB()) {
		t.Errorf("the mirrored images are %v and %v", mirrored.Left.RGB(), mirrored.Right.RGB())
	}
	if got := mirrored.Truth.Pix; disparity.Known(got[0]) || disparity.Known(got[1]) || !slices.Equal(got[2:], []float32{1, 3, 1}) {
		t.Errorf("the mirrored truth is %v", got) // the last pixel hides the third
	}
	if got := pair.Halved().Left; !slices.Equal(got.RGB(), row(15, 35, 50).RGB()) {
		t.Errorf("the halved image is %+v", got)
	}
}

func TestAWindowHasTheSameColumnsOfBothImages(t *testing.T) {
	const labels = 32
	pair, greatest := waves(), float32(0)
	a := dataset.Augmentation{Warp: 0.8, Zoom: 0.3, Shift: 0.5, Stretch: 0.05, Colour: 0.5}
	for seed := range uint64(40) {
		crop := a.Window(pair, 96, 32, labels, seed)
		if len(crop.Right) != len(crop.Left) || crop.Outside != 0 {
			t.Fatalf("seed %d: the images hold %d and %d numbers", seed, len(crop.Left), len(crop.Right))
		}
		if got := likeness(crop, 1, 0); got < 0.95 || got < likeness(crop, 1, 0.3) || got < likeness(crop, 1, -0.3) {
			t.Errorf("seed %d: the truth does not give the best match, and correlates by %v", seed, got)
		}
		greatest = max(greatest, slices.Max(crop.Truth.Pix))
	}
	if greatest < 20 || greatest > 9*1.24+16+5.5 {
		t.Errorf("the greatest disparity is %v; the pair's is 9, and the shift and the stretch add up to 21", greatest)
	}
}

func TestErasingChangesOnlyTheRightImage(t *testing.T) {
	pair := waves()
	for seed := range uint64(20) {
		plain, erased := dataset.Augmentation{}.Crop(pair, 96, 32, 32, seed), dataset.Augmentation{Erase: 1}.Crop(pair, 96, 32, 32, seed)
		if !slices.Equal(erased.Left, plain.Left) || !slices.Equal(erased.Truth.Pix, plain.Truth.Pix) || slices.Equal(erased.Right, plain.Right) {
			t.Errorf("seed %d changes the left image or the truth, or leaves the right image", seed)
		}
	}
}

func TestPastedObjectsMatchTheirTruth(t *testing.T) {
	const labels = 64
	pair, pasted := waves(), 0
	for seed := range uint64(20) {
		crop := dataset.Augmentation{Paste: 1}.Crop(pair, 128, 48, labels, seed)
		for i, d := range crop.Truth.Pix {
			if d < 9.5 { // the scene's own, which the objects may hide
				crop.Truth.Pix[i] = float32(math.NaN())
			}
		}
		if _, _, known := crop.Truth.Range(); known > 100 {
			if pasted++; likeness(crop, labels, 0) < max(0.6, likeness(crop, labels, 1), likeness(crop, labels, -1)) {
				t.Errorf("seed %d: the truth does not give the best match, and correlates by %v", seed, likeness(crop, labels, 0))
			}
		}
	}
	if pasted < 15 {
		t.Errorf("only %d of 20 crops have an object", pasted)
	}
}

func TestNearObjectsAndConvergedViewsHaveTheirTruth(t *testing.T) {
	var least, greatest float32
	for seed := range uint64(30) {
		crop := dataset.Augmentation{Near: 1, Converge: 1}.Window(waves(), 192, 48, 16, seed)
		low, high, _ := crop.Truth.Range()
		least, greatest = min(least, low), max(greatest, high)
		if got := likeness(crop, 1, 0); got < 0.6 || got < likeness(crop, 1, 1) || got < likeness(crop, 1, -1) { // the object hides some matches
			t.Errorf("seed %d: the truth does not give the best match, and correlates by %v", seed, got)
		}
	}
	if least > -15 || greatest < 60 {
		t.Errorf("the disparities reach only from %v to %v", least, greatest)
	}
}

func TestACoveredPixelHasNoTruthWithinReach(t *testing.T) {
	pair, covered := waves(), 0
	for seed := range uint64(30) {
		plain, crop := dataset.Augmentation{}.Window(pair, 96, 48, 16, seed), dataset.Augmentation{Cover: 1}.Window(pair, 96, 48, 16, seed)
		for i, d := range crop.Truth.Pix {
			if d > 1000 {
				covered++
				crop.Truth.Pix[i] = float32(math.NaN())
			} else if d != plain.Truth.Pix[i] && disparity.Known(d) {
				t.Fatalf("seed %d: the truth %v has become %v", seed, plain.Truth.Pix[i], d)
			}
		}
		if _, _, known := crop.Truth.Range(); known > 1000 && likeness(crop, 1, 0) < 0.8 { // the edge is soft
			t.Errorf("seed %d: the pixels that keep their truth correlate by %v", seed, likeness(crop, 1, 0))
		}
	}
	if share := float64(covered) / (30 * 96 * 48); share < 0.05 || share > 0.4 {
		t.Errorf("a share of %v is covered", share)
	}
}

func TestAPastedObjectHasARimOnlyInSparseTruth(t *testing.T) {
	sparse := waves()
	for i := 0; i < len(sparse.Truth.Pix); i += 2 {
		sparse.Truth.Pix[i] = float32(math.NaN())
	}
	for pair, wanted := range map[*dataset.Pair]bool{waves(): false, sparse: true} {
		var rim int
		for seed := range uint64(10) {
			plain, crop := dataset.Augmentation{}.Window(pair, 128, 48, 64, seed), dataset.Augmentation{Paste: 1, Rim: 1.2}.Window(pair, 128, 48, 64, seed)
			for i, d := range crop.Truth.Pix {
				if d > 9.5 && crop.Left[i*dataset.Channels] == plain.Left[i*dataset.Channels] { // the object's truth on the scene's own pixel
					rim++
				}
			}
		}
		if rim > 200 != wanted {
			t.Errorf("with sparse truth %v, %d pixels lie in a rim", wanted, rim)
		}
	}
}
