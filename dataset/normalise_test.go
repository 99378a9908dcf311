package dataset_test

import (
	"image"
	"math"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
)

// remapped returns the left image of a scene with each 8-bit value passed through change.
func remapped(t *testing.T, change func(x, y int, v uint16) uint16) *dataset.Pair {
	t.Helper()
	rgb := read(t, synthetic.New(1, 1).Entries[0]).Left.RGB()
	for i, v := range rgb {
		rgb[i] = change(i/dataset.Channels%synthetic.Width, i/dataset.Channels/synthetic.Width, v>>8)
	}
	m := dataset.FromRGB(synthetic.Width, synthetic.Height, rgb)
	return &dataset.Pair{Left: m, Right: m}
}

func TestANarrowBandIsNormalisedAlone(t *testing.T) {
	want := remapped(t, func(_, _ int, v uint16) uint16 { return 9000 + v }).Crop(image.Rect(0, 0, synthetic.Width, synthetic.Height), 1).Left
	for name, change := range map[string]func(x, y int, v uint16) uint16{
		"a black border": func(x, _ int, v uint16) uint16 { return (9000 + v) * uint16(min(x/6, 1)) },
		"a blurred border": func(x, _ int, v uint16) uint16 {
			return (9000+v)/2*uint16(min(max(x-4, 0), 2)) + (9000+v)%2*uint16(min(x/6, 1))
		},
		"hot pixels": func(x, y int, v uint16) uint16 {
			if x == 2 && y < 5 {
				return math.MaxUint16
			}
			return 9000 + v
		},
	} {
		for i, got := range remapped(t, change).Crop(image.Rect(0, 0, synthetic.Width, synthetic.Height), 1).Left {
			if inside := i/dataset.Channels%synthetic.Width >= 6; inside && math.Abs(float64(got-want[i])) > 0.1+0.05*math.Abs(float64(got)) || !inside && name == "a black border" && !(got < 0 && got > -3) {
				t.Fatalf("with %s, value %d is %v, and %v without", name, i, got, want[i])
			}
		}
	}
}

// Every pixel counts in an 8-bit image, however narrow its band, and in a deep one that uses its range.
func TestOrdinaryImagesAreNormalisedWhole(t *testing.T) {
	fog := remapped(t, func(x, _ int, v uint16) uint16 { return 257 * (200 + v/32) * uint16(min(x/6, 1)) })
	deep := remapped(t, func(x, _ int, v uint16) uint16 { return 200 * v * uint16(min(x/6, 1)) })
	for i, p := range []*dataset.Pair{fog, fog.Halved(), fog.Mirrored().Zoomed(2), deep} {
		var sum, squares float64
		values := p.Crop(p.Left.Bounds(), 1).Left
		for _, v := range values {
			sum, squares = sum+float64(v), squares+float64(v*v)
		}
		if n := float64(len(values)); math.Abs(sum/n) > 1e-4 || math.Abs(squares/n-1) > 1e-4 {
			t.Errorf("image %d has the mean %v and the variance %v", i, sum/n, squares/n)
		}
	}
}
