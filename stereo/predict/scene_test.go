package predict_test

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/camera"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/predict"
)

// A board is a textured rectangle of the left image, at one disparity.
type board struct {
	image.Rectangle
	disparity int
}

// paint returns the two views of some boards, of which the first gives the size and later ones are in front.
func paint(boards ...board) (views [2]*image.RGBA) {
	for k := range views {
		views[k] = image.NewRGBA(boards[0].Rectangle)
		for n, b := range boards {
			random := rand.New(rand.NewPCG(1, uint64(n)))
			if n == 0 {
				b.Rectangle = b.Inset(-40)
			}
			for y := b.Min.Y; y < b.Max.Y; y += 2 {
				for x := b.Min.X; x < b.Max.X; x += 2 {
					grain := image.NewUniform(color.Gray{uint8(40 + random.IntN(180))})
					draw.Draw(views[k], image.Rect(x, y, x+2, y+2).Sub(image.Pt(k*b.disparity, 0)), grain, image.Point{}, draw.Src)
				}
			}
		}
	}
	return views
}

func savePair(t *testing.T, name string, views [2]*image.RGBA) (left, right string) {
	left, right = "l/"+name+".png", "r/"+name+".png"
	must(t, os.MkdirAll("l", 0o700), os.MkdirAll("r", 0o700), imagefile.WritePNG(left, views[0]), imagefile.WritePNG(right, views[1]))
	return left, right
}

func wantMostly(t *testing.T, m *disparity.Map, d int) {
	t.Helper()
	if share := m.ShareFrom(float32(d-2)) - m.ShareFrom(float32(d+2)); !(share > 75) {
		t.Errorf("%v%% of the pixels are near %d", share, d)
	}
}

var (
	wall = image.Rect(0, 0, 400, 64)
	box  = image.Rect(320, 8, 380, 56)
)

func useBuiltIn(t *testing.T, job *predict.Job) {
	model, err := stereo.Open(stereo.BuiltIn)
	must(t, err)
	job.Predictor = stereo.NewPredictor(model)
	job.Predictor.Fast = true
}

func TestEveryDisparityOfThePairIsSearched(t *testing.T) {
	job, _ := enter(t, quick)
	for range 2 {
		for _, d := range [][2]int{{-12, 10}, {4, 230}} {
			left, right := savePair(t, "0", paint(board{wall, d[0]}, board{box, d[1]}))
			succeeds(t)(job.Pair(t.Context(), left, right))
			wantMostly(t, readMap(t, "d.pfm").Crop(image.Rect(180, 0, 280, 64)), d[0])
			wantMostly(t, readMap(t, "d.pfm").Crop(box.Inset(6)), d[1])
		}
		useBuiltIn(t, &job)
	}
	job.Predictor.Labels, job.Capture.Align = 16, new(false)
	succeeds(t)(job.Pair(t.Context(), "l/0.png", "r/0.png"))
	if _, greatest, _ := readMap(t, "d.pfm").Range(); greatest > 16+8 { // a cascade searches whole coarse labels
		t.Errorf("a pair that is taken as it is has the disparity %v", greatest)
	}
}

func TestOutlinesShowTheOrderOfConvergedViews(t *testing.T) {
	job, _ := enter(t, quick)
	useBuiltIn(t, &job)
	job.Predictor.Fast = false
	for _, behind := range []int{-6, -12} {
		boards := []board{{image.Rect(0, 0, 400, 128), behind}}
		for x := 40; x < 360; x += 90 {
			boards = append(boards, board{image.Rect(x, 0, x+45, 128), 8})
		}
		views := paint(boards...)
		for k, view := range views { // the grain is faint, and the near boards are bright
			draw.Draw(view, view.Rect, image.NewUniform(color.RGBA{A: 190}), image.Point{}, draw.Over)
			for _, b := range boards[1:] {
				draw.Draw(view, b.Sub(image.Pt(k*b.disparity, 0)), image.NewUniform(color.Alpha{90}), image.Point{}, draw.Over)
			}
		}
		left, right := savePair(t, "0", views)
		job.Capture.MinDisparity = 0
		succeeds(t)(job.Pair(t.Context(), left, right))
		fails(t, "far things would hide near ones")(job.Pair(t.Context(), right, left))
		job.Capture.MinDisparity = -16
		succeeds(t)(job.Pair(t.Context(), right, left))
	}
}

func TestAStreamFollowsItsScene(t *testing.T) {
	job, _ := enter(t, quick)
	var in, out bytes.Buffer
	for _, d := range []int{12, 60} {
		frame := image.NewRGBA(image.Rect(0, 0, 800, 64))
		for k, view := range paint(board{wall, 4}, board{box, d}) {
			draw.Draw(frame, wall.Add(image.Pt(400*k, 0)), view, image.Point{}, draw.Src)
		}
		in.Write(raw(frame, 0, 1, 2))
	}
	succeeds(t)(job.Stream(t.Context(), predict.Frames{Size: stereo.Size{Width: 800, Height: 64}}, &in, &out))
	for _, d := range []int{12, 60} {
		m := disparity.New(400, 64)
		must(t, binary.Read(&out, binary.LittleEndian, m.Pix))
		wantMostly(t, m.Crop(box.Inset(6)), d)
	}
}

func TestAStreamWhoseRowsHaveAnotherLengthIsRefused(t *testing.T) {
	job, _ := enter(t, quick)
	frame := image.NewRGBA(image.Rect(0, 0, 800, 64))
	for k, view := range paint(board{wall, 4}) {
		draw.Draw(frame, wall.Add(image.Pt(400*k, 0)), view, image.Point{}, draw.Src)
	}
	refused := func(cause string, width, height int, pixels []byte) {
		t.Helper()
		frames := predict.Frames{Size: stereo.Size{Width: width, Height: height}, Pixels: "gray"}
		fails(t, cause)(job.Stream(t.Context(), frames, bytes.NewReader(pixels), new(bytes.Buffer)))
	}
	refused("twice as wide", 400, 128, raw(frame, 0))
	refused("half as wide", 1600, 31, raw(frame, 0)[800:]) // or else its views would be identical
	refused("in colour", 800, 64, raw(frame, 0, 1, 2))
}

func TestAStreamGoesOnAfterAFirstFrameOfNoise(t *testing.T) {
	job, _ := enter(t, quick)
	frames, random := make([]byte, 800*128), rand.New(rand.NewPCG(1, 1))
	for i := range frames {
		frames[i] = byte(random.IntN(6) * (i % 800 / 400)) // the left camera has not begun
	}
	frame := image.NewRGBA(image.Rect(0, 0, 800, 128))
	for k, view := range paint(board{image.Rect(0, 0, 400, 128), 9}) {
		draw.Draw(frame, view.Rect.Add(image.Pt(400*k, 0)), view, image.Point{}, draw.Src)
	}
	var out bytes.Buffer
	in := bytes.NewReader(append(frames, raw(frame, 0)...))
	fails(t, "1 of the 2 frames have no map")(job.Stream(t.Context(), predict.Frames{Size: stereo.Size{Width: 800, Height: 128}, Pixels: "gray"}, in, &out))
	m := disparity.New(400, 128)
	out.Next(4 * len(m.Pix))
	must(t, binary.Read(&out, binary.LittleEndian, m.Pix))
	wantMostly(t, m, 9)
}

func TestEachFrameOfAStreamIsChecked(t *testing.T) {
	job, _ := enter(t, quick)
	job.Capture.Focal, job.Capture.Baseline = 400, 0.1
	views := paint(board{wall, 4}, board{box, 12})
	var in bytes.Buffer
	for _, f := range []struct{ left, right, down int }{{0, 1, 0}, {1, 0, 0}, {0, 0, 0}, {0, 1, 3}} {
		frame := image.NewRGBA(image.Rect(0, 0, 800, 64))
		draw.Draw(frame, wall, views[f.left], image.Point{}, draw.Src)
		draw.Draw(frame, wall.Add(image.Pt(400, f.down)), views[f.right], image.Point{}, draw.Src)
		in.Write(raw(frame, 0, 1, 2))
	}
	for output, value := range map[string]int{"disparity": 4, "depth": 10} {
		var out bytes.Buffer
		frames := predict.Frames{Size: stereo.Size{Width: 800, Height: 64}, Output: output}
		_, err := job.Stream(t.Context(), frames, bytes.NewReader(in.Bytes()), &out)
		if err == nil || !strings.Contains(err.Error(), "2 of the 4 frames have no map; the first is frame 2 of the stream") {
			t.Errorf("got %v", err)
		}
		for _, isPair := range []bool{true, false, false, true} {
			m := disparity.New(400, 64)
			must(t, binary.Read(&out, binary.LittleEndian, m.Pix))
			if _, _, known := m.Range(); isPair {
				wantMostly(t, m.Crop(image.Rect(60, 8, 280, 56)), value)
			} else if known > 0 {
				t.Errorf("a frame that is no pair has %d known pixels", known)
			}
		}
	}
}

func TestGreyFramesAreNotTakenForColour(t *testing.T) {
	job, _ := enter(t, quick)
	pair, err := synthetic.New(1, 1).Entries[0].Read()
	must(t, err)
	pair = pair.Zoomed(2)
	view := pair.Left.Bounds()
	frame := image.NewRGBA(image.Rect(0, 0, 2*view.Dx(), view.Dy()))
	draw.Draw(frame, view, pair.Left, image.Point{}, draw.Src)
	draw.Draw(frame, view.Add(image.Pt(view.Dx(), 0)), pair.Right, image.Point{}, draw.Src)
	coloured := predict.Frames{Size: stereo.Size{Width: frame.Rect.Dx(), Height: frame.Rect.Dy()}}
	succeeds(t)(job.Stream(t.Context(), coloured, bytes.NewReader(raw(frame, 1, 1, 1)), io.Discard))
	fails(t, "`pixels = gray`")(job.Stream(t.Context(), coloured, bytes.NewReader(slices.Repeat(raw(frame, 1), 3)), io.Discard))
}

func TestABorderHasNoConfidence(t *testing.T) {
	job, _ := enter(t, quick)
	job.Out.Confidence = "c.pfm"
	oval := func(x, y int) float64 { return math.Hypot(float64(x-200)/190, float64(y-32)/30) }
	random := rand.New(rand.NewPCG(1, 1))
	for level, noise := range map[color.RGBA]int{{}: 0, {8, 8, 8, 0}: 10, {10, 10, 10, 0}: 20, {255, 255, 255, 0}: 0, {20, 180, 40, 0}: 0, {34, 26, 38, 0}: 8} {
		views := paint(board{wall, 9})
		for i := range 400 * 64 {
			for k := 0; k < 2 && oval(i%400, i/400) > 1; k++ {
				grain := uint8(random.IntN(noise + 1))
				views[k].Set(i%400, i/400, color.RGBA{level.R + grain, level.G + grain, level.B + grain, 255})
			}
		}
		left, right := savePair(t, "0", views)
		succeeds(t)(job.Pair(t.Context(), left, right))
		wantMostly(t, readMap(t, "d.pfm").Crop(image.Rect(60, 14, 340, 50)), 9)
		confidence := readMap(t, "c.pfm")
		for i, c := range confidence.Pix {
			if c != 0 && oval(i%400, i/400) > 1 {
				t.Fatalf("pixel %d of a border of %d has the confidence %v", i, level, c)
			}
		}
		if sure := confidence.ShareFrom(0.5); sure < 40 {
			t.Errorf("within a border of %d, %v%% are sure", level, sure)
		}
	}
}

func TestABorderOnSomeSidesHasNoConfidence(t *testing.T) {
	job, _ := enter(t, quick)
	job.Out.Confidence = "c.pfm"
	for fill, inside := range map[color.RGBA]image.Rectangle{{255, 255, 255, 255}: image.Rect(30, 10, 400, 64), {90, 120, 200, 255}: image.Rect(0, 0, 370, 54), {0, 135, 0, 255}: image.Rect(0, 0, 400, 54)} {
		views := paint(board{wall, 9})
		for i := range 2 * 400 * 64 {
			if at := image.Pt(i/2%400, i/2/400); !at.In(inside) {
				views[i%2].Set(at.X, at.Y, fill)
			}
		}
		left, right := savePair(t, "0", views)
		succeeds(t)(job.Pair(t.Context(), left, right))
		confidence := readMap(t, "c.pfm")
		for i, c := range confidence.Pix {
			if c != 0 && !image.Pt(i%400, i/400).In(inside) {
				t.Fatalf("pixel %d of a border of %d has the confidence %v", i, fill, c)
			}
		}
		if sure := confidence.Crop(inside.Inset(6)).ShareFrom(0.5); sure < 70 {
			t.Errorf("within a border of %d, %v%% are sure", fill, sure)
		}
	}
}

func TestMasksAndRepeatedLinesHaveNoConfidence(t *testing.T) {
	job, _ := enter(t, quick)
	job.Out.Confidence = "c.pfm"
	mask, padding, below := image.Rect(150, 6, 210, 50), image.Rect(380, 0, 400, 64), image.Rect(0, 54, 400, 64)
	views := paint(board{wall, 9})
	for _, view := range views {
		for i := range 400 * 64 {
			view.Set(i%400, i/400, view.At(min(i%400, padding.Min.X-1), min(i/400, below.Min.Y-1)))
		}
		draw.Draw(view, mask, image.Black, image.Point{}, draw.Src)
	}
	left, right := savePair(t, "0", views)
	succeeds(t)(job.Pair(t.Context(), left, right))
	confidence := readMap(t, "c.pfm")
	for _, hidden := range []image.Rectangle{mask, padding, below} {
		if most := slices.Max(confidence.Crop(hidden).Pix); most != 0 {
			t.Errorf("%v has confidences up to %v", hidden, most)
		}
	}
	if sure := confidence.Crop(image.Rect(230, 0, 370, 50)).ShareFrom(0.5); sure < 70 {
		t.Errorf("beside them, %v%% are sure", sure)
	}
}

func TestANightIsNoBorder(t *testing.T) {
	job, _ := enter(t, quick)
	job.Out.Confidence = "c.pfm"
	views := paint(board{wall, 9})
	for _, view := range views {
		for i := range 3 * len(view.Pix) / 4 {
			view.Pix[i/3*4+i%3] /= 11
		}
	}
	left, right := savePair(t, "0", views)
	succeeds(t)(job.Pair(t.Context(), left, right))
	if sure := readMap(t, "c.pfm").ShareFrom(0.5); sure < 70 {
		t.Errorf("%v%% are sure", sure)
	}
}

func TestAJPEGBorderHasNoConfidence(t *testing.T) {
	job, _ := enter(t, quick)
	job.Out.Confidence = "c.pfm"
	inside := image.Rect(31, 15, 369, 49)
	for _, level := range []uint8{0, 16, 128, 255} {
		for k, view := range paint(board{wall, 9}) {
			framed := image.NewRGBA(wall)
			draw.Draw(framed, wall, image.NewUniform(color.Gray{level}), image.Point{}, draw.Src)
			draw.Draw(framed, inside, view, inside.Min, draw.Src)
			framed.Set(200, 32, color.RGBA{R: 255, A: 255}) // Go decodes colours to more than 8 bits
			var file bytes.Buffer
			must(t, jpeg.Encode(&file, framed, &jpeg.Options{Quality: 80}))
			must(t, os.WriteFile([]string{"l.jpg", "r.jpg"}[k], file.Bytes(), 0o600))
		}
		succeeds(t)(job.Pair(t.Context(), "l.jpg", "r.jpg"))
		confidence := readMap(t, "c.pfm")
		for i, c := range confidence.Pix {
			if c != 0 && !image.Pt(i%400, i/400).In(inside) {
				t.Fatalf("pixel %d of a border of %d has the confidence %v", i, level, c)
			}
		}
		if sure := confidence.Crop(inside.Inset(6)).ShareFrom(0.5); sure < 70 {
			t.Errorf("within a border of %d, %v%% are sure", level, sure)
		}
	}
}

func TestRowsThatTheRightImageLacksHaveNoConfidence(t *testing.T) {
	job, _ := enter(t, quick)
	job.Out.Confidence = "c.pfm"
	tall := image.Rect(0, 0, 300, 120)
	for _, down := range []int{10, -10} {
		views := paint(board{tall, 4}, board{image.Rect(100, 30, 200, 90), 12})
		window := tall.Inset(10)
		must(t, imagefile.WritePNG("l.png", views[0].SubImage(window)), imagefile.WritePNG("r.png", views[1].SubImage(window.Sub(image.Pt(0, down)))))
		succeeds(t)(job.Pair(t.Context(), "l.png", "r.png"))
		for y := range window.Dy() {
			row := readMap(t, "c.pfm").Crop(image.Rect(0, y, window.Dx(), y+1))
			if lacking := y+down < 0 || y+down >= window.Dy(); lacking != (slices.Max(row.Pix) == 0) {
				t.Errorf("at %d rows down, row %d has confidences up to %v", down, y, slices.Max(row.Pix))
			}
		}
	}
}

func TestAFrameThatShowsNothingHasNoKnownPixel(t *testing.T) {
	job, _ := enter(t, quick)
	frames, random := make([]byte, 3*128*48), rand.New(rand.NewPCG(1, 1))
	for i := range 128 * 48 { // black, grey, and a sensor's noise
		frames[128*48+i], frames[2*128*48+i] = 100, uint8(10+random.IntN(5))
	}
	var out bytes.Buffer
	succeeds(t)(job.Stream(t.Context(), predict.Frames{Size: stereo.Size{Width: 128, Height: 48}, Pixels: "gray"}, bytes.NewReader(frames), &out))
	maps := disparity.New(64, 3*48)
	must(t, binary.Read(&out, binary.LittleEndian, maps.Pix))
	if _, _, known := maps.Range(); known > 0 {
		t.Errorf("%d pixels are known", known)
	}
}

func TestASaturatedBorderDoesNotHideAThermalScene(t *testing.T) {
	job, _ := enter(t, quick)
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		white, noise int
		scene        image.Rectangle
	}{{1<<16 - 1, 0, image.Rect(0, 0, 390, 58)}, {1<<16 - 1, 30, image.Rect(0, 0, 390, 58)}, {1<<14 - 1, 30, wall.Inset(5)}} {
		for k, view := range paint(board{wall, 9}) {
			thermal := image.NewGray16(wall)
			for i := range 400 * 64 {
				value := c.white - random.IntN(c.noise+1)
				if image.Pt(i%400, i/400).In(c.scene) {
					value = 100 + int(view.RGBAAt(i%400, i/400).G)
				}
				thermal.SetGray16(i%400, i/400, color.Gray16{uint16(value)})
			}
			must(t, imagefile.WritePNG([]string{"l.png", "r.png"}[k], thermal))
		}
		succeeds(t)(job.Pair(t.Context(), "l.png", "r.png"))
		wantMostly(t, readMap(t, "d.pfm").Crop(image.Rect(20, 8, 380, 50)), 9)
	}
}

func TestAFolderHasOneFormatAndOneScaleOfColours(t *testing.T) {
	job, _ := enter(t, nil)
	useBuiltIn(t, &job)
	savePair(t, "far", paint(board{wall, 20}))
	savePair(t, "near", paint(board{wall, 20}, board{box, 300}))
	job.Out, job.Format = predict.Files{Disparity: "maps", Picture: "pictures"}, "png"
	fails(t, "write .pfm")(job.Folders(t.Context(), "l", "r"))
	job.Format = ""
	succeeds(t)(job.Folders(t.Context(), "l", "r"))
	wantMostly(t, readMap(t, "maps/near.pfm").Crop(box.Inset(6)), 300)
	if files, _ := os.ReadDir("maps"); len(files) != 2 {
		t.Errorf("the folder holds %v", files)
	}
	far, farErr := dataset.ReadImage("pictures/far.png")
	near, nearErr := dataset.ReadImage("pictures/near.png")
	must(t, farErr, nearErr)
	if at := (50*400 + 200) * dataset.Channels; math.Abs(float64(far.Pix[at+2])-float64(near.Pix[at+2])) > 10 {
		t.Errorf("the wall has the colours %v and %v", far.At(200, 50), near.At(200, 50))
	}
}

func TestOnlyItsOwnMapsAreReplaced(t *testing.T) {
	job, _ := enter(t, quick)
	left, right := savePair(t, "0", paint(board{wall, 9}))
	for name, foreign := range map[string]string{
		"disp0GT.pfm": "Pf\n1 1\n-0.003922\n....",
		"opencv.pfm":  "Pf\n1 1\n-1\n....",
		"python.PFM":  "Pf\n1 1\n-1.000000\n....",
		"truth.npy":   "\x93NUMPY\x01\x00\x3c\x00{'descr': '<f4', 'fortran_order': False, 'shape': (1, 1), }\n....",
	} {
		job.Out.Disparity = name
		must(t, os.WriteFile(name, []byte(foreign), 0o600))
		fails(t, "that liftcrf made it")(job.Pair(t.Context(), left, right))
		for _, job.Overwrite = range []bool{true, false} {
			succeeds(t)(job.Pair(t.Context(), left, right))
		}
	}
}

func TestRefusalsWriteNothing(t *testing.T) {
	job, _ := enter(t, quick)
	left, right := savePair(t, "0", paint(board{wall, 10}))
	const photograph = "photograph.png"
	var file bytes.Buffer
	must(t, png.Encode(&file, image.NewGray16(wall)), os.WriteFile(photograph, file.Bytes(), 0o600), os.Mkdir("hints", 0o700))
	for _, name := range []string{"model.safetensors", "r/left.png", "hints/l-0.png.npy", "hints/l-0.png.pfm"} {
		must(t, os.WriteFile(name, nil, 0o600))
	}
	rig := func(baseline float64) dataset.Capture {
		return dataset.Capture{Settings: camera.Settings{Focal: 400, Baseline: baseline}}
	}
	distant := rig(2)
	distant.DepthScale = 1000
	for _, c := range []struct {
		cause   string
		out     predict.Files
		capture dataset.Capture
	}{
		{"end the name in .png", predict.Files{Picture: "model.safetensors"}, rig(0.1)},
		{"end the name in .ply", predict.Files{Cloud: "model.safetensors"}, rig(0.1)},
		{"that liftcrf made it", predict.Files{Picture: photograph}, rig(0.1)},
		{"that liftcrf made it", predict.Files{Confidence: photograph}, rig(0.1)},
		{"left.png exists", predict.Files{Rectified: "r"}, rig(0.1)},
		{"another `depth_scale`", predict.Files{Depth: "z.png"}, rig(0.004)},
		{"another `depth_scale`", predict.Files{Depth: "z.png"}, distant},
		{"hold metres", predict.Files{Depth: "z.npy"}, distant},
		{"keep one", predict.Files{}, dataset.Capture{Hints: dataset.Hints{Path: "hints"}}},
	} {
		job.Out, job.Capture = c.out, c.capture
		job.Out.Disparity = "d.pfm"
		fails(t, c.cause)(job.Pair(t.Context(), left, right))
	}
	if _, err := os.Stat("d.pfm"); err == nil {
		t.Error("a refused call has written its map")
	}
}
