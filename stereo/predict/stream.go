package predict

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/raster"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/internal/pipeline"
)

// Frames describe a stream of raw video, which has no headers. Each frame holds the left view and then the right one.
type Frames struct {
	Size   stereo.Size // of a whole frame
	Pixels string      // by ffmpeg's name: "rgb24" (or ""), "bgr24", "gray" or "gray16le"

	// Output is what each frame gives, at the size of one view: "disparity" (or ""), "depth", "confidence" or "picture".
	// A map is little-endian float32, with NaN where it is unknown. With [dataset.Capture.DepthScale], depths have
	// 16 bits instead, and 0 there. A picture is rgb24, with the same colour for a disparity in every frame.
	Output string
}

var pixelFormats = map[string]raster.Layout{
	"rgb24":    {Samples: 3, Bytes: 1},
	"bgr24":    {Samples: 3, Bytes: 1, BlueFirst: true},
	"gray":     {Samples: 1, Bytes: 1},
	"gray16le": {Samples: 1, Bytes: 2, LittleEndian: true},
}

// Stream writes a map for each frame, as soon as it is found, until the frames end. It does not use j.Out.
// All frames have the same labels, and so take the same time, but for those whose scene needs more. Each frame is checked and aligned.
// A refusal of the first one ends the stream, unless that is only noise. Any other gets a map with no known pixel, and makes the stream fail at its end.
// If it returns before the frames end, one call of their Read, and one of out's Write, may still be under way.
func (j Job) Stream(ctx context.Context, f Frames, frames io.Reader, out io.Writer) (Result, error) {
	f.Pixels, f.Output = strings.ToLower(cmp.Or(f.Pixels, "rgb24")), strings.ToLower(cmp.Or(f.Output, "disparity"))
	if err := usage.Mark(j.checkStream(f)); err != nil {
		return Result{}, err
	}
	if err := cmp.Or(imagefile.CheckSize(f.Size.Width, f.Size.Height), j.Predictor.CheckSize(stereo.Size{Width: f.Size.Width / 2, Height: f.Size.Height})); err != nil {
		return Result{}, err
	}
	j.Capture.Steady = true
	s := stream{Frames: f, preparer: j.Capture.Preparer()}
	rig, err := s.preparer.Rigs.Rig("", f.view(), func() bool { return pixelFormats[f.Pixels].Samples < 3 }) // before a camera's first frame
	if err != nil {
		return Result{}, err
	}
	if s.maps = f.view(); rig != nil {
		s.maps = rig.Size
	}

	reading, stop := context.WithCancel(ctx)
	defer stop()
	stopping := func(err error) error {
		if err != nil {
			stop()
		}
		return err
	}

	steady := *j.Predictor
	steady.Steady, j.Predictor = true, &steady
	s.worker = j.start()
	s.largest = stereo.Size{Width: f.view().X, Height: f.view().Y}
	s.colours.low = float32(j.Capture.MinDisparity)
	s.colours.high = s.colours.low + float32(cmp.Or(steady.Labels, min(steady.Model.Labels, f.view().X/4)))
	turn := make(chan struct{})
	close(turn)
	err = overlap(ctx, s.worker, math.MaxInt, pipeline.Stages[*frame]{
		Read: func(i int) (*frame, error) {
			next := &frame{task: task{index: i}, raw: make([]byte, f.Size.Width*f.Size.Height*pixelFormats[f.Pixels].Size()), turn: turn}
			next.passed = make(chan struct{})
			turn = next.passed
			return next, unlessDone(reading, func() error { return next.read(frames) })
		},
		Work: func(ctx context.Context, t *frame) error { return stopping(s.work(ctx, t)) },
		Finish: func(_ int, t *frame) error {
			s.finish(t)
			return stopping(unlessDone(ctx, func() error {
				_, err := out.Write(t.encoded)
				return err
			}))
		},
	})
	switch {
	case !errors.Is(err, io.EOF):
		return s.result(""), err
	case s.pairs+s.refused == 0:
		return Result{}, errors.New("the stream has no frames")
	case s.refused > 0:
		return s.result(""), fmt.Errorf("%d of the %d frames have no map; the first is %w", s.refused, s.refused+s.pairs, s.firstRefusal)
	}
	return s.result(""), nil
}

// A stream is what the frames so far have shown.
type stream struct {
	*worker
	Frames
	preparer     dataset.Preparer
	maps         image.Point // their size
	refused      int
	firstRefusal error
}

// A frame chooses its alignment once turn is closed, and then closes passed, which is the next one's turn.
type frame struct {
	task
	raw     []byte
	refusal error // it then has no pair
	turn    <-chan struct{}
	passed  chan struct{}
}

func (t *frame) read(frames io.Reader) error {
	n, err := io.ReadFull(frames, t.raw)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the stream ends after %d of the %d bytes of frame %d; check `size` and `pixels`", n, len(t.raw), t.index+1)
	}
	return err
}

// work takes a frame from its bytes to those of its map.
func (s *stream) work(ctx context.Context, t *frame) error {
	const dim = 24 // the range of a camera's noise before it has found its exposure
	preparer, pass := s.preparer, sync.OnceFunc(func() { close(t.passed) })
	preparer.InTurn = func(step func()) {
		<-t.turn
		step()
		pass()
	}
	t.pair, t.refusal = preparer.Prepare(s.decode(t.raw))
	preparer.InTurn(func() {}) // if Prepare did not get so far
	if t.index == 0 && (s.Capture.Align == nil || *s.Capture.Align) {
		if err := s.checkRows(t.raw); err != nil {
			return err
		}
	}
	switch {
	case t.refusal == nil:
		if err := s.predict(ctx, &t.task); err != nil {
			return err
		}
		if !slices.ContainsFunc(t.Confidence.Pix, func(c float32) bool { return c > 0 }) { // as in a fade from black
			t.Disparity = disparity.New(t.Disparity.Width, t.Disparity.Height)
		}
	case t.index == 0 && slices.Max(t.raw)-slices.Min(t.raw) > dim:
		return fmt.Errorf("%w; a frame has the left view and then the right one, side by side, and `size` is that of both together", t.refusal)
	default:
		none := &disparity.Map{Width: s.maps.X, Height: s.maps.Y, Pix: make([]float32, s.maps.X*s.maps.Y)}
		t.Prediction = &stereo.Prediction{Disparity: disparity.New(s.maps.X, s.maps.Y), Confidence: none}
	}
	if scale := s.Capture.DepthScale; t.index == 0 && scale != 0 {
		t.warnIfLost(t.depths(), scale)
	}
	t.encoded = s.encode(&t.task)
	return nil
}

// finish reports a frame.
func (s *stream) finish(t *frame) {
	if t.refusal != nil {
		if s.refused == 0 {
			s.firstRefusal = fmt.Errorf("frame %d of %w", t.index+1, t.refusal)
			s.warn(s.firstRefusal.Error() + "; such frames get no known pixel")
		}
		s.refused++
		return
	}
	s.warn(t.pair.Notes...)
	if t.index == 0 {
		s.warn(t.Warnings...)
	}
	t.Warnings = nil // later frames would repeat them with other figures
	s.report(&t.task)
}

// unlessDone stops waiting for a call once ctx ends, so that a camera or a reader that has stalled cannot keep the stream from ending.
func unlessDone(ctx context.Context, call func() error) error {
	returned := make(chan error, 1)
	go func() { returned <- call() }()
	select {
	case err := <-returned:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (j Job) checkStream(f Frames) error {
	switch {
	case f.Size.Width < 2 || f.Size.Width%2 != 0 || f.Size.Height < 1:
		return errors.New("give `size` as WxH of a whole frame, whose even width holds both views")
	case pixelFormats[f.Pixels].Size() == 0:
		return fmt.Errorf("the pixels are %q: choose one of %s", f.Pixels, strings.Join(slices.Sorted(maps.Keys(pixelFormats)), ", "))
	case !slices.Contains([]string{"disparity", "depth", "confidence", "picture"}, f.Output):
		return fmt.Errorf("the output is %q: choose disparity, depth, confidence or picture", f.Output)
	case (f.Output == "depth" || j.Filter.MaxDepth != 0) && !j.Capture.Given():
		return errors.New("`output = depth` or `max_depth` goes with `calibration`, or with `focal` and `baseline`")
	case f.Output != "depth" && j.Capture.DepthScale != 0:
		return errors.New("`depth_scale` goes with `output = depth`")
	}
	return cmp.Or(j.Capture.Check(), j.Filter.Check())
}

func (f Frames) view() image.Point { return image.Pt(f.Size.Width/2, f.Size.Height) }

// checkRows refuses a frame whose bytes are clearly more like those at another distance than those a stated row further on.
// It looks only at the right view, since half a row after the left one lies the same part of the scene.
func (f Frames) checkRows(frame []byte) error {
	format := pixelFormats[f.Pixels]
	row := f.Size.Width * format.Size()
	difference := func(distance int) (sum int) {
		for start := row / 2; start+row/2+3*row <= len(frame); start += row {
			for i, v := range frame[start:][:row/2] {
				sum += int(max(v, frame[start+i+distance]) - min(v, frame[start+i+distance]))
			}
		}
		return sum
	}
	const size = " as `size` says, which is that of both views together;"
	otherPixels, itsRow := "grey, and are read as colour; give `pixels = gray`, or", row/3
	if format.Samples == 1 {
		otherPixels, itsRow = "to be in colour, and are read as grey; give `pixels = rgb24` or bgr24, or", 3*row
	}
	least, look := 9*difference(row)/10, ""
	for _, other := range []struct {
		row  int
		look string
	}{{2 * row, "twice as wide" + size}, {row / 2, "half as wide" + size}, {itsRow, otherPixels}} {
		if own := difference(other.row); own < least {
			least, look = own, other.look
		}
	}
	if look == "" {
		return nil
	}
	return fmt.Errorf("the frames look %s `align = false` takes them as they are", look)
}

// decode copies a frame's two views.
func (f Frames) decode(frame []byte) *dataset.Pair {
	format, size := pixelFormats[f.Pixels], f.view()
	row := size.X * format.Size()
	left, right := format.Read(frame, size.X, size.Y, 2*row), format.Read(frame[row:], size.X, size.Y, 2*row)
	return &dataset.Pair{Name: "the stream", Left: (*dataset.Image)(left), Right: (*dataset.Image)(right)}
}

func (s *stream) encode(t *task) []byte {
	m := t.Disparity
	to := make([]byte, 0, 4*len(m.Pix))
	switch s.Output {
	case "picture":
		for pixel := range slices.Chunk(s.colours.picture(m).Pix, 4) {
			to = append(to, pixel[:3]...)
		}
		return to
	case "depth":
		m = t.depths()
	case "confidence":
		m = t.Confidence
	}
	if scale := s.Capture.DepthScale; scale != 0 {
		for _, value := range m.Pix {
			to = binary.LittleEndian.AppendUint16(to, whole(value, scale))
		}
		return to
	}
	for _, value := range m.Pix {
		to = binary.LittleEndian.AppendUint32(to, math.Float32bits(value))
	}
	return to
}
