package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// The files of a run.
const (
	configFile     = "config.toml"
	checkpointFile = "checkpoint.safetensors"
	logFile        = "log.jsonl"
	modelFile      = "model.safetensors"
)

// A logLine is one of log.jsonl.
type logLine struct {
	trainer.Epoch
	Bad3 *float64
}

// tinyConfig trains a two-layer network through a lifted and the ground level in a fraction of a second.
const tinyConfig = `crop = "64x32"
pretrain_epochs = 3
pretrain_rate = 0.01
crops_per_pair = 2
schedule = "top1+connected:1,ground:1"
pruning.refit = 4
pairwise = { weight = 0.05, contrast = 0, truncation = 2 }

[network]
layers = [
  { kernel = 3, channels = 8, dilation = 1, activation = "tanh" },
  { kernel = 3, channels = 8, dilation = 1, activation = "none" },
]
`

// A workshop is a folder with five scenes in KITTI's layout and tinyConfig.
type workshop struct{ dir, data, config string }

func newWorkshop(t *testing.T) workshop {
	t.Helper()
	dir := t.TempDir()
	w := workshop{dir, filepath.Join(dir, "my scènes"), filepath.Join(dir, "tiny.toml")}
	if err := kitti.Write(w.data, synthetic.New(2, 5)); err != nil {
		t.Fatal(err)
	}
	w.write(t, "tiny.toml", tinyConfig)
	return w
}

func (w workshop) path(names ...string) string { return filepath.Join(w.dir, filepath.Join(names...)) }

func (w workshop) write(t *testing.T, name, content string) string {
	t.Helper()
	if err := os.WriteFile(w.path(name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return w.path(name)
}

func (w workshop) read(t *testing.T, names ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(w.path(names...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func (w workshop) args(command, out string, more ...string) []string {
	return append([]string{command, "--data", w.data, "--config", w.config, "--out", w.path(out)}, more...)
}

func (w workshop) train(t *testing.T, out string, more ...string) trainResult {
	t.Helper()
	return callJSON[trainResult](t, w.args("train", out, more...)...)
}

func (w workshop) wantSameModel(t *testing.T, a, b string) {
	t.Helper()
	if !bytes.Equal(w.read(t, a, modelFile), w.read(t, b, modelFile)) {
		t.Errorf("the models of %s and %s differ", a, b)
	}
}

func TestTrainLeavesARunThatRepeats(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	w := newWorkshop(t)
	result := w.train(t, "first")
	if result.Pairs != 1 || !(result.Bad3CRF < result.Bad3CNN) || !result.Bad3.Valid() {
		t.Errorf("got %+v", result)
	}
	var levels []string
	var line logLine
	for text := range bytes.Lines(w.read(t, "first", logFile)) {
		if err := json.Unmarshal(text, &line); err != nil {
			t.Fatal(err)
		}
		levels = append(levels, line.Level)
	}
	if !slices.Equal(levels[2:], []string{"cross-entropy", "top1+connected", "ground"}) || *line.Bad3 != float64(result.Bad3) ||
		line.Audit == nil || line.ActiveRatio >= 100 || min(line.Seconds.Network, line.Seconds.Lifting, line.Seconds.Inference) <= 0 {
		t.Errorf("the log has the levels %q and ends with %+v", levels, line)
	}
	if _, err := dataset.ReadImage(w.path("first", "validation.png")); err != nil {
		t.Error(err)
	}

	callJSON[trainResult](t, "train", "--config", w.path("first", configFile), "--out", w.path("again"), "--threads", "1")
	w.wantSameModel(t, "first", "again")

	w.train(t, "stage1", "--schedule", "none")
	w.train(t, "stage2", "--init", w.path("stage1", modelFile), "--pretrain-epochs", "0")
	weights := func(run string) []float32 { // the files differ in their histories
		model, err := stereo.ReadFile(w.path(run, modelFile))
		if err != nil {
			t.Fatal(err)
		}
		return model.Network.Weights()
	}
	if !slices.Equal(weights("first"), weights("stage2")) {
		t.Error("two runs of one stage each give other weights than one of both")
	}
}

// interrupter cancels a context when it is given a line that holds a word.
type interrupter struct {
	word   string
	cancel context.CancelFunc
	strings.Builder
}

func (i *interrupter) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(i.word)) {
		i.cancel()
	}
	return i.Builder.Write(line)
}

func TestResume(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	w := newWorkshop(t)
	w.train(t, "unbroken")
	for _, word := range []string{"training on", "stage 1  epoch  2", "top1+connected"} {
		ctx, cancel := context.WithCancel(t.Context())
		stderr := &interrupter{word: word, cancel: cancel}
		status := Program{Stderr: stderr}.Run(ctx, w.args("train", "broken", "--resume"))
		if cancel(); status != 1 || !strings.Contains(stderr.String(), "interrupted; go on with") {
			t.Fatalf("interrupting at %q gives status %d and %q", word, status, stderr.String())
		}
	}
	wantRefusal(t, 1, "holds another run", w.args("train", "broken")...)
	wantRefusal(t, 1, "it has seed = 1, and this call asks for seed = 2", w.args("train", "broken", "--resume", "--seed", "2")...)
	wantRefusal(t, 1, "margin.limit = 3.0", "train", "--out", w.path("broken"), "--resume", "--set", "margin.limit=2")
	wantRefusal(t, 1, "other pairs", w.args("train", "broken", "--resume", "--val-list", w.write(t, "list", "000001_10\n"))...)

	if err := os.Rename(w.data, w.path("moved")); err != nil {
		t.Fatal(err)
	}
	callJSON[trainResult](t, "train", "--out", w.path("broken"), "--resume", "--data", w.path("moved"))
	w.wantSameModel(t, "unbroken", "broken")
}

func TestWithoutOutAFolderOfOtherFilesIsPassedOver(t *testing.T) {
	w := newWorkshop(t)
	t.Chdir(w.dir)
	if err := os.Mkdir("run", 0o700); err != nil { // as in this repository
		t.Fatal(err)
	}
	for range 2 {
		result := callJSON[trainResult](t, "train", "--resume", "--data", w.data, "--config", w.config, "--schedule", "none")
		if result.Model != filepath.Join("run-2", modelFile) {
			t.Errorf("the model is %s", result.Model)
		}
	}
}

func TestARunningRunKeepsOthersOut(t *testing.T) {
	w := newWorkshop(t)
	unlock, err := fileio.Lock(w.path("busy"), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	wantRefusal(t, 1, "still going", w.args("train", "busy", "--resume")...)
}

func TestTrainRefusesBeforeAnyWork(t *testing.T) {
	w := newWorkshop(t)
	for cause, flags := range map[string][]string{
		`"papr" is not a schedule`:         {"--schedule", "papr"},
		`no level "tpo1"`:                  {"--schedule", "tpo1:3"},
		`no preset "slow"`:                 {"--preset", "slow"},
		`no solver "icm"`:                  {"--solver", "icm"},
		`"64" is not a size`:               {"--crop", "64"},
		"batch must be":                    {"--batch", "0"},
		"labels is 99999":                  {"--labels", "99999"},
		`no setting "pairwise.wieght"`:     {"--set", "pairwise.wieght=1"},
		"the pairwise weight":              {"--set", "pairwise.weight=-1"},
		`line 2: there is no setting "rat`: {"--config", w.write(t, "typo.toml", "seed = 2\nrat = 1\n")},
		"of type int, and its value is":    {"--set", "validate_every=often"},
		"format version 7":                 {"--config", w.write(t, "new.toml", "version = 7\nnovelty = 1\n")},
		"--solver has no effect":           {"--solver", "fast-trws"},
		"`iterations` has no effect":       {"--config", w.write(t, "idle.toml", "version = 3\niterations = 7\n")},
		"`pruning.lambda` has no effect":   {"--schedule", "top1:1", "--set", "pruning.lambda=7"},
		"the solver of the phase ground":   {"--schedule", "top1:1,ground:1:solver=trws"},
	} {
		wantRefusal(t, 2, cause, append([]string{"train", "--data", w.data, "--out", w.path("refused")}, flags...)...)
	}
	wantRefusal(t, 1, "nowhere", w.args("train", "refused", "--data", w.path("nowhere"))...)
	wantRefusal(t, 1, "raise `memory`", w.args("train", "refused", "--crop", "full", "--set", "memory=1MB")...)
	w.write(t, "my scènes/training/image_3/000003_10.png", "\x89PNG\r\n\x1a\n")
	wantRefusal(t, 1, "000003_10.png", w.args("train", "refused")...)
	if run.Folder(w.path("refused")).HoldsRun() {
		t.Error("a refused run left files that would block the next")
	}
}

func TestConfigAsEditorsSaveIt(t *testing.T) {
	settings := func(text string) string {
		w := workshop{dir: t.TempDir()}
		s, err := run.NewSettings(run.FromFile(w.write(t, "config.toml", text)))
		if err != nil {
			t.Fatal(err)
		}
		all, _ := toml.Marshal(s)
		return string(all)
	}
	text := "preset = 'paper'\nsolver = 'fastpd'\n" + tinyConfig
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, variant := range map[string]string{
		"CRLF and blank lines": strings.ReplaceAll(text, "\n", "\r\n\r\n"),
		"a byte-order mark":    "\ufeff" + text,
		"UTF-16":               utf16,
		"capitals":             strings.ToUpper(text),
		"all settings":         settings(text),
	} {
		if settings(variant) != settings(text) {
			t.Errorf("with %s, the settings differ", name)
		}
	}
}

func TestTrainingOnEverythingHasNoScore(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	w := newWorkshop(t)
	if _, stdout, _ := call(t, w.args("train", "all", "--val", "none", "--schedule", "none")...); !strings.HasPrefix(stdout, "the model is") {
		t.Errorf("got %q", stdout)
	}
	if _, _, stderr := call(t, w.args("train", "tuned", "--init", w.path("all"), "--schedule", "none")...); !strings.Contains(stderr, "give --val none") {
		t.Errorf("the start has seen the validation pair, and there is no refusal: %q", stderr)
	}
}

// testdata/run-v1 was interrupted in its ground phase, on the built-in scenes.
func TestStoredRunResumes(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	w := workshop{dir: t.TempDir()}
	if err := os.CopyFS(w.path("old"), os.DirFS("testdata/run-v1")); err != nil {
		t.Fatal(err)
	}
	before := w.read(t, "old", logFile)
	if result := callJSON[trainResult](t, "train", "--resume", "--out", w.path("old")); !(result.Bad3 < result.Bad3CNN) {
		t.Errorf("got %+v", result)
	}
	var was, is logLine
	_, _ = json.NewDecoder(bytes.NewReader(before)).Decode(&was), json.NewDecoder(bytes.NewReader(w.read(t, "old", logFile))).Decode(&is)
	if was.Loss == 0 || was.Loss != is.Loss || was.Seconds != is.Seconds {
		t.Errorf("the log began with %+v, and now with %+v", was, is)
	}
}
