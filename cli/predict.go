package cli

import (
	"archive/zip"
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/layout"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/atomicfile"
	"github.com/liftcrf/liftcrf/stereo"
)

func (a *app) predictCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "predict {LEFT RIGHT -o OUT | --data PATH --submission OUT.zip}",
		Short: "Find the disparities of a rectified pair, or of KITTI's test pairs",
		Example: `  liftcrf predict left.png right.png --model kitti -o disparity.pfm --picture disparity.png
  liftcrf predict im0.png im1.png --model kitti -o disparity.pfm --calibration calib.txt --depth depth.npy --cloud scene.ply
  liftcrf predict --model kitti --data data_scene_flow.zip --submission submission.zip`,
		Annotations: map[string]string{hasSettings: "yes"},
	}
	flags := command.Flags()
	names := inferenceFlags(flags)
	out := flags.StringP("out", "o", "", "write the disparities to `FILE`: .png (KITTI's 16 bits), .pfm or .npy")
	picture := flags.String("picture", "", "write them in colour to a PNG `FILE` too")
	data := flags.String("data", "", "KITTI's folder or zip at `PATH`, whose testing pairs go into --submission")
	submission := flags.String("submission", "", "write a KITTI submission to the zip `FILE`")
	command.MarkFlagsRequiredTogether("data", "submission")
	var depths depthFlags
	depths.add(command)
	for _, ofOnePair := range []string{"out", "picture", "depth", "cloud"} {
		command.MarkFlagsMutuallyExclusive("submission", ofOnePair)
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		if *data == "" && (len(args) != 2 || *out == "") || *data != "" && len(args) != 0 {
			return wrongCall(errors.New("give LEFT RIGHT -o OUT, or --data PATH --submission OUT.zip"))
		}
		if err := disparity.CheckName(*out); err != nil && *out != "" {
			return wrongCall(err)
		}
		if err := depths.check(); err != nil {
			return wrongCall(err)
		}
		model, _ := flags.GetString("model")
		predictor, _, err := a.newPredictor(model, flags, names)
		if err != nil {
			return err
		}
		if *data != "" {
			return a.submit(command.Context(), predictor, *data, *submission)
		}
		return a.predict(command.Context(), predictor, args[0], args[1], *out, *picture, depths)
	}
	return command
}

type predictResult struct {
	Out   string `json:"out"`
	Pairs int    `json:"pairs"`
}

func (r predictResult) String() string { return "wrote " + r.Out }

func (a *app) predict(ctx context.Context, predictor *stereo.Predictor, left, right, out, picture string, depths depthFlags) error {
	pair, err := dataset.ReadPair(left, right)
	if err != nil {
		return err
	}
	if err := errors.Join(depths.calibrate(pair.Left), checkFolders(out, picture, depths.out, depths.cloud)); err != nil {
		return err
	}
	for _, warning := range pair.Warnings() {
		a.warn(warning)
	}
	prediction, err := predictor.Predict(ctx, pair)
	if err != nil {
		return err
	}
	a.warnIfCramped(pair, prediction.Disparity, predictor.Model.Labels)
	err = disparity.WriteFile(out, prediction.Disparity)
	if err == nil && picture != "" {
		err = writePNG(picture, prediction.Disparity.Colour(0))
	}
	if err := errors.Join(err, depths.write(prediction.Disparity, pair.Left)); err != nil {
		return err
	}
	return a.printResult(predictResult{out, 1})
}

// submit writes the zip that KITTI's server takes: 2015's maps lie in disp_0, and 2012's at the root.
func (a *app) submit(ctx context.Context, predictor *stereo.Predictor, data, out string) error {
	set, err := layout.Open(data, dataset.Options{Testing: true})
	if err != nil {
		return err
	}
	defer set.Close()
	if _, err := set.Survey(ctx, nil); err != nil {
		return err
	}
	prefix := ""
	if strings.Contains(set.Layout, "2015") {
		prefix = "disp_0"
	}
	meter := a.newMeter("pairs", 0, len(set.Entries))
	err = atomicfile.Write(out, func(w io.Writer) error {
		archive := zip.NewWriter(w)
		for i, entry := range set.Entries {
			if err := addPrediction(ctx, archive, path.Join(prefix, entry.Name+".png"), predictor, entry); err != nil {
				return err
			}
			meter.show(i+1, "predicting")
		}
		return archive.Close()
	})
	meter.clear()
	if err != nil {
		return err
	}
	return a.printResult(predictResult{out, len(set.Entries)})
}

func addPrediction(ctx context.Context, archive *zip.Writer, name string, predictor *stereo.Predictor, entry *dataset.Entry) error {
	pair, err := entry.Read()
	if err != nil {
		return err
	}
	prediction, err := predictor.Predict(ctx, pair)
	if err != nil {
		return err
	}
	member, err := archive.Create(name)
	if err != nil {
		return err
	}
	return disparity.Encode(member, name, prediction.Disparity)
}
