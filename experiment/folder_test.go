package experiment_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/experiment"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return content
}

// scores returns all of the results that does not depend on a clock.
func scores(r *experiment.Results) string {
	text := fmt.Sprint(r.Bad3CNN, r.Bad3CRF)
	for _, arm := range r.Arms {
		text += fmt.Sprint(arm.Label(), arm.Bad3, arm.Steps, len(arm.Curve))
	}
	for _, level := range r.Levels {
		text += fmt.Sprint(level.Level, level.Clusters, level.Gap, level.Cosine, level.Work)
	}
	return text
}

func TestADamagedFileChangesNothingOrIsNamed(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	d := newDesign(t)
	whole, _ := compare(t, "whole", d)
	files, _ := filepath.Glob("whole/seed-1/*/[a-z]*")
	random := rand.New(rand.NewPCG(1, 1))
	for k, file := range append(files, "whole/results.json") {
		content, path := read(t, file), "damaged"+strings.TrimPrefix(file, "whole")
		other := files[(k+len(files)/2)%len(files)] // the same file of the other run
		for damage, content := range map[string][]byte{"missing": nil, "empty": {}, "cut short": content[:random.IntN(len(content))], "another run's": read(t, other)} {
			check(t, os.RemoveAll("damaged"), os.CopyFS("damaged", os.DirFS("whole")), os.Remove(path))
			if content != nil {
				check(t, os.WriteFile(path, content, 0o600))
			}
			results, err := experiment.Compare(t.Context(), "damaged", d, experiment.Options{})
			if err == nil && scores(results) != scores(whole) {
				t.Errorf("%s, %s, gives\n%v", path, damage, results)
			} else if err != nil && (!strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "remove "+filepath.Dir(path))) {
				t.Errorf("%s, %s, gives the error %v", path, damage, err)
			}
		}
	}
}

func TestALogAloneServesOnlyIfItIsWhole(t *testing.T) {
	d := newDesign(t)
	d.Schedules[0].Phases = schedules.Schedule{{Level: "unary", Epochs: 2}, {Level: "top1", Steps: 1}}
	results, _ := compare(t, "out", d)
	folder := filepath.Join("out", results.Arms[0].Runs[0].Folder)
	check(t, os.Remove(filepath.Join(folder, "checkpoint.safetensors")), os.Remove(filepath.Join(folder, "record.json")))
	whole := string(read(t, folder, "log.jsonl"))
	damaged := []string{strings.ReplaceAll(whole, "bad3_pairs", "other")}
	for line := range strings.Lines(whole) {
		damaged = append(damaged, strings.Replace(whole, line, "", 1))
	}
	for _, log := range append(damaged, whole) {
		check(t, os.WriteFile(filepath.Join(folder, "log.jsonl"), []byte(log), 0o600))
		_, err := experiment.Compare(t.Context(), "out", d, experiment.Options{})
		if named := strings.Contains(fmt.Sprint(err), "log.jsonl"); named == (log == whole) {
			t.Errorf("got %v for\n%s", err, log)
		}
	}
}

func TestTheReportRemembersThatRunsSharedTheMachine(t *testing.T) {
	d := newDesign(t)
	for _, c := range []struct {
		folder     string
		jobs, want int
	}{{"shared", 2, 2}, {"shared", 1, 2}, {"alone", 1, 1}, {"alone", 2, 1}} {
		results, err := experiment.Compare(t.Context(), c.folder, d, experiment.Options{Jobs: c.jobs})
		if check(t, err); results.Setting.Jobs != c.want {
			t.Errorf("%+v gives %d jobs", c, results.Setting.Jobs)
		}
	}
}

func TestAUsersResultsAreKeptBesideTheirOwnSeeds(t *testing.T) {
	d := newDesign(t)
	check(t, os.MkdirAll("out/seed-1/stage1-mine", 0o700), os.WriteFile("out/results.csv", []byte("mine"), 0o600))
	if _, err := experiment.Compare(t.Context(), "out", d, experiment.Options{}); err == nil || string(read(t, "out/results.csv")) != "mine" {
		t.Errorf("got %v, and the file %s", err, read(t, "out/results.csv"))
	}
}

func TestControlCharactersInNamesLeaveThePlotSound(t *testing.T) {
	d := newDesign(t)
	d.Schedules[0].Name, d.Variants[0].Name = "a\x01b\x1b\uffff", "\x00c\xff"
	compare(t, "out", d)
	check(t, xml.Unmarshal(read(t, "out/bad3.svg"), &struct{}{}))
}

// The PDF library keeps its fonts, so this test needs a process of its own.
func TestWithoutATemporaryFolderOnlyThePDFsAreMissing(t *testing.T) {
	if os.Getenv("LIFTCRF_TEST_ALONE") == "" {
		alone := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
		alone.Env = append(os.Environ(), "LIFTCRF_TEST_ALONE=1")
		if said, err := alone.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, said)
		}
		return
	}
	d := newDesign(t)
	t.Setenv("TMPDIR", "missing")
	results, err := experiment.Compare(t.Context(), "out", d, experiment.Options{})
	if results == nil || !strings.Contains(fmt.Sprint(err), "TMPDIR") || len(read(t, "out", experiment.ReportFile)) == 0 {
		t.Errorf("got %v and %v", results, err)
	}
}

// A job on Slurm calls run.Train with no more than the folder's settings.
func TestARunIsTheSameWhicheverProcessTrainsIt(t *testing.T) {
	results, _ := compare(t, "out", newDesign(t))
	f := run.Folder(filepath.Join("out", results.Arms[0].Runs[0].Folder))
	want := read(t, f.Model())
	check(t, os.Remove(f.Model()), os.Remove(filepath.Join(string(f), "checkpoint.safetensors")))
	s, err := f.Settings()
	check(t, err)
	_, err = run.Train(t.Context(), f, s, run.Options{Resume: true})
	if check(t, err); !bytes.Equal(read(t, f.Model()), want) {
		t.Error("the model is another")
	}
}

func TestAnEditedFileOfTheReportIsKept(t *testing.T) {
	d := newDesign(t)
	compare(t, "out", d)
	d.Seeds++
	edit := func(name string) { check(t, os.WriteFile("out/"+name, []byte("mine"), 0o600)) }
	for name, o := range map[string]experiment.Options{
		"results.csv": {Progress: func(string, trainer.Progress) { t.Error("the refusal is late") }},
		"results.tex": {Opened: func(*corpus.Corpus) { edit("results.tex") }}, // during the call
	} {
		if o.Opened == nil {
			edit(name)
		}
		if _, err := experiment.Compare(t.Context(), "out", d, o); !strings.Contains(fmt.Sprint(err), name) || string(read(t, "out", name)) != "mine" {
			t.Errorf("got %v, and the file %s", err, read(t, "out", name))
		}
		check(t, os.Remove("out/"+name))
		compare(t, "out", d)
	}

	edit("results.csv")
	check(t, os.Remove("out/written.json")) // as the first release left it
	compare(t, "out", d)
	if copies, _ := filepath.Glob("out/earlier-report-*/results.csv"); len(copies) != 1 || string(read(t, copies[0])) != "mine" {
		t.Errorf("the copies are %q", copies)
	}
}

func TestALedgerOfVersion1(t *testing.T) {
	ledger, d := read(t, "testdata/written-v1.json"), newDesign(t)
	check(t, os.Mkdir("out", 0o700), os.WriteFile("out/written.json", ledger, 0o600), os.WriteFile("out/results.csv", []byte("abc"), 0o600))
	compare(t, "out", d)
}

func TestAStartingModelIsTunedOnlyIfTrainWouldTuneIt(t *testing.T) {
	d := newDesign(t)
	s, err := run.NewSettings(run.FromPreset("pyramid"), run.FromModel("start"), run.FromData("scenes")) // that preset tunes a new network
	check(t, err)
	s.Crop, s.PretrainEpochs, s.Tune = d.Variants[0].Settings.Crop, 1, false
	d.Variants[0].Settings = s
	results, _ := compare(t, "out", d)
	_, err = run.Train(t.Context(), "alone", s.WithSchedule(d.Schedules[0].Phases), run.Options{})
	check(t, err)
	want, wantErr := stereo.Open("alone/model.safetensors")
	got, err := stereo.Open(run.Folder(filepath.Join("out", results.Arms[0].Runs[0].Folder)).Model())
	check(t, wantErr, err)
	if got.Temperature != want.Temperature || got.Pairwise != want.Pairwise || !slices.Equal(got.Network.Weights(), want.Network.Weights()) {
		t.Errorf("compare gives %+v, and train %+v", got, want)
	}
}

func TestPairsThatTheStartHasTrainedOnAreNotValidated(t *testing.T) {
	d := newDesign(t)
	scenes := strips()
	unseen, err := synthetic.New(4, 1).Entries[0].Read()
	scenes.Entries = append(scenes.Entries, &dataset.Entry{Name: "000002_10", Read: func() (*dataset.Pair, error) { return unseen, nil }})
	check(t, err, kitti.Write("more", scenes), os.WriteFile("val", []byte("000001\n000002"), 0o600), os.WriteFile("seen", []byte("000001"), 0o600))
	s := &d.Variants[0].Settings
	_, err = run.Train(t.Context(), "first", s.WithSchedule(nil), run.Options{}) // on 000001
	check(t, err)

	s.Init, s.Data, s.ValList = "first", []string{"more"}, "val"
	_, _, labelled := unseen.Truth.Range()
	if results, _ := compare(t, "out", d); !slices.Equal(results.Setting.PairPixels, []int{labelled}) {
		t.Errorf("the validation pairs have %v pixels, and the unseen one %d", results.Setting.PairPixels, labelled)
	}
	s.ValList = "seen"
	if _, err := experiment.Compare(t.Context(), "none", d, experiment.Options{}); !strings.Contains(fmt.Sprint(err), "each of the validation pairs") {
		t.Errorf("got %v", err)
	}
}
