package dataset_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/layout"
)

func openReal(t testing.TB, name string) *dataset.Set {
	t.Helper()
	data := os.Getenv("LIFTCRF_DATA")
	if data == "" {
		t.Skip("LIFTCRF_DATA is not set")
	}
	set, err := layout.Open(filepath.Join(data, name), dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func BenchmarkKITTI(b *testing.B) {
	entry := openReal(b, "kitti2015").Entries[0]
	pair := read(b, entry)
	b.Run("uncached crop", func(b *testing.B) {
		for b.Loop() {
			(dataset.Augmentation{}).Crop(read(b, entry), 384, 64, 128, 1)
		}
	})
	b.Run("cached crop", func(b *testing.B) {
		for b.Loop() {
			(dataset.Augmentation{}).Crop(pair, 384, 64, 128, 1)
		}
	})
	b.Run("reading an image", func(b *testing.B) {
		for b.Loop() {
			_, _ = dataset.ReadImage(entry.Files[0])
		}
	})
	b.Run("checks", func(b *testing.B) {
		for b.Loop() {
			_, _ = dataset.Capture{}.Preparer().Prepare(&dataset.Pair{Left: pair.Left, Right: pair.Right})
		}
	})
	b.Run("normalising", func(b *testing.B) {
		spare := new(dataset.Crop)
		for b.Loop() {
			spare = (&dataset.Pair{Left: pair.Left, Right: pair.Right}).CropReusing(*spare, pair.Left.Bounds(), 1)
		}
	})
	b.Run("surfaces", func(b *testing.B) {
		for b.Loop() {
			pair.Surfaces()
		}
	})
}
