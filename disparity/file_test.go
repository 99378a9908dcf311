package disparity_test

import (
	"bytes"
	"image"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/interpret"
	"github.com/liftcrf/liftcrf/internal/mapfile"
	"github.com/liftcrf/liftcrf/internal/memtest"
	"github.com/liftcrf/liftcrf/internal/picture"
)

// small is what OpenCV and NumPy wrote to the files in testdata.
var small = mapOf(3, 1, 2.5, 69.81640625, hole, 5, 255.5)

var storedFiles = []string{"small.png", "small.pfm", "small.npy", "float64-fortran.npy"}

func read(t *testing.T, path string) *disparity.Map {
	t.Helper()
	m, err := disparity.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func stored(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func rewritten(t *testing.T, name string, m *disparity.Map) *disparity.Map {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := disparity.WriteFile(path, m); err != nil {
		t.Fatal(err)
	}
	return read(t, path)
}

func pngOf(t *testing.T, m image.Image) string {
	t.Helper()
	var content strings.Builder
	if err := png.Encode(&content, m); err != nil {
		t.Fatal(err)
	}
	return content.String()
}

func TestStoredFiles(t *testing.T) {
	for _, name := range storedFiles {
		if got := read(t, filepath.Join("testdata", name)); !equal(got, small) {
			t.Errorf("%s holds %v", name, got)
		}
		if got := rewritten(t, strings.ToUpper(name), small); !equal(got, small) {
			t.Errorf("%s came back as %v", name, got)
		}
	}
}

func TestNumPyAxesOfLengthOne(t *testing.T) {
	for _, shape := range []string{"(1, 1, 2, 3), }", "(2, 3, 1), }   "} {
		content := strings.Replace(stored(t, "small.npy"), "(2, 3), }      ", shape, 1)
		if got, err := decodeScaled(strings.NewReader(content), "a.npy", 0); err != nil || !equal(got, small) {
			t.Errorf("%s: got %v, %v", shape, got, err)
		}
	}
}

func TestPNGHoldsNoClippedValue(t *testing.T) {
	const least, greatest = 1.0 / 256, 65535.0 / 256
	m := mapOf(9, 0, -0.3, 7, 255.999, -0.6, -40, 256, 1000, hole)
	if got := rewritten(t, "a.png", m); !equal(got, mapOf(9, least, least, 7, greatest, hole, hole, hole, hole, hole)) || m.BeyondPNG() != 50 {
		t.Errorf("got %v, with %v%% beyond", got.Pix, m.BeyondPNG())
	}
}

func TestScales(t *testing.T) {
	eightBits := pngOf(t, &image.Gray{Pix: []uint8{0, 18}, Stride: 2, Rect: image.Rect(0, 0, 2, 1)})
	for content, name := range map[string]string{
		eightBits:                      "a.png",
		"P5 2 1 255 \x00\x12":          "a.pgm",
		"P5 2 1 4095 \x00\x00\x00\x12": "a.pgm",
	} {
		if got, err := decodeScaled(strings.NewReader(content), name, 4); err != nil || !equal(got, mapOf(2, hole, 4.5)) {
			t.Errorf("%q holds %v, %v", content, got, err)
		}
	}
	if _, err := decodeScaled(strings.NewReader(eightBits), "a.png", 0); err == nil || !strings.Contains(err.Error(), "`truth_scale`") {
		t.Errorf("8 bits without a scale gave %v", err)
	}
	if _, err := decodeScaled(strings.NewReader(eightBits), "a.png", math.NaN()); err == nil {
		t.Error("accepted the scale NaN")
	}
}

func TestPFM(t *testing.T) {
	const little, big = "\x00\x00\x80\x3f\x00\x00\x80\xff\x00\x00\xc0\x7f\x00\x00\x00\x00", "\x3f\x80\x00\x00\x7f\x80\x00\x00\x7f\xc0\x00\x00\x00\x00\x00\x00"
	for _, content := range []string{
		"Pf\n2 2\n-1.0\n" + little, "Pf\r\n2 2\r\n-0.003922\r\n" + little, "Pf\n2\n2\n256\n" + big,
		"Pf\n2 2\n-1.0 \n" + little, "Pf \n2 2 \n1\t\r\n" + big + "\n", "Pf\n2 2\n-1\n\n" + little,
	} {
		if got, err := decodeScaled(strings.NewReader(content), "a.pfm", 0); err != nil || !equal(got, mapOf(2, hole, 0, 1, hole)) {
			t.Errorf("%q holds %v, %v", content, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	cut := func(name string) string { return stored(t, name)[:len(stored(t, name))-14] }
	reshaped := func(shape string) string {
		return strings.Replace(stored(t, "small.npy"), "(2, 3), }         ", shape, 1)
	}
	for _, c := range []struct{ name, content, cause string }{
		{"a.png", cut("small.png"), "cut short"},
		{"a.pfm", cut("small.pfm"), "cut short"},
		{"a.npy", cut("small.npy"), "damaged"},
		{"a.png", pngOf(t, picture.Colour(small, 0)), "coloured picture"},
		{"a.pfm", strings.Replace(stored(t, "small.pfm"), "3 2", "2 2", 1), "longer than its header says"},
		{"a.pfm", "Pf\n1 1\n-1\n# a comment\n\x00\x00\x80\x3f", "longer than its header says"},
		{"a.pfm", strings.Replace(stored(t, "small.pfm"), "-1", "+1", 1), "wrong byte order"},
		{"a.pfm", "PF\n1 1\n-1\n", "three channels"},
		{"a.pfm", stored(t, "small.png"), "not a PFM"},
		{"a.pfm", "Pf\n100000 100000\n-1\n", imagefile.LimitVariable + "=10000"},
		{"a.npy", reshaped("(99999, 99999), } "), imagefile.LimitVariable},
		{"a.npy", reshaped("(6,), }           "), "(6,)"},
		{"a.exr", "", ".pfm"},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		if err := os.WriteFile(path, []byte(c.content), 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := disparity.ReadFile(path); err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: got %v, want the path and %q", c.name, err, c.cause)
		}
	}
	if err := disparity.WriteFile(filepath.Join(t.TempDir(), "a.jpg"), small); err == nil {
		t.Error("wrote a map as JPEG")
	}
}

func FuzzDecode(f *testing.F) {
	f.Setenv(imagefile.LimitVariable, "0.1")
	for _, name := range storedFiles {
		f.Add(name, []byte(stored(f, name)))
	}
	f.Fuzz(func(t *testing.T, name string, content []byte) {
		var m *disparity.Map
		var err error
		memtest.Within(t, 64<<20+100*len(content), func() { m, _, err = interpret.Truth(bytes.NewReader(content), name, disparity.Encoding{}) })
		if err != nil {
			return
		}
		picture.Colour(m, 0)
		var written bytes.Buffer
		if err := mapfile.Encode(&written, ".pfm", (*mapfile.Map)(m)); err != nil {
			t.Fatal(err)
		}
		if again, err := decodeScaled(&written, ".pfm", 0); err != nil || !equal(again, m) {
			t.Errorf("%v came back as %v, %v", m, again, err)
		}
	})
}

func decodeScaled(r io.Reader, name string, scale float64) (*disparity.Map, error) {
	m, _, err := interpret.Truth(r, name, disparity.Encoding{Scale: scale})
	return m, err
}
