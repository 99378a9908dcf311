package dataset_test

import (
	"image"
	"math"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/disparity"
)

func read(t testing.TB, entry *dataset.Entry) *dataset.Pair {
	t.Helper()
	pair, err := entry.Read()
	if err != nil {
		t.Fatal(err)
	}
	return pair
}

func scene(t testing.TB) *dataset.Pair { return read(t, synthetic.New(1, 1).Entries[0]) }

func constant(width, height int) *dataset.Image {
	return dataset.FromRGB(width, height, slices.Repeat([]uint16{40000}, width*height*dataset.Channels))
}

func TestCropOnPaper(t *testing.T) {
	pair := &dataset.Pair{
		Left:  dataset.FromRGB(2, 1, []uint16{0, 7, 65535, 65535, 7, 0}),
		Right: dataset.FromRGB(2, 1, []uint16{30, 10, 10, 10, 90, 14}),
		Truth: &disparity.Map{Width: 2, Height: 1, Pix: []float32{5, 1}},
	}
	crop := pair.Crop(image.Rect(1, 0, 9, 9), 3)
	near := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4 }
	if crop.X != 1 || crop.Width != 1 || crop.Height != 1 || crop.Outside != 1 || !slices.Equal(crop.Truth.Pix, []float32{1}) ||
		!slices.EqualFunc(crop.Left, []float32{1, 0, -1}, near) ||
		!slices.EqualFunc(crop.Right, []float32{0, 0, 0, 1, -1, -1, -1, 1, 1}, near) ||
		!slices.EqualFunc(crop.Grey, []float32{0.299}, near) {
		t.Errorf("got %+v", crop)
	}
}

func TestASpareCropLeavesNoTrace(t *testing.T) {
	pair, window := scene(t), image.Rect(3, 2, 40, 20)
	spare, want := pair.Crop(pair.Left.Bounds(), 1), pair.Crop(window, 16)
	got := pair.CropReusing(*spare, window, 16)
	if !slices.Equal(slices.Concat(got.Left, got.Right, got.Grey), slices.Concat(want.Left, want.Right, want.Grey)) {
		t.Error("the crop differs from one in new memory")
	} else if &got.Right[0] != &spare.Right[0] {
		t.Error("the spare crop's memory was not used")
	}
}

func TestCropsArePartsOfTheWhole(t *testing.T) {
	const labels = 32
	pair := scene(t)
	whole, corners := pair.Crop(pair.Left.Bounds(), labels), map[image.Point]bool{}
	part := func(values []float32, width, x, y, length int) []float32 {
		return values[(y*width+x)*dataset.Channels:][:length*dataset.Channels]
	}
	for seed := range uint64(50) {
		c := dataset.Augmentation{}.Crop(pair, 40, 9, labels, seed)
		corners[image.Pt(c.X, c.Y)] = true
		if again := (dataset.Augmentation{}).Crop(pair, 40, 9, labels, seed); again.X != c.X || again.Y != c.Y || c.Outside != max(0, labels-1-c.X) {
			t.Fatalf("seed %d gave %d,%d with %d columns outside, and then %d,%d", seed, c.X, c.Y, c.Outside, again.X, again.Y)
		}
		for y := range 9 {
			if !slices.Equal(part(c.Left, 40, 0, y, 40), part(whole.Left, whole.Width, c.X, c.Y+y, 40)) ||
				!slices.Equal(part(c.Right, 71, 0, y, 71), part(whole.Right, whole.Width+labels-1, c.X, c.Y+y, 71)) {
				t.Fatalf("row %d of the crop at %d,%d differs", y, c.X, c.Y)
			}
		}
	}
	if len(corners) < 45 {
		t.Errorf("50 seeds gave %d places", len(corners))
	}
}

func TestCropsFindUsableTruth(t *testing.T) {
	pair := scene(t)
	pair.Truth = disparity.New(synthetic.Width, synthetic.Height)
	pair.Truth.Pix[3], pair.Truth.Pix[20000] = 16, 15
	for seed := range uint64(20) {
		if crop := (dataset.Augmentation{}).Crop(pair, 8, 4, 16, seed); !slices.Contains(crop.Truth.Pix, 15) {
			t.Errorf("the crop at %d,%d misses the one pixel within the labels", crop.X, crop.Y)
		}
	}
}

func TestTinyAndConstantPairs(t *testing.T) {
	for _, size := range []image.Point{{1, 1}, {37, 23}, {200, 60}, {3000, 1}} {
		pair := &dataset.Pair{Left: constant(size.X, size.Y), Right: constant(size.X, size.Y)}
		crop := dataset.Augmentation{}.Crop(pair, 4000, 64, 128, 1)
		if crop.Width != size.X || crop.Height != size.Y || crop.Outside != 127 || len(crop.Right) != (size.X+127)*size.Y*3 {
			t.Errorf("%v: got a crop of %dx%d with %d columns outside", size, crop.Width, crop.Height, crop.Outside)
		}
		if slices.ContainsFunc(slices.Concat(crop.Left, crop.Right), func(v float32) bool { return v != 0 }) || pair.Notes != nil {
			t.Errorf("%v: a constant pair is not all 0, or has the warnings %q", size, pair.Notes)
		}
	}
}

func TestFingerprintFollowsThePixels(t *testing.T) {
	pair, changed := scene(t), scene(t)
	changed.Name, changed.Truth = "another name", nil
	if pair.Fingerprint() != changed.Fingerprint() {
		t.Error("the name or the truth changed the fingerprint")
	}
	changed.Right.Pix[len(changed.Right.Pix)-1]++
	if pair.Fingerprint() == changed.Fingerprint() {
		t.Error("a pixel did not change the fingerprint")
	}
	// Model files store fingerprints. This one is from Python's hashlib.
	if got := (&dataset.Pair{Left: constant(2, 1), Right: constant(2, 1)}).Fingerprint(); got != "a3c73bf2219cf583" {
		t.Errorf("the fingerprint's definition changed: got %s", got)
	}
}

func TestEveryFormOfAnImageGivesTheSameRows(t *testing.T) {
	for _, white := range []uint16{257, 7} { // 8 bits, and 16
		var rgb []uint16
		for i := range uint16(5 * 4) {
			rgb = append(rgb, slices.Repeat([]uint16{i * i % 23 * white}, 3)...)
		}
		grey := dataset.FromRGB(5, 4, rgb)
		colour := &dataset.Image{Width: 5, Height: 4, Channels: 3}
		for _, v := range rgb {
			colour.Pix, colour.Low = append(colour.Pix, uint8(v>>8)), append(colour.Low, uint8(v))
		}
		want := (&dataset.Pair{Left: colour, Right: colour}).Crop(colour.Bounds(), 1).Left[5*3:]
		left, right := (&dataset.Pair{Left: grey, Right: grey}).Rows()
		got, single := make([]float32, 45), make([]float32, 15)
		for y := range 3 {
			left(got[15*y:][:15], y+1)
			right(single[5*y:][:5], y+1)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		if single[0] != want[0] || single[14] != want[44] {
			t.Errorf("one channel is %v, and three are %v", single, want)
		}
	}
}

func TestCacheKeepsWhatFits(t *testing.T) {
	const pairBytes = 10 * synthetic.Width * synthetic.Height
	set, cache, kept := synthetic.New(1, 5), dataset.NewCache(3*pairBytes-1), 0
	for _, entry := range set.Entries {
		first, _ := cache.Read(entry)
		if second, _ := cache.Read(entry); first == second {
			kept++
		}
	}
	if kept != 2 {
		t.Errorf("kept %d pairs in a byte less than three take", kept)
	}
}
