// Package predict writes the disparities, depths and pictures of pairs to files, as liftcrf predict does.
//
// Fill in a [Job], and call the method for its input: a pair, a side-by-side frame, two folders, a data set, KITTI's testing pairs or a stream. Each refuses,
// before any work, an output that is also an input or another output. For maps in memory, use a [Session].
package predict

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/depth"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/stereo"
)

// A Job says how to predict, and what to write. It needs a Predictor and, except for a submission, Out.Disparity.
type Job struct {
	Predictor *stereo.Predictor
	Out       Files

	// Capture says how the pairs were recorded. Out.Depth, Out.Cloud and Filter.MaxDepth need its calibration, unless a data set has its own.
	Capture dataset.Capture

	// Filter applies to the disparities, and so to all that is made from them.
	Filter depth.Filter

	// Format is that of the maps of many pairs: "png", "pfm" or "npy". "" is PNG, but PFM for disparities that PNG cannot hold.
	Format string

	// Overwrite lets files be replaced that Out does not name itself: those of many pairs, and those in Out.Rectified.
	// It also lets an output replace a file that liftcrf did not make.
	Overwrite bool

	// Keep lists further files that no output may replace, such as the model's.
	Keep []string

	// Warn, if not nil, hears of each doubt about the inputs or the result.
	Warn func(message string)

	// Progress, if not nil, is called after each of many pairs.
	Progress func(done, total int)
}

// A Result says what a job has written.
type Result struct {
	Out     string  `json:"out"` // the file or folder of the disparities
	Pairs   int     `json:"pairs"`
	Seconds float64 `json:"seconds,omitempty"` // without reading and writing files, and summed over pairs that may overlap

	Baseline float64 `json:"baseline,omitempty"` // in metres, of the last pair's calibration

	Chosen stereo.Choices `json:"chosen,omitzero"` // if the predictor chose its labels
}

// Pair writes the files of one pair of images.
func (j Job) Pair(ctx context.Context, left, right string) (Result, error) {
	return j.one(ctx, []string{left, right}, func() (*dataset.Pair, error) { return j.Capture.ReadPair(left, right) })
}

// Frame writes the files of one image that holds a pair side by side.
func (j Job) Frame(ctx context.Context, path string) (Result, error) {
	return j.one(ctx, []string{path}, func() (*dataset.Pair, error) { return dataset.ReadFrame(path) })
}

func (j Job) one(ctx context.Context, images []string, read func() (*dataset.Pair, error)) (Result, error) {
	if err := usage.Mark(cmp.Or(j.check(), j.checkCalibrated(j.Capture.Given()))); err != nil {
		return Result{}, err
	}
	captured, err := j.Capture.Files(images[0])
	plan := fileio.Plan{Reads: slices.Concat(images, captured, j.Keep), Writes: j.Out.paths(), Folders: []string{j.Out.Rectified}}
	if err := cmp.Or(err, plan.Check(), usage.Mark(j.checkFormats(j.Out)), j.checkReplaced(j.Out)); err != nil {
		return Result{}, err
	}
	for _, path := range images {
		if err := j.checkHeader(path, 3-len(images)); err != nil {
			return Result{}, err
		}
	}
	pair, err := read()
	if err == nil {
		pair, err = j.Capture.Preparer().Prepare(pair)
	}
	if err != nil {
		return Result{}, err
	}
	if isPNG(j.Out.Disparity) || isPNG(j.Out.Depth) {
		if err := j.checkPNG(j.Out, sceneOf(pair)); err != nil {
			return Result{}, err
		}
	}
	w, t := j.start(), &task{pair: pair}
	w.warn(pair.Notes...)
	if err = w.predict(ctx, t); err == nil {
		err = w.write(t, j.Out)
		w.report(t)
	}
	return w.result(j.Out.Disparity), err
}

// checkHeader refuses a file of so many views that is too large, before it is decoded. Other faults are left for that to name.
func (j Job) checkHeader(path string, views int) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe can be read only once
		return nil
	}
	if width, height, err := imagefile.ReadSize(path); err == nil {
		if err := j.Predictor.CheckSize(stereo.Size{Width: max(width/views, 1), Height: height}); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func (j Job) check() error {
	if j.Out.Disparity == "" {
		return errors.New("there is no file to write the disparities to")
	}
	return cmp.Or(j.Capture.Check(), j.Filter.Check())
}

func (j Job) checkCalibrated(calibrated bool) error {
	switch {
	case calibrated:
	case j.Out.Depth+j.Out.Cloud != "":
		return errors.New("`depth` or `cloud` goes with `calibration`, or with `focal` and `baseline`")
	case j.Filter.MaxDepth != 0:
		return errors.New("`max_depth` goes with `calibration`, or with `focal` and `baseline`")
	}
	return nil
}

// A worker is a job under way. Several goroutines call its predict and write at once, after the first pair's.
type worker struct {
	Job
	idle    chan *stereo.Predictor
	cache   *dataset.Cache // of many pairs, so that those that fit are decoded only once
	largest stereo.Size    // of many pairs
	colours colours

	pairs    int
	spent    time.Duration
	chosen   stereo.Choices
	warned   map[string]bool
	baseline float64
}

func (j Job) start() *worker {
	const most, share = 1 << 29, 50 // of the limit, which a prediction plans to use in full
	room := min(most, cmp.Or(int64(j.Predictor.Limit())/share, most))
	return &worker{Job: j, idle: idle(j.Predictor), cache: dataset.NewCache(room), warned: map[string]bool{}}
}

func idle(predictors ...*stereo.Predictor) chan *stereo.Predictor {
	all := make(chan *stereo.Predictor, len(predictors))
	for _, p := range predictors {
		all <- p
	}
	return all
}

func (w *worker) result(out string) Result {
	return Result{Out: out, Pairs: w.pairs, Seconds: w.spent.Seconds(), Baseline: w.baseline, Chosen: w.chosen}
}

// warn gives each warning once.
func (w *worker) warn(warnings ...string) {
	for _, warning := range warnings {
		if w.Warn != nil && !w.warned[warning] {
			w.Warn(warning)
		}
		w.warned[warning] = true
	}
}

// A task is one pair on its way from its images to its files. Its maps belong to the rectified left image.
type task struct {
	index int
	pair  *dataset.Pair
	*stereo.Prediction
	calibration depth.Calibration // zero if there is none
	spent       time.Duration
	losses      []string // warnings about what its files cannot hold
	encoded     []byte   // for a stream or an archive
}

func (w *worker) predict(ctx context.Context, t *task) (err error) {
	predictor := <-w.idle
	began := time.Now()
	t.Prediction, err = predictor.PredictWidening(ctx, t.pair)
	if err == nil && t.pair.MayBeSwapped {
		err = checkOrder(ctx, predictor, t.pair, t.Disparity)
	}
	t.spent = time.Since(began)
	w.idle <- predictor
	if err != nil {
		return err
	}
	t.Disparity, t.Confidence = t.pair.Restore(t.Disparity), t.pair.Trim(t.Confidence)
	if t.pair = t.pair.Unshifted(); t.pair.Rig != nil {
		t.calibration = depth.Calibration(t.pair.Rig.Calibration)
	}
	w.Filter.Apply(t.Disparity, t.Confidence, t.calibration)
	return nil
}

// report counts a predicted pair, and gives its warnings.
func (w *worker) report(t *task) {
	w.pairs++
	w.spent += t.spent
	w.baseline = t.calibration.Baseline
	w.chosen.Add(t.Prediction)
	for _, warning := range t.Warnings {
		w.warn(fmt.Sprintf("%s: %s", t.pair.Name, warning))
	}
	w.warn(t.losses...)
}

func (t *task) depths() *disparity.Map { return t.calibration.Map(t.Disparity) }
