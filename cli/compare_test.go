package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/experiment"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
)

func labels(results experiment.Results) (names []string) {
	for _, arm := range results.Arms {
		names = append(names, arm.Label())
	}
	return names
}

func TestCompareTrainsAsTrainDoesAndReusesRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	w := newWorkshop(t)
	args := w.args("compare", "both", "--schedule", "unpruned:1", "--schedule", "top1+connected:1,ground:1")
	first := callJSON[experiment.Results](t, append(args, "--seeds", "1", "--jobs", "2")...)
	want := []string{"unpruned:1", "top1+connected:1,ground:1", "unpruned at the cost of top1+connected:1,ground:1", "no CRF (unary)", "more stage 1", "tuned CRF"}
	if !slices.Equal(labels(first), want) || len(first.Levels) != 4 {
		t.Fatalf("the arms are %q, with %d levels diagnosed", labels(first), len(first.Levels))
	}
	// A comparison fits no pruner at the end, so train's models are scored without theirs.
	unpruned := func(folder string) evalResult {
		return callJSON[evalResult](t, "eval", "--data", w.data, "--model", w.path(folder), "--level", "unpruned", "--iterations", "10")
	}
	w.train(t, "tuned", "--schedule", "none", "--set", "tune=true")
	tuned := unpruned("tuned")
	if d := first.Arms[1].AgainstTuned; first.Arms[5].Bad3 != tuned.Bad3 || math.Abs(d.Mean-float64(first.Arms[1].Bad3-tuned.Bad3)) > 1e-6 {
		t.Errorf("the tuned control has %v and the difference %v, and train gives %v", first.Arms[5].Bad3, d, tuned.Bad3)
	}
	if table := string(w.read(t, "both", "results.tex")); !strings.Contains(table, fmt.Sprintf("tuned CRF & 1 & %v &", tuned.Bad3)) {
		t.Errorf("the table is\n%s", table)
	}
	alone := w.train(t, "alone")
	if arm := first.Arms[1]; arm.Bad3 != alone.Bad3 || first.Bad3CRF != alone.Bad3CRF {
		t.Errorf("compare gives %v and then %v, and train %+v", first.Bad3CRF, arm.Bad3, alone)
	}
	own, ownErr := stereo.Open(w.path("alone", modelFile))
	compared, err := stereo.Open(w.path("both", first.Arms[1].Runs[0].Folder))
	if ownErr != nil || err != nil || !slices.Equal(own.Network.Weights(), compared.Network.Weights()) {
		t.Errorf("compare and train give other weights (%v, %v)", ownErr, err)
	}

	status, _, stderr := call(t, append(args, "--seeds", "2")...)
	if status != 0 || strings.Contains(stderr, "seed-1") || !strings.Contains(stderr, "seed-2") {
		t.Errorf("adding a seed gives status %d and trains %q", status, stderr)
	}
}

func TestAControlOfEqualCostKeepsEachPhasesSolver(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	w := newWorkshop(t)
	var controls []string
	for _, solver := range []string{"expansion", "trws"} {
		results := callJSON[experiment.Results](t, w.args("compare", solver, "--schedule", "top1:2:solver=trws,ground:1:solver=fastpd", "--seeds", "1", "--solver", solver, "--crop", "32x8")...)
		controls = append(controls, results.Arms[1].Schedule)
	}
	if controls[0] != controls[1] || !regexp.MustCompile(`^unpruned:\d+steps:solver=trws,unpruned:\d+steps:solver=fastpd$`).MatchString(controls[0]) {
		t.Errorf("the controls are %q", controls)
	}
}

func TestOnlyAFullCRFShouldTeachThePairwiseTerm(t *testing.T) {
	w := newWorkshop(t)
	args := w.args("compare", "out", "--schedule", "ground:1", "--set", "pairwise_rate=0.01", "--seeds", "1", "--crop", "32x8")
	const warning = "can ruin the model"
	if status, _, stderr := call(t, args...); status != 0 || strings.Contains(stderr, warning) {
		t.Errorf("the level ground and its controls give status %d and %q", status, stderr)
	}
	if _, _, stderr := call(t, append(args, "--schedule", "top1:1")...); !strings.Contains(stderr, "top1 "+warning) {
		t.Errorf("a lifted level gives no warning: %q", stderr)
	}
}

func TestControlsOfALearnedPairwiseTerm(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	w := newWorkshop(t)
	results := callJSON[experiment.Results](t, w.args("compare", "out", "--schedule", "blocks2:2", "--seeds", "1", "--crop", "32x8",
		"--set", "pairwise_rate=0.01", "--set", "validation_solver=expansion")...)
	if lifted, control := results.Arms[0].Steps, results.Arms[1].Steps; control >= lifted {
		t.Errorf("%v steps in blocks cost as much as %v unpruned ones", lifted, control)
	}
	for _, arm := range results.Arms {
		folder := w.path("out", arm.Runs[0].Folder)
		s, err := run.Folder(folder).Settings()
		if learns, tunes := s.PairwiseRate > 0, s.Tune || s.Retune; err != nil || learns == tunes {
			t.Errorf("%s should either learn or tune the pairwise term, and has %v and %v (%v)", arm.Label(), learns, tunes, err)
		}
		scored := callJSON[struct{ Bad3 float64 }](t, "eval", "--data", w.data, "--model", folder, "--solver", "expansion")
		if math.Abs(scored.Bad3-float64(arm.Bad3)) > 1e-3 {
			t.Errorf("%s is validated at %v, and expansion gives %v", arm.Label(), arm.Bad3, scored.Bad3)
		}
	}
	wantRefusal(t, 2, `no solver "best"`, w.args("train", "none", "--set", "validation_solver=best")...)
}

func TestOnlyTheShortTryHasOneSeed(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	w := newWorkshop(t)
	for want, args := range map[int][]string{1: {"compare", "--config", w.config, "--out", w.path("try")}, 3: w.args("compare", "data", "--schedule", "none")} {
		results := callJSON[experiment.Results](t, append(args, "--control-seeds", "0", "--crop", "16x8", "--set", "validate_every=0", "--set", "crops_per_pair=1")...)
		if seeds := len(results.Arms[0].Runs); seeds != want {
			t.Errorf("%q has %d seeds, want %d", args, seeds, want)
		}
	}
}

func TestAPhasesMarginReplacesTheRuns(t *testing.T) {
	w := newWorkshop(t)
	w.train(t, "run", "--schedule", "top1:1", "--set", "margin.scale=0.5")
	w.train(t, "phase", "--schedule", "top1:1:margin=0.5", "--set", "margin.scale=0.125")
	w.wantSameModel(t, "run", "phase")
	wantRefusal(t, 2, "margin.scale", w.args("train", "none", "--schedule", "top1:1:margin=0.5", "--set", "margin.scale=0")...)
}

func TestVaryingStage2SharesStage1(t *testing.T) {
	w := newWorkshop(t)
	results := callJSON[experiment.Results](t, w.args("compare", "varied", "--schedule", "top1:1", "--vary", "rate=1e-4,1e-2", "--seeds", "1", "--control-seeds", "0")...)
	starts, _ := filepath.Glob(w.path("varied", "seed-1", "stage1-*"))
	if !slices.Equal(labels(results), []string{"top1:1 [rate=1e-4]", "top1:1 [rate=1e-2]"}) || len(starts) != 1 || results.Arms[1].Difference.Mean == 0 {
		t.Errorf("the arms are %q, from the starts %q", labels(results), starts)
	}
	if page := string(w.read(t, "varied", "report.html")); strings.Contains(page, "Grey rows") || strings.Contains(page, "stopping early") {
		t.Error("the page speaks of controls, and there are none")
	}
	wantRefusal(t, 2, `no setting "rat"`, w.args("compare", "varied", "--vary", "rat=1,2")...)
	wantRefusal(t, 2, "replaces the value of --set", w.args("compare", "varied", "--vary", "rate=1,2", "--set", "Rate=3")...)
	for _, idle := range []string{"rate=0.01,1e-2", "momentum=0.5,0.9", "augmentation.zoom=0,0.5"} {
		wantRefusal(t, 2, "would train alike", w.args("compare", "varied", "--vary", idle, "--set", "augmentation.warp=0")...)
	}
	wantRefusal(t, 2, "cannot change the data", w.args("compare", "varied", "--vary", "region=occ,noc")...)
}

type failing struct{}

func (failing) Solve(context.Context, *crf.Model, crf.Labelling) (crf.Result, error) {
	return crf.Result{}, errors.New("<b>out of luck</b>")
}

func TestAFailedRunLosesNoOtherAndNamesStayText(t *testing.T) {
	w := newWorkshop(t)
	t.Chdir(w.dir)
	w.write(t, "=1+1", "[[phase]]\nlevel = 'unary'\nepochs = 1\n")
	var output strings.Builder
	program := Program{Stdout: &output, Stderr: &output, Levels: map[string]schedules.Level{"<script>": func(crf.Solver) crf.Solver { return failing{} }}}
	status := program.Run(t.Context(), w.args("compare", "out", "--schedule", "<script>:1", "--schedule", "=1+1", "--seeds", "1"))
	if status != 1 || !strings.Contains(output.String(), "1 of 3 runs failed") {
		t.Fatalf("got status %d and %q", status, output.String())
	}
	page, table := string(w.read(t, "out", "report.html")), string(w.read(t, "out", "results.csv"))
	if strings.Contains(page, "<script>") || !strings.Contains(page, "&lt;b&gt;out of luck") || !strings.Contains(table, "\n'=1+1,,unary:1,false,,,1,") {
		t.Errorf("the names did not stay text, or the good run is missing:\n%s", table)
	}
	if pdf, err := os.ReadFile(w.path("out", "bad3.pdf")); err != nil || !strings.HasPrefix(string(pdf), "%PDF") {
		t.Errorf("there is no plot: %v", err)
	}
	if !strings.Contains(string(w.read(t, "out", "bad3.svg")), "@font-face") {
		t.Error("the plot does not embed its font")
	}
}

func TestTheReportSaysWhenProcessorsDiffer(t *testing.T) {
	w := newWorkshop(t)
	for k, spec := range []string{"unary:1", "top1:1"} {
		results := callJSON[experiment.Results](t, w.args("compare", "out", "--schedule", "unary:1", "--schedule", spec,
			"--seeds", "1", "--control-seeds", "0", "--threads", strconv.Itoa(k+1))...)
		if warns := strings.Contains(string(w.read(t, "out", "report.html")), "different processors"); len(results.Processors) != k+1 || warns != (k > 0) {
			t.Errorf("the processors are %q, and that the report warns is %v", results.Processors, warns)
		}
	}
}

func TestNamedRowsOfScaledRunsWithControlsForEachSeed(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	w := newWorkshop(t)
	args := w.args("compare", "out", "--schedule", "plain = unary:1:rate=1e-4", "--schedule", "unary:2:rate=1e-4", "--epochs", "4", "--pretrain-epochs", "2", "--seeds", "2", "--crop", "16x8")
	results := callJSON[experiment.Results](t, append(args, "--preset", "lift-paper", "--solver", "fast-trws")...)
	if first, second := results.Arms[0], results.Arms[1]; first.Name != "plain" || first.Schedule != "unary:2:rate=0.0001" || second.Schedule != "unary:4:rate=0.0001" {
		t.Errorf("the arms are %q, with %s and %s", labels(results), first.Schedule, second.Schedule)
	}
	for _, arm := range results.Arms {
		if len(arm.Runs) != 2 {
			t.Errorf("%s has %d seeds", arm.Name, len(arm.Runs))
		}
	}
	if status, _, stderr := call(t, append(args, "--solver", "fast-trws", "--control-seeds", "0")...); status != 0 || strings.Contains(stderr, "seed-1") {
		t.Errorf("without its preset, the call has status %d and trains %q", status, stderr)
	}
	wantRefusal(t, 2, "name of its own", append(args, "--schedule", "plain=ground:1")...)
	wantRefusal(t, 1, "holds a comparison", w.args("train", "out")...)
}

func TestVaryTakesListsAndDesignsAndEachKeyOnce(t *testing.T) {
	got, err := combine([]string{`design=a {"x":[1,2],"y":3},b`, "design.x=[4,5]"}, nil)
	if want := [][]string{{`design=a {"x":[1,2],"y":3}`, "design.x=[4,5]"}, {"design=b", "design.x=[4,5]"}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, twice := range [][]string{{"pairwise_rate=1,2", "Pairwise-Rate=3"}, {"design.x=1,2", "design=a,b"}} {
		if _, err := combine(twice, nil); err == nil {
			t.Errorf("%q is accepted", twice)
		}
	}
}

func TestACascadesDefaultSchedulesAndControls(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	w := newWorkshop(t)
	args := []string{"compare", "--data", w.data, "--out", w.path("out"), "--set", "design.width=2", "--crop", "32x16", "--crops-per-pair", "1", "--epochs", "3", "--seeds", "1"}
	results := callJSON[experiment.Results](t, args...)
	want := []string{"baseline", "pruned", "lifted", "unpruned at the cost of pruned", "unpruned at the cost of lifted", "no CRF (unary)", "tuned CRF"}
	if !slices.Equal(labels(results), want) || results.Setting.Solver != "" {
		t.Fatalf("the arms are %q, with the solver %q", labels(results), results.Setting.Solver)
	}
	if got := results.Arms[2].Schedule; got != "blocks4:1,blocks2:1,ground:1" {
		t.Errorf("two epochs for three phases give %s", got)
	}
	baseline, tuned := results.Arms[0], results.Arms[6]
	s, err := run.Folder(w.path("out", tuned.Runs[0].Folder)).Settings()
	if err != nil || !s.Retune || s.Schedule[0].Level != schedules.CrossEntropy || tuned.Steps != baseline.Steps || len(baseline.Curve) < 3 {
		t.Errorf("the tuned control has %v and retune %v (%v), beside %+v", s.Schedule, s.Retune, err, baseline)
	}
	if _, text, _ := call(t, "inspect", w.path("out", baseline.Runs[0].Folder)); !strings.Contains(text, "the network's own CRFs") {
		t.Errorf("inspect says\n%s", text)
	}
	wantRefusal(t, 2, "--solver has no effect", append(args, "--solver", "trws")...)
	mixed := callJSON[experiment.Results](t, append(args, "--solver", "trws", "--schedule", "ground:1", "--schedule", "top1:1", "--control-seeds", "0")...)
	if mixed.Setting.Solver != "trws" || !mixed.Arms[1].Bad3.Valid() {
		t.Errorf("with a level that calls a solver, the results are\n%v", &mixed)
	}
}
