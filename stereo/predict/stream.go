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
// A refusal of the first one ends the stream. A later one gets a map with no known pixel, and makes the stream fail at its end.
// If it returns before the frames end, one call of their Read, and one of out's Write, may still be under way.
func (j Job) Stream(ctx context.Context, f Frames, frames io.Reader, out io.Writer) (Result, error) {
	f.Pixels, f.Output = strings.ToLower(cmp.Or(f.Pixels, "rgb24")), strings.ToLower(cmp.Or(f.Output, "disparity"))
	if err := usage.Mark(j.checkStream(f)); err != nil {
		return Result{}, err
	}
	if err := cmp.Or(imagefile.CheckSize(f.Size.Width, f.Size.Height), j.Predictor.CheckSize(stereo.Size{Width: f.Size.Width / 2, Height: f.Size.Height})); err != nil {
		return Result{}, err
	}
	frame := make([]byte, f.Size.Width*f.Size.Height*pixelFormats[f.Pixels].Size())
	j.Capture.Steady = true
	preparer := j.Capture.Preparer()
	preparer.InOrder = true
	_, err := preparer.Rigs.Rig("", f.view(), func() bool { return pixelFormats[f.Pixels].Samples < 3 }) // before a camera's first frame
	if err != nil {
		return Result{}, err
	}

	// A camera that has stalled must not keep the stream from ending, so a goroutine of its own waits for it.
	in, feed := io.Pipe()
	go func() {
		_, err := io.Copy(feed, frames)
		feed.CloseWithError(err)
	}()
	defer in.Close()
	defer context.AfterFunc(ctx, func() { in.Close() })()
	stop := func(err error) error {
		if err != nil {
			in.Close()
		}
		return err
	}

	steady := *j.Predictor
	steady.Steady, j.Predictor = true, &steady
	w := j.start()
	w.colours.low = float32(j.Capture.MinDisparity)
	w.colours.high = w.colours.low + float32(cmp.Or(steady.Labels, min(steady.Model.Labels, f.view().X/4)))
	s := stream{worker: w}
	var encoded []byte
	err = pipeline.Stages[*task]{
		Read: func(i int) (*task, error) {
			if n, err := io.ReadFull(in, frame); errors.Is(err, io.ErrUnexpectedEOF) {
				return nil, fmt.Errorf("the stream ends after %d of the %d bytes of frame %d; check `size` and `pixels`", n, len(frame), i+1)
			} else if err != nil {
				return nil, err
			}
			pair, err := preparer.Prepare(f.decode(frame))
			if i == 0 && err != nil {
				return nil, err
			}
			return &task{pair: pair, refusal: err}, nil
		},
		Work: func(ctx context.Context, t *task) error {
			if t.refusal != nil {
				return nil
			}
			return stop(w.predict(ctx, t))
		},
		Finish: func(i int, t *task) error {
			s.finish(i, t)
			encoded = w.appendOutput(encoded[:0], f.Output, t)
			return stop(writeUntilDone(ctx, out, encoded))
		},
	}.Run(ctx, math.MaxInt, pipeline.Fits(f.Size.Width/2*f.Size.Height, int64(j.Predictor.Limit())))
	switch {
	case !errors.Is(err, io.EOF):
		return w.result(""), err
	case w.pairs == 0:
		return Result{}, errors.New("the stream has no frames")
	case s.refused > 0:
		return w.result(""), fmt.Errorf("%d of the %d frames have no map; the first is %w", s.refused, s.refused+w.pairs, s.firstRefusal)
	}
	return w.result(""), nil
}

// A stream is what the frames so far have shown.
type stream struct {
	*worker
	width, height int // of the maps
	refused       int
	firstRefusal  error
}

// finish reports the frame of an index, and gives a refused one its maps.
func (s *stream) finish(index int, t *task) {
	if t.refusal != nil {
		if s.refused == 0 {
			s.firstRefusal = fmt.Errorf("frame %d of %w", index+1, t.refusal)
			s.warn(s.firstRefusal.Error() + "; such frames get no known pixel")
		}
		s.refused++
		none := &disparity.Map{Width: s.width, Height: s.height, Pix: make([]float32, s.width*s.height)}
		t.Prediction = &stereo.Prediction{Disparity: disparity.New(s.width, s.height), Confidence: none}
		return
	}
	s.warn(t.pair.Notes...)
	if index == 0 {
		s.width, s.height = t.Disparity.Width, t.Disparity.Height
		s.warn(t.Warnings...)
		if scale := s.Capture.DepthScale; scale != 0 {
			s.warnIfLost(t.depths(), scale)
		}
	}
	t.Warnings = nil // later frames would repeat them with other figures
	s.report(t)
}

// writeUntilDone does not wait for a reader that has stalled once ctx ends.
func writeUntilDone(ctx context.Context, out io.Writer, content []byte) error {
	written := make(chan error, 1)
	go func() {
		_, err := out.Write(content)
		written <- err
	}()
	select {
	case err := <-written:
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

// decode copies a frame's two views.
func (f Frames) decode(frame []byte) *dataset.Pair {
	format, size := pixelFormats[f.Pixels], f.view()
	row := size.X * format.Size()
	left, right := format.Read(frame, size.X, size.Y, 2*row), format.Read(frame[row:], size.X, size.Y, 2*row)
	return &dataset.Pair{Name: "the stream", Left: (*dataset.Image)(left), Right: (*dataset.Image)(right)}
}

func (w *worker) appendOutput(to []byte, output string, t *task) []byte {
	var m *disparity.Map
	switch output {
	case "picture":
		for pixel := range slices.Chunk(w.colours.picture(t.Disparity).Pix, 4) {
			to = append(to, pixel[:3]...)
		}
		return to
	case "depth":
		m = t.depths()
	case "confidence":
		m = t.Confidence
	default:
		m = t.Disparity
	}
	for _, value := range m.Pix {
		if scale := w.Capture.DepthScale; scale != 0 {
			to = binary.LittleEndian.AppendUint16(to, whole(value, scale))
		} else {
			to = binary.LittleEndian.AppendUint32(to, math.Float32bits(value))
		}
	}
	return to
}
