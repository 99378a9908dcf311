package predict_test

import (
	"archive/zip"
	"errors"
	"fmt"
	"image"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/stereo/predict"
)

const (
	lefts, rights = "data/training/image_2", "data/training/image_3"
	left, right   = lefts + "/000000_10.png", rights + "/000000_10.png"
)

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// enter makes a working folder with two scenes in data. It returns a quick job, and the warnings that this has given.
func enter(t *testing.T, change func(*stereo.Inference)) (predict.Job, *[]string) {
	t.Helper()
	model, err := stereo.Open("testdata/chain.safetensors")
	t.Chdir(t.TempDir())
	must(t, err, kitti.Write("data", synthetic.New(2, 2)))
	s := stereo.DefaultInference(model)
	s.Labels, s.CrossCheck = 48, false
	if change != nil {
		change(&s)
	}
	predictor, err := s.Predictor(model)
	must(t, err)
	var warnings []string
	return predict.Job{Predictor: predictor, Out: predict.Files{Disparity: "d.pfm"}, Warn: func(w string) { warnings = append(warnings, w) }}, &warnings
}

func wantWarnings(t *testing.T, got *[]string, want ...string) {
	t.Helper()
	for i := range max(len(*got), len(want)) {
		if len(*got) != len(want) || !strings.Contains((*got)[i], want[i]) {
			t.Errorf("got the warnings %q, want %q", *got, want)
			break
		}
	}
	*got = nil
}

// contents returns every file below the working folder.
func contents(t *testing.T) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // none for a folder
		files[path] = string(content)
		return err
	}))
	return files
}

func TestNoOutputReplacesAnInputOrAnotherOutput(t *testing.T) {
	job, _ := enter(t, nil)
	const truth = "data/training/disp_noc_0" // which is not in use beside disp_occ_0
	must(t, os.RemoveAll(truth), os.CopyFS(truth, os.DirFS("data/training/disp_occ_0")), os.CopyFS("kitti/testing", os.DirFS("data/training")))
	must(t, os.WriteFile("model", nil, 0o600), os.WriteFile("calib.txt", nil, 0o600), os.WriteFile("list", []byte(left+" "+right), 0o600))
	if err := errors.Join(os.Symlink(rights, "link"), os.Link(left, "hard.png")); err != nil {
		t.Skip("there are no links:", err)
	}
	job.Keep, job.Overwrite = []string{"model"}, true
	before, ctx := contents(t), t.Context()
	to := func(out predict.Files) predict.Job {
		j := job
		if j.Out = out; out.Cloud != "" {
			j.Capture.Calibration = "calib.txt"
		}
		return j
	}
	refused := func(_ predict.Result, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), "named twice") || !maps.Equal(contents(t), before) {
			t.Fatalf("got %v, or a file has changed", err)
		}
	}
	refused(to(predict.Files{Disparity: "hard.png"}).Pair(ctx, left, right))
	refused(to(predict.Files{Disparity: "d.png", ConfidencePicture: "link/000000_10.png"}).Pair(ctx, left, right))
	refused(to(predict.Files{Disparity: "d.png", Picture: "./model"}).Pair(ctx, left, right))
	refused(to(predict.Files{Disparity: "d.png", Cloud: "calib.txt"}).Pair(ctx, left, right))
	refused(to(predict.Files{Disparity: "link/new.png", Confidence: rights + "/new.png"}).Pair(ctx, left, right))
	refused(to(predict.Files{Disparity: "link"}).Folders(ctx, lefts, rights))
	refused(to(predict.Files{Disparity: "new", Picture: "data/../new"}).Folders(ctx, lefts, rights))
	refused(to(predict.Files{Disparity: "new", Picture: truth}).Data(ctx, "data"))
	refused(to(predict.Files{Disparity: "link"}).Data(ctx, "list"))
	refused(job.Submission(ctx, "kitti", "kitti/testing/image_3/000001_10.png"))
	refused(job.Submission(ctx, "kitti", "model"))

	_, err := to(predict.Files{Disparity: "data"}).Data(ctx, "data") // beside its inputs
	must(t, err)
}

func TestPairsWithoutTruthAreSilent(t *testing.T) {
	job, warnings := enter(t, nil)
	var progress []int
	job.Out.Disparity, job.Progress = "maps", func(done, total int) { progress = append(progress, done, total) }
	_, err := job.Folders(t.Context(), lefts, rights)
	must(t, err)
	if wantWarnings(t, warnings); fmt.Sprint(progress) != "[1 2 2 2]" {
		t.Errorf("the progress was %v", progress)
	}
}

func TestOverlapChangesNothing(t *testing.T) {
	job, warnings := enter(t, func(s *stereo.Inference) { s.Labels, s.Level = 8, "unary" })
	job.Out, job.Capture.Calibration = predict.Files{Disparity: "maps", Depth: "depths"}, "cameras"
	job.Progress = func(done, _ int) { job.Warn(fmt.Sprint("pair ", done)) }
	const calibration = "cam0=[300 0 128; 0 300 48; 0 0 1]\ndoffs=0\nbaseline=100\n"
	must(t, os.Mkdir("cameras", 0o700), os.WriteFile("cameras/000000.txt", []byte(calibration), 0o600))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for second, pairs := range map[string]int{calibration: 2, "damaged": 0} {
		must(t, os.WriteFile("cameras/000001.txt", []byte(second), 0o600))
		run := func(threads int) map[string]string {
			runtime.GOMAXPROCS(threads)
			*warnings = nil
			must(t, os.RemoveAll("maps"), os.RemoveAll("depths"))
			result, err := job.Folders(t.Context(), lefts, rights)
			if result.Pairs != pairs || (err == nil) != (pairs == 2) {
				t.Errorf("%d threads predict %d pairs, want %d; the error is %v", threads, result.Pairs, pairs, err)
			}
			outcome := contents(t)
			outcome["messages"] = fmt.Sprint(*warnings, err)
			return outcome
		}
		if one, two := run(1), run(2); !maps.Equal(one, two) {
			t.Errorf("the files or the messages differ: %s and %s", one["messages"], two["messages"])
		}
	}
}

func TestTooFewLabelsAreWidenedAtEverySpeed(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	for name, speed := range map[string]func(*stereo.Inference){
		"full":   func(*stereo.Inference) {},
		"fast":   func(s *stereo.Inference) { s.Fast = true },
		"fine":   func(s *stereo.Inference) { s.Scale = kind.DoubleSize },
		"no CRF": func(s *stereo.Inference) { s.Level = "unary" },
	} {
		t.Run(name, func(t *testing.T) {
			job, warnings := enter(t, speed)
			scene, err := dataset.ReadImage(left)
			must(t, err)
			try := func(width, height, across, down int, want ...string) {
				t.Helper()
				view := func(x, y int) image.Image {
					part := dataset.NewImage(window{scene, image.Rect(x, y, x+width, y+height)})
					part.Pix[0] += uint8(y) // or it would be refused as a copy
					return part
				}
				must(t, imagefile.WritePNG("l.png", view(0, 0)), imagefile.WritePNG("r.png", view(across, down)))
				_, err := job.Pair(t.Context(), "l.png", "r.png")
				must(t, err)
				wantWarnings(t, warnings, want...)
				wantMostly(t, readMap(t, "d.pfm").Crop(image.Rect(across, 0, width, height)), across)
			}
			job.Predictor.Labels = 16
			try(160, 72, 8, 0)
			try(160, 72, 40, 0, "more `labels`")
			try(64, 24, 16, 0, "more `labels`") // too small for corners
			job.Predictor.Labels = 32
			try(160, 72, 8, 2, "aligned")
		})
	}
}

type window struct {
	image.Image
	bounds image.Rectangle
}

func (w window) Bounds() image.Rectangle { return w.bounds }

func TestConfidencePicture(t *testing.T) {
	job, _ := enter(t, nil)
	job.Out.Confidence, job.Out.ConfidencePicture = "c.npy", "c.png"
	_, err := job.Pair(t.Context(), left, right)
	confidence, mapErr := disparity.ReadFile("c.npy")
	picture, pictureErr := dataset.ReadImage("c.png")
	must(t, err, mapErr, pictureErr)
	sure, doubtful := 0, 0
	for i, c := range confidence.Pix {
		green := picture.Pix[i*dataset.Channels+1]
		if c > 0.95 && green < 180 || c < 0.05 && green > 60 {
			t.Fatalf("the confidence %v has the green %d", c, green)
		}
		if c > 0.95 {
			sure++
		} else if c < 0.05 {
			doubtful++
		}
	}
	if sure == 0 || doubtful == 0 {
		t.Errorf("%d pixels are sure, and %d doubtful", sure, doubtful)
	}
}

func TestSubmissionsThatTheServerWouldRefuseAreNotWritten(t *testing.T) {
	job, warnings := enter(t, func(s *stereo.Inference) { s.Labels, s.Level = 16, "unary" })
	add := func(folders string, from, to int) {
		for folder := range strings.FieldsSeq(folders) {
			must(t, os.MkdirAll(folder, 0o700))
			for n := from; n < to; n++ {
				must(t, os.WriteFile(fmt.Sprintf("%s/%06d_10.pgm", folder, n), []byte("P5 1 1 255 x"), 0o600))
			}
		}
	}
	refused := func(data, cause string) {
		t.Helper()
		_, err := job.Submission(t.Context(), data, "refused.zip")
		if _, absent := os.Stat("refused.zip"); absent == nil || err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	const old, recent = "2012/testing/image_0 2012/testing/image_1", "2015/testing/image_2 2015/testing/image_3"
	add(old, 0, 194)
	refused("2012", "195 testing pairs, and this lacks 000194_10")
	add(recent, 199, 201)
	refused("2015", "lacks 000000_10 and 198 more")
	add("own/left own/right", 0, 1)
	refused("own", "not that of KITTI")

	add(old, 194, 195)
	_, err := job.Submission(t.Context(), "2012", "out.zip")
	archive, openErr := zip.OpenReader("out.zip")
	must(t, err, openErr)
	defer archive.Close()
	if wantWarnings(t, warnings); len(archive.File) != 195 || archive.File[0].Name != "000000_10.png" {
		t.Errorf("there are %d files, and the first is %s", len(archive.File), archive.File[0].Name)
	}
}

func TestTooLargeAPairIsRefusedFromItsHeader(t *testing.T) {
	job, _ := enter(t, func(s *stereo.Inference) { s.Memory = 500e6 })
	must(t, os.WriteFile("large.pgm", []byte("P5 5000 4000 255 "), 0o600))
	if _, err := job.Pair(t.Context(), left, "large.pgm"); !errors.Is(err, memory.ErrLimit) || !strings.Contains(err.Error(), "large.pgm: 5000x4000") {
		t.Errorf("got %v", err)
	}
	job.Out.Disparity, job.Predictor.Memory = "maps", memory.Program+memory.GridCRF(synthetic.Width, synthetic.Height, 48)
	if _, err := job.Data(t.Context(), "data"); !errors.Is(err, memory.ErrLimit) {
		t.Errorf("a limit with room for the CRF alone gives %v", err)
	}
	if _, err := os.Stat("maps"); err == nil {
		t.Error("the refusal came after the work began")
	}
}
