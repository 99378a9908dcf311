package flow

import (
	"bytes"
	"image"
	"image/draw"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/memtest"
)

func greyImage(width int, values ...uint8) *dataset.Image {
	return &dataset.Image{Width: width, Height: len(values) / width, Channels: 1, Pix: values}
}

func TestEnergyOnPaper(t *testing.T) {
	m, err := CRF(greyImage(2, 10, 19, 20, 100), greyImage(2, 11, 12, 14, 99), Window{minU: -1, maxU: 0, minV: 0, maxV: 1})
	if err != nil {
		t.Fatal(err)
	}
	want := []float32{ // the motions are (-1, 0), (0, 0), (-1, 1) and (0, 1)
		3, 3, 12, 12,
		24, 21, 15, 48,
		18, 18, 18, 18,
		48, 3, 48, 3,
	}
	if !slices.Equal(m.Unary, want) {
		t.Errorf("got the unaries %v, want %v", m.Unary, want)
	}
	// Only the first edge, of contrast 3·9², is flat. It and the last have the distances 2 and 1.
	if got := m.Energy(crf.Labelling{0, 3, 1, 3}); got != (3+48+18+3)+15*2+5*1+0+5*1 {
		t.Errorf("got the energy %v", got)
	}
	wide, _ := CRF(greyImage(1, 0), greyImage(1, 0), Square(2))
	if ends, next := wide.Distance.At(0, 24), wide.Distance.At(2, 7); ends != 4 || next != 1 {
		t.Errorf("opposite corners are %v apart and vertical neighbours %v, want 4 and 1", ends, next)
	}
}

func solve(t *testing.T, first, second *dataset.Image, window Window) *Field {
	t.Helper()
	m, err := CRF(first, second, window)
	if err != nil {
		t.Fatal(err)
	}
	result, err := (&trws.Solver{Iterations: 3}).Solve(t.Context(), m, nil)
	if err != nil {
		t.Fatal(err)
	}
	return window.Field(m.Grid, result.Labelling)
}

func TestFindsAShift(t *testing.T) {
	const size = 16
	random := rand.New(rand.NewPCG(1, 2))
	first, second := make([]uint8, size*size), make([]uint8, size*size)
	for i := range first {
		first[i] = uint8(random.IntN(256))
		second[(i/size+size-1)%size*size+(i+2)%size] = first[i]
	}
	field := solve(t, greyImage(size, first...), greyImage(size, second...), Square(3))
	for i, v := range field.Pix {
		if i/size > 0 && i%size < size-2 && v != (Vector{2, -1}) {
			t.Fatalf("pixel %d moved by %v, want 2 to the right and 1 up", i, v)
		}
	}
}

func TestTheChosenWindowHoldsEachMotion(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	const width, height, side = 200, 120, 36
	random := rand.New(rand.NewPCG(1, 2))
	texture := make([]uint8, 64*64)
	for i := range texture {
		texture[i] = uint8(random.IntN(256))
	}
	at := func(x, y int) uint8 { return texture[(y+256)/4%64*64+(x+256)/4%64] }
	frame := func(scene, square image.Point) *dataset.Image {
		var values []uint8
		for i := range width * height {
			pixel := image.Pt(i%width, i/width)
			p := pixel.Sub(scene)
			if within := pixel.Sub(square); within.In(image.Rect(80, 40, 80+side, 40+side)) {
				p = within.Add(image.Pt(0, 100))
			}
			values = append(values, at(p.X, p.Y))
		}
		return greyImage(width, values...)
	}
	for _, motions := range [][2]image.Point{{{0, 0}, {0, 0}}, {{13, -6}, {13, -6}}, {{-21, 2}, {-12, 5}}, {{1, 0}, {-7, 11}}, {{0, 0}, {44, 0}}} {
		frames := &dataset.Pair{Left: frame(image.Point{}, image.Point{}), Right: frame(motions[0], motions[1])}
		w, err := Job{}.chooseWindow(t.Context(), frames)
		holds := image.Rect(w.minU, w.minV, w.maxU+1, w.maxV+1)
		if err != nil || !motions[0].In(holds) || !motions[1].In(holds) || w.Labels() > 1000 {
			t.Errorf("the motions %v get the window %v (%v)", motions, w, err)
		}
	}
	apart := &dataset.Pair{Left: frame(image.Point{}, image.Point{}), Right: frame(image.Pt(-32, -28), image.Pt(32, 32))}
	if w, err := (Job{}).chooseWindow(t.Context(), apart); err == nil || !strings.Contains(err.Error(), "great motions") {
		t.Errorf("motions far apart get the window %v (%v)", w, err)
	}
}

func TestTwoScenesAreRefused(t *testing.T) {
	const width, height = 120, 80
	scenes := synthetic.New(3, 4).Entries
	frame := func(scene, shift int) *dataset.Image {
		pair, err := scenes[scene].Read()
		if err != nil {
			t.Fatal(err)
		}
		part := image.NewRGBA(image.Rect(0, 0, width, height))
		draw.Draw(part, part.Rect, pair.Left, image.Pt(40+shift, 0), draw.Src)
		return dataset.NewImage(part)
	}
	plain := greyImage(width, make([]uint8, width*height)...)
	for k, c := range []struct {
		first, second *dataset.Image
		refused       bool
	}{
		{frame(0, 0), frame(1, 0), true},
		{frame(2, 0), frame(3, 0), true},
		{frame(1, 0), plain, true},
		{frame(1, 0), frame(1, 5), false},
		{plain, plain, false},
	} {
		if _, err := (Job{}).chooseWindow(t.Context(), &dataset.Pair{Left: c.first, Right: c.second}); (err != nil) != c.refused {
			t.Errorf("case %d: got %v", k, err)
		}
	}
}

func TestOnlyAChangeOfExposureIsEvenedOut(t *testing.T) {
	const width, height, shift = 96, 48, 6
	frame := func(left int, gain float64) *dataset.Image {
		var values []uint8
		for i := range width * height {
			x, y := i%width+left, i/width
			grain := rand.NewPCG(uint64(x/4), uint64(y/4)).Uint64() >> 8 % 30
			values = append(values, uint8(gain*float64(20+2*x+int(grain))))
		}
		return greyImage(width, values...)
	}
	for _, gain := range []float64{0.7, 0.85} {
		for _, frames := range []*dataset.Pair{{Left: frame(0, 1), Right: frame(0, gain)}, {Left: frame(0, gain), Right: frame(0, 1)}} {
			got, err := Job{}.evened(t.Context(), frames)
			if err != nil || !slices.EqualFunc(got.Left.Pix, got.Right.Pix, func(a, b uint8) bool { return abs(int(a)-int(b)) <= 2 }) {
				t.Errorf("at the gain %v, the frames stay unlike (%v)", gain, err)
			}
		}
	}
	panned := &dataset.Pair{Left: frame(0, 1), Right: frame(shift, 1)} // the second is a tenth brighter
	if got, err := (Job{}).evened(t.Context(), panned); err != nil || got != panned {
		t.Errorf("a pan changes the frames (%v)", err)
	}
}

func TestWindows(t *testing.T) {
	w, err := Covering(&Field{Pix: []Vector{{-4.5, 1}, unknown, {2.1, 3}}})
	if err != nil || w != (Window{-5, 3, 1, 3}) || w.Labels() != 27 {
		t.Errorf("got %v, %v", w, err)
	}
	if _, err := Covering(newField(2, 2)); err == nil {
		t.Error("found a window for no motion")
	}
	pixel := greyImage(1, 0)
	for _, w := range []Window{Square(-1), Square(32), Square(math.MaxInt)} {
		if _, err := CRF(pixel, pixel, w); err == nil {
			t.Errorf("accepted the window %v", w)
		}
	}
	if _, err := CRF(pixel, greyImage(2, 0, 0), Square(1)); err == nil {
		t.Error("accepted frames of two sizes")
	}
}

func TestEndPointError(t *testing.T) {
	estimate := &Field{Width: 3, Height: 1, Pix: []Vector{{4, 5}, {9, 9}, unknown}}
	if got, _ := endPointError(estimate, &Field{Width: 3, Height: 1, Pix: []Vector{{1, 1}, unknown, {0, 2}}}); got != 3.5 {
		t.Errorf("got %v, want the mean of 5 and 2", got)
	}
	if got, _ := endPointError(estimate, newField(3, 1)); !math.IsNaN(got) {
		t.Errorf("got %v without truth", got)
	}
	if _, err := endPointError(estimate, newField(1, 3)); err == nil {
		t.Error("accepted fields of two sizes")
	}
}

func TestColourWheel(t *testing.T) {
	field := &Field{Width: 7, Height: 1, Pix: []Vector{{2, 0}, {0, 2}, {-2, 0}, {0, -2}, {1, 0}, {0, 0}, unknown}}
	want := []uint8{ // right, down, left and up are at the steps 0, 13.5, 27 and 40.5
		255, 0, 0, 255, 255, 230, 0, 255, 0, 209, 255, 255, 88, 0, 255, 255,
		255, 128, 128, 255, 255, 255, 255, 255, 0, 0, 0, 255,
	}
	if got := field.paint().Pix; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// OpenCV's writeOpticalFlow wrote the file.
func TestStoredFile(t *testing.T) {
	stored, err := os.ReadFile("testdata/small.flo")
	if err != nil {
		t.Fatal(err)
	}
	field, err := ReadFile("testdata/small.flo")
	if err != nil || field.Width != 3 || field.Height != 2 || field.Pix[1] != (Vector{2.5, -3}) || field.Pix[5].known() {
		t.Fatalf("got %v, %v", field, err)
	}
	var again bytes.Buffer
	if err := encode(&again, field); err != nil || !bytes.Equal(again.Bytes(), stored) {
		t.Errorf("wrote %q, %v; want %q", again.Bytes(), err, stored)
	}
	for content, cause := range map[string]string{
		string(stored[:len(stored)-1]):         "cut short",
		"\x89PNG":                              "not a .flo file",
		"PIEH\xff\xff\xff\x7f\xff\xff\xff\x7f": imagefile.LimitVariable,
	} {
		if _, err := decode(strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestMiddlebury(t *testing.T) {
	data := os.Getenv("LIFTCRF_DATA")
	if data == "" {
		t.Skip("LIFTCRF_DATA is not set")
	}
	truth, err := ReadFile(filepath.Join(data, "middlebury/flow/other-gt-flow/RubberWhale/flow10.flo"))
	if err != nil {
		t.Fatal(err)
	}
	frames := filepath.Join(data, "middlebury/flow/other-data/RubberWhale")
	pair, err := dataset.ReadPair(filepath.Join(frames, "frame10.png"), filepath.Join(frames, "frame11.png"))
	if err != nil {
		t.Fatal(err)
	}
	window, _ := Covering(truth)
	got, _ := endPointError(solve(t, pair.Left, pair.Right, window), truth)
	still, _ := endPointError(newField(truth.Width, truth.Height), truth)
	if window != (Window{-5, 3, -3, 3}) || got > still/2 {
		t.Errorf("the error is %.2f in the window %v, and %.2f for no motion", got, window, still)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("PIEH\x00\x10\x00\x00\x00\x10\x00\x00")) // it claims 4096x4096 pixels
	f.Add([]byte("PIEH\x01\x00\x00\x00\x01\x00\x00\x00\x00\x00\x80\x3f\x00\x00\xc0\x7f"))
	f.Fuzz(func(t *testing.T, content []byte) {
		var field *Field
		memtest.Within(t, 1<<20+10*len(content), func() { field, _ = decode(bytes.NewReader(content)) })
		if field == nil {
			return
		}
		field.paint()
		var written bytes.Buffer
		if err := encode(&written, field); err != nil || written.Len() > len(content) {
			t.Errorf("%d bytes became %d, %v", len(content), written.Len(), err)
		}
	})
}
