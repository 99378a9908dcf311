package cli

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/predict"
)

func (a *app) streamCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "stream --size WxH",
		Short: "Read raw side-by-side frames on stdin, and write a map for each on stdout",
		Long: `Frames and maps have no headers. A map has the size of one view, and is little-endian float32 with NaN where it is unknown (ffmpeg's grayf32le).
With --depth-scale, depths are 16 bits with 0 there (gray16le). A picture is rgb24. The summary goes to stderr.`,
		Example: `  rate=$(ffprobe -v error -select_streams v:0 -show_entries stream=r_frame_rate -of default=nw=1:nk=1 stereo.mp4)
  ffmpeg -v error -i stereo.mp4 -f rawvideo -pix_fmt rgb24 - |
    liftcrf stream --size 1344x376 --calibration SN1234.conf --fast --output depth --depth-scale 1000 |
    ffmpeg -v error -f rawvideo -pix_fmt gray16le -s 672x376 -r "$rate" -i - -c:v ffv1 depth.mkv`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{hasSettings: "yes"},
	}
	var job predict.Job
	var frames predict.Frames
	flags := command.Flags()
	inference := newInferenceFlags(flags)
	flags.Lookup("labels").Usage = "search the disparities 0 to `N`-1, and more in a frame that needs them (default: all for a cascade, else the model's own)"
	cameraFlags(flags, &job.Capture)
	filterFlags(flags, &job.Filter)
	flags.Func("size", "the size of a whole frame, with both views, as `WxH`", func(size string) error { return frames.Size.UnmarshalText([]byte(size)) })
	flags.StringVar(&frames.Pixels, "pixels", "rgb24", "the frames' `FORMAT`, by ffmpeg's name: rgb24, bgr24, gray or gray16le")
	flags.StringVar(&frames.Output, "output", "disparity", "`WHAT` to write: disparity, depth, confidence or picture")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if file, ok := a.Stdout.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			return usage.Errorf("the maps are binary; send them to a file or a pipe")
		}
		predictor, err := a.newPredictor(cmp.Or(inference.model, stereo.BuiltIn), inference)
		if err != nil {
			return err
		}
		defer predictor.Memory.Enforce()()
		job.Predictor, job.Warn = predictor, a.warn
		began := time.Now()
		result, err := job.Stream(command.Context(), frames, command.InOrStdin(), a.Stdout)
		if err != nil {
			return err
		}
		a.Stdout = a.Stderr
		return a.printResult(streamResult{result.Pairs, time.Since(began).Seconds()})
	}
	return command
}

type streamResult struct {
	Frames  int     `json:"frames"`
	Seconds float64 `json:"seconds"` // with the waits for frames
}

func (r streamResult) String() string {
	return fmt.Sprintf("%s in %.1f s", english.Plural(r.Frames, "frame", ""), r.Seconds)
}
