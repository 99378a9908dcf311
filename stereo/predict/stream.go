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

// A pixelFormat has the bytes of a pixel, and a function that fills a row of a [dataset.Image].
type pixelFormat struct {
	size   int
	decode func(to []uint16, from []byte)
}

var pixelFormats = map[string]pixelFormat{
	"rgb24": {3, func(to []uint16, from []byte) {
		for i, v := range from[:len(to)] {
			to[i] = 257 * uint16(v)
		}
	}},
	"bgr24": {3, func(to []uint16, from []byte) {
		for ; len(to) >= 3 && len(from) >= 3; to, from = to[3:], from[3:] {
			to[0], to[1], to[2] = 257*uint16(from[2]), 257*uint16(from[1]), 257*uint16(from[0])
		}
	}},
	"gray": {1, func(to []uint16, from []byte) {
		for ; len(to) >= 3 && len(from) >= 1; to, from = to[3:], from[1:] {
			v := 257 * uint16(from[0])
			to[0], to[1], to[2] = v, v, v
		}
	}},
	"gray16le": {2, func(to []uint16, from []byte) {
		for ; len(to) >= 3 && len(from) >= 2; to, from = to[3:], from[2:] {
			v := binary.LittleEndian.Uint16(from)
			to[0], to[1], to[2] = v, v, v
		}
	}},
}

// Stream writes a map for each frame, as soon as it is found, until the frames end. It does not use j.Out.
// Each frame takes the same time, so none gets labels of its own. The first frame with enough to match
// is checked, and shows how all later ones are aligned.
// If it returns before the frames end, one call of their Read may still be under way.
func (j Job) Stream(ctx context.Context, f Frames, frames io.Reader, out io.Writer) (Result, error) {
	f.Pixels, f.Output = strings.ToLower(cmp.Or(f.Pixels, "rgb24")), strings.ToLower(cmp.Or(f.Output, "disparity"))
	if err := usage.Mark(j.checkStream(f)); err != nil {
		return Result{}, err
	}
	if err := cmp.Or(imagefile.CheckSize(f.Size.Width, f.Size.Height), j.Predictor.CheckSize(stereo.Size{Width: f.Size.Width / 2, Height: f.Size.Height})); err != nil {
		return Result{}, err
	}
	frame := make([]byte, f.Size.Width*f.Size.Height*pixelFormats[f.Pixels].size)
	j.Capture.Steady = true
	preparer := j.Capture.Preparer()
	rig, err := preparer.Rigs.Rig("", f.view(), func() bool { return pixelFormats[f.Pixels].size < 3 }) // before a camera's first frame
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
	w := &worker{Job: j}
	var encoded []byte
	var recorded *dataset.Pair
	err = pipeline.Stages[*task]{
		Read: func(i int) (*task, error) {
			if n, err := io.ReadFull(in, frame); errors.Is(err, io.ErrUnexpectedEOF) {
				return nil, fmt.Errorf("the stream ends after %d of the %d bytes of frame %d; check `size` and `pixels`", n, len(frame), i+1)
			} else if err != nil {
				return nil, err
			}
			preparer.Quick = i > 0
			if !rig.Rectifies() { // then the last frame's images are still in use
				recorded = nil
			}
			recorded = f.decode(frame, recorded)
			pair, err := preparer.Prepare(recorded)
			return &task{pair: pair}, err
		},
		Work: func(ctx context.Context, t *task) error { return stop(j.predict(ctx, t)) },
		Finish: func(i int, t *task) error {
			r := j.finish(t)
			if w.pairs, w.spent = i+1, w.spent+t.spent; i == 0 {
				w.warn("", slices.Concat(t.pair.Warnings(), j.Predictor.Warnings(t.pair, t.prediction))...)
				if j.Capture.DepthScale != 0 {
					w.warnIfLost(r.calibration.Map(r.disparities))
				}
			}
			encoded = j.appendOutput(encoded[:0], f.Output, r)
			_, err := out.Write(encoded)
			return stop(err)
		},
	}.Run(ctx, math.MaxInt, pipeline.Fits(f.Size.Width/2*f.Size.Height, int64(j.Predictor.Limit())))
	switch {
	case !errors.Is(err, io.EOF):
		return w.result(""), err
	case w.pairs == 0:
		return Result{}, errors.New("the stream has no frames")
	}
	return w.result(""), nil
}

func (j Job) checkStream(f Frames) error {
	switch {
	case f.Size.Width < 2 || f.Size.Width%2 != 0 || f.Size.Height < 1:
		return errors.New("give `size` as WxH of a whole frame, whose even width holds both views")
	case pixelFormats[f.Pixels].size == 0:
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

// decode copies a frame's two views, into the images of a spare pair if that is not nil.
func (f Frames) decode(frame []byte, spare *dataset.Pair) *dataset.Pair {
	format, size := pixelFormats[f.Pixels], f.view()
	blank := func() *dataset.Image {
		return &dataset.Image{Width: size.X, Height: size.Y, Pix: make([]uint16, size.X*size.Y*dataset.Channels)}
	}
	if spare == nil {
		spare = &dataset.Pair{Left: blank(), Right: blank()}
	}
	for y := range size.Y {
		for side, view := range [...]*dataset.Image{spare.Left, spare.Right} {
			format.decode(view.Pix[y*size.X*dataset.Channels:][:size.X*dataset.Channels], frame[(2*y+side)*size.X*format.size:])
		}
	}
	return &dataset.Pair{Name: "the stream", Left: spare.Left, Right: spare.Right}
}

func (j Job) appendOutput(to []byte, output string, r results) []byte {
	var m *disparity.Map
	switch output {
	case "picture":
		for pixel := range slices.Chunk(j.picture(r.disparities, float32(cmp.Or(j.Predictor.Labels, j.Predictor.Model.Labels))).Pix, 4) {
			to = append(to, pixel[:3]...)
		}
		return to
	case "depth":
		m = r.calibration.Map(r.disparities)
	case "confidence":
		m = r.confidence
	default:
		m = r.disparities
	}
	for _, value := range m.Pix {
		if scale := j.Capture.DepthScale; scale != 0 {
			to = binary.LittleEndian.AppendUint16(to, whole(value, scale))
		} else {
			to = binary.LittleEndian.AppendUint32(to, math.Float32bits(value))
		}
	}
	return to
}
