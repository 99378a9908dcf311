package predict_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/camera"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/depth"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/interpret"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/predict"
)

const viewWidth, viewHeight = 120, 64

// saveWall writes l.png, r.png and frame.png of a wall at one disparity, and returns the frame.
func saveWall(t *testing.T, d int) *image.RGBA {
	scene, err := dataset.ReadImage(left)
	must(t, err)
	frame := image.NewRGBA(image.Rect(0, 0, 2*viewWidth, viewHeight))
	for k, name := range []string{"l.png", "r.png"} {
		half := image.Rect(k*viewWidth, 0, (k+1)*viewWidth, viewHeight)
		draw.Draw(frame, half, scene, image.Pt(20+k*d, 0), draw.Src)
		must(t, imagefile.WritePNG(name, frame.SubImage(half)))
	}
	must(t, imagefile.WritePNG("frame.png", frame))
	return frame
}

func quick(s *stereo.Inference) { s.Labels, s.Level = 24, "unary" }

// saveRig writes a calibration with a little distortion.
func saveRig(t *testing.T) camera.Settings {
	const text = "M1: &m [100, 0, 60, 0, 100, 32, 0, 0, 1]\nM2: *m\nD1: &d [-0.01, 0, 0, 0, 0]\nD2: *d\nR: [0, 0, 0]\nT: [-0.2, 0, 0]\n"
	must(t, os.WriteFile("rig.yml", []byte(text), 0o600))
	return camera.Settings{Calibration: "rig.yml"}
}

func readMap(t *testing.T, path string) *disparity.Map {
	t.Helper()
	m, err := disparity.ReadFile(path)
	must(t, err)
	return m
}

func succeeds(t *testing.T) func(predict.Result, error) {
	return func(_ predict.Result, err error) {
		t.Helper()
		must(t, err)
	}
}

func fails(t *testing.T, cause string) func(predict.Result, error) {
	return func(_ predict.Result, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestNegativeDisparitiesAreFound(t *testing.T) {
	job, warnings := enter(t, quick)
	saveWall(t, -6)
	job.Capture.MinDisparity, job.Out = -12, predict.Files{Disparity: "d.pfm", Confidence: "c.pfm"}
	succeeds(t)(job.Frame(t.Context(), "frame.png"))
	wantWarnings(t, warnings)
	if m := readMap(t, "d.pfm"); m.Width != viewWidth || readMap(t, "c.pfm").Width != viewWidth || m.ShareFrom(-7)-m.ShareFrom(-5) < 85 {
		t.Errorf("%v%% of %d columns are near -6", m.ShareFrom(-7)-m.ShareFrom(-5), m.Width)
	}
	job.Out.Disparity = "d.png"
	fails(t, "write .pfm")(job.Pair(t.Context(), "l.png", "r.png"))
}

func TestRectifiedFilesGiveTheSameDepthsAgain(t *testing.T) {
	job, _ := enter(t, quick)
	saveWall(t, 10)
	job.Capture = dataset.Capture{Settings: saveRig(t), DepthScale: 1000}
	job.Out, job.Filter = predict.Files{Disparity: "d.pfm", Depth: "z.png", Rectified: "rectified"}, depth.Filter{MaxDepth: 3}
	succeeds(t)(job.Frame(t.Context(), "frame.png"))
	job.Capture = dataset.Capture{Settings: camera.Settings{Calibration: "rectified/calibration.yaml"}}
	job.Out, job.Filter = predict.Files{Disparity: "d.pfm", Depth: "z.pfm"}, depth.Filter{}
	succeeds(t)(job.Pair(t.Context(), "rectified/left.png", "rectified/right.png"))

	millimetres, _, err := interpret.TruthFile("z.png", disparity.Encoding{Scale: 1})
	must(t, err)
	disparities, atTwoMetres := readMap(t, "d.pfm"), 0
	for i, z := range readMap(t, "z.pfm").Pix {
		got, seen := millimetres.Pix[i], float32(i%viewWidth)-disparities.Pix[i] >= -0.5
		if disparity.Known(got) != (seen && z <= 3) || math.Abs(float64(got-1000*z)) > 0.501 {
			t.Fatalf("pixel %d is at %v mm, and the second time at %v m", i, got, z)
		} else if got > 1900 && got < 2100 {
			atTwoMetres++
		}
	}
	if atTwoMetres < len(disparities.Pix)*3/4 {
		t.Errorf("only %d pixels lie on the wall", atTwoMetres)
	}
	job.Out.Rectified = "rectified"
	if _, err := job.Pair(t.Context(), "l.png", "r.png"); err == nil || !strings.Contains(err.Error(), "named twice") {
		t.Errorf("writing over the calibration gives %v", err)
	}
}

var frames = predict.Frames{Size: stereo.Size{Width: 2 * viewWidth, Height: viewHeight}}

// raw returns a frame's pixels, each as the given channels.
func raw(frame *image.RGBA, channels ...int) (pixels []byte) {
	for pixel := range slices.Chunk(frame.Pix, 4) {
		for _, c := range channels {
			pixels = append(pixels, pixel[c])
		}
	}
	return pixels
}

func TestAStreamGivesTheMapsOfItsFrames(t *testing.T) {
	job, _ := enter(t, quick)
	job.Capture.Settings, job.Out = saveRig(t), predict.Files{Disparity: "d.pfm", Depth: "z.pfm", Confidence: "c.pfm"}
	var rgb, bgr []byte
	want := map[string][]float32{}
	for _, d := range []int{5, 14} {
		frame := saveWall(t, d)
		rgb, bgr = append(rgb, raw(frame, 0, 1, 2)...), append(bgr, raw(frame, 2, 1, 0)...)
		succeeds(t)(job.Pair(t.Context(), "l.png", "r.png"))
		for output, file := range map[string]string{"disparity": "d.pfm", "depth": "z.pfm", "confidence": "c.pfm"} {
			want[output] = append(want[output], readMap(t, file).Pix...)
		}
	}
	stream := func(pixels, output string, in []byte) []byte {
		var out bytes.Buffer
		succeeds(t)(job.Stream(t.Context(), predict.Frames{Size: frames.Size, Pixels: pixels, Output: output}, bytes.NewReader(in), &out))
		return out.Bytes()
	}
	for output, values := range want {
		got := make([]float32, len(values))
		if out := stream("", output, rgb); len(out) != 4*len(got) || binary.Read(bytes.NewReader(out), binary.LittleEndian, got) != nil || fmt.Sprint(got) != fmt.Sprint(values) {
			t.Errorf("the stream's %s differs from the files'", output)
		}
	}
	if picture := stream("rgb24", "picture", rgb); len(picture) != len(rgb)/2 || !bytes.Equal(picture, stream("BGR24", "picture", bgr)) {
		t.Error("the order of the colours changes the picture")
	}
	job.Capture.DepthScale = 1000
	for i, pair := range slices.Collect(slices.Chunk(stream("", "depth", rgb), 2)) {
		if got, z := float64(binary.LittleEndian.Uint16(pair)), 1000*float64(want["depth"][i]); math.Abs(got-z) > 0.5 && z < 65535 || !(z < 65536) && got != 0 {
			t.Fatalf("depth %d is %v, want %v", i, got, z)
		}
	}
	frame := saveWall(t, 5)
	if grey := stream("gray", "depth", raw(frame, 1)); !bytes.Equal(grey, stream("rgb24", "depth", raw(frame, 1, 1, 1))) || !bytes.Equal(grey, stream("gray16le", "depth", raw(frame, 1, 1))) {
		t.Error("the format of grey frames changes the depths")
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestAStreamEndsForEachCause(t *testing.T) {
	job, _ := enter(t, quick)
	frame := raw(saveWall(t, 5), 0, 1, 2)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for cause, size := range map[string]int{"no frames": 0, "after 7 of the 46080 bytes of frame 2": len(frame) + 7} {
		result, err := job.Stream(t.Context(), frames, bytes.NewReader(slices.Repeat(frame, 2)[:size]), io.Discard)
		if err == nil || !strings.Contains(err.Error(), cause) || result.Pairs != size/len(frame) {
			t.Errorf("got %+v and %v, want %q", result, err, cause)
		}
	}

	// The reader stalls, and then the stream is interrupted.
	interrupted, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	fails(t, "canceled")(job.Stream(interrupted, frames, bytes.NewReader(frame), writerFunc(func([]byte) (int, error) {
		interrupt()
		<-t.Context().Done()
		return 0, io.ErrClosedPipe
	})))

	// The camera stalls after one frame, whose map must not wait for the next.
	stalled, never := io.Pipe()
	defer never.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for want, write := range map[error]writerFunc{
		io.ErrShortWrite: func([]byte) (int, error) { return 0, io.ErrShortWrite },
		context.Canceled: func(p []byte) (int, error) { cancel(); return len(p), nil },
	} {
		if _, err := job.Stream(map[error]context.Context{io.ErrShortWrite: t.Context(), context.Canceled: ctx}[want], frames, io.MultiReader(bytes.NewReader(frame), stalled), write); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestAStreamKeepsNoFrames(t *testing.T) {
	job, _ := enter(t, func(s *stereo.Inference) { s.Labels, s.Fast, s.Level = 8, true, "unary" })
	frame := raw(saveWall(t, 5), 0, 1, 2)
	var heap []int
	in, feed := io.Pipe()
	go func() { _, _ = feed.Write(frame) }()
	succeeds(t)(job.Stream(t.Context(), frames, in, writerFunc(func(p []byte) (int, error) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		heap = append(heap, int(stats.HeapAlloc))
		if len(heap) == 40 {
			return len(p), feed.Close()
		}
		go func() { _, _ = feed.Write(frame) }() // only now, so that no frame is being prepared while the heap is measured
		return len(p), nil
	})))
	if growth := slices.Min(heap[25:35]) - slices.Min(heap[5:15]); growth > 10*len(frame) {
		t.Errorf("twenty frames add %d bytes", growth)
	}
}
