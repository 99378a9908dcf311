package run_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/trainer"
)

// stopAfter trains until so many epochs have ended.
func stopAfter(t *testing.T, epochs int, f run.Folder, s run.Settings) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	progress := func(p trainer.Progress) {
		if p.Finished != nil {
			epochs--
		}
		if epochs == 0 {
			cancel()
		}
	}
	if _, err := run.Train(ctx, f, s, run.Options{Resume: true, Observer: run.Observer{Progress: progress}}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want an interruption", err)
	}
}

// resumeAsStored does what liftcrf train --resume --out does.
func resumeAsStored(t *testing.T, f run.Folder, changes ...run.Change) (*run.Result, error) {
	s, err := f.Settings(changes...)
	if err != nil {
		return nil, err
	}
	return run.Train(t.Context(), f, s, run.Options{Resume: true})
}

// outcome returns all that a user takes from a finished run, and that does not depend on a clock.
func outcome(t *testing.T, f run.Folder, r *run.Result) string {
	t.Helper()
	status, err := f.Status()
	must(t, err)
	text := fmt.Sprint(r.Bad3CNN, r.Bad3CRF, r.Bad3, r.Bad3Eval, string(content(t, f.Model())))
	for _, epoch := range status.Log {
		text += fmt.Sprint(epoch.Loss, epoch.Validation)
	}
	return text
}

func TestADamagedFileOfARunChangesNothingOrIsNamed(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	s := startCascade(t, "schedule=ground:2:rate=0.3") // so high that the best model is stage 1's
	other := s
	other.Seed++
	train(t, "finished", s)
	train(t, "other-finished", other)
	stopAfter(t, 2, "stopped", s)
	stopAfter(t, 2, "other-stopped", other)
	whole, err := resumeAsStored(t, "finished")
	must(t, err)
	want, random := outcome(t, "finished", whole), rand.New(rand.NewPCG(1, 1))

	for _, state := range []string{"stopped", "finished"} {
		files, _ := filepath.Glob(state + "/[a-z]*")
		for _, file := range files {
			sound, path := content(t, file), filepath.Join("damaged", filepath.Base(file))
			damages := map[string][]byte{"missing": nil, "empty": {}, "cut short": sound[:random.IntN(len(sound))], "another run's": content(t, "other-"+file)}
			for damage, replacement := range damages {
				must(t, errors.Join(os.RemoveAll("damaged"), os.CopyFS("damaged", os.DirFS(state)), os.Remove(path)))
				if replacement != nil {
					must(t, os.WriteFile(path, replacement, 0o600))
				}
				result, err := resumeAsStored(t, "damaged")
				switch said := fmt.Sprint(err); {
				case err == nil && outcome(t, "damaged", result) != want:
					t.Errorf("%s, %s, gives another result", file, damage)
				case err == nil && !bytes.Equal(content(t, "damaged/best.safetensors"), content(t, "finished/best.safetensors")):
					t.Errorf("%s, %s, gives another best model", file, damage)
				case err != nil && (!strings.Contains(said, filepath.Base(file)) || !strings.Contains(said, "move") && !strings.Contains(said, "another `out`")):
					t.Errorf("%s, %s, gives the error %v", file, damage, err)
				}
			}
		}
	}
}

func TestAnEditedConfigIsRefusedAndRemovingItGoesOn(t *testing.T) {
	s := startCascade(t)
	want := train(t, "whole", s).Fingerprint()
	stopAfter(t, 1, "run", s)
	sound := string(content(t, "run/config.toml"))
	for old, edited := range map[string]string{"seed = 1": "seed = 2", "pretrain_epochs = 1": "pretrain_epochs = 0", "init = ''": "init = 'whole'", "val = 'fifth'": "val = 'none'"} {
		must(t, os.WriteFile("run/config.toml", []byte(strings.Replace(sound, old, edited, 1)), 0o600))
		_, err := resumeAsStored(t, "run")
		wantError(t, err, "was made with "+old)
		_, err = run.Folder("run").Status()
		wantError(t, err, "config.toml has")
	}
	must(t, os.Remove("run/config.toml"))
	if train(t, "run", s).Fingerprint() != want || string(content(t, "run/config.toml")) != sound {
		t.Error("the model or the config is another")
	}
}

func TestARunRemembersWhereItsDataAndItsStartHaveMoved(t *testing.T) {
	s := startCascade(t)
	train(t, "start", s)
	s.Init, s.Seed = "start", 2
	want := train(t, "whole", s).Fingerprint()
	stopAfter(t, 1, "run", s)
	must(t, errors.Join(os.Rename("scenes", "moved"), os.Rename("start", "moved-start")))
	_, err := resumeAsStored(t, "run", run.FromData("moved"), run.FromModel(run.Folder("whole").Model())) // its best may be the start itself
	wantError(t, err, "is not the model that run started from")
	s, err = run.Folder("run").Settings(run.FromData("moved"), run.FromModel("moved-start"))
	must(t, err)
	stopAfter(t, 1, "run", s)

	must(t, os.RemoveAll("moved-start"))
	s, err = run.Folder("run").Settings()
	if must(t, err); train(t, "run", s).Fingerprint() != want {
		t.Error("the model is another")
	}
}

func TestTruthThatChangesUnderARunStopsIt(t *testing.T) {
	s := startCascade(t, "cache=0")
	starting := func(run.Settings, *run.Data) { swapTruth(t, "000001") }
	_, err := run.Train(t.Context(), "run", s, run.Options{Observer: run.Observer{Starting: starting}})
	wantError(t, err, "000001_10.png: the file has changed")
}

// A rank is one of two that only gather. That is all it takes to begin a run.
type rank struct {
	trainer.Team
	number int
	to     [2]chan []byte
}

func (r rank) Rank() int { return r.number }
func (rank) Size() int   { return 2 }

func (r rank) Gather(own []byte) ([][]byte, error) {
	all := make([][]byte, 2)
	r.to[1-r.number] <- own
	other, stays := <-r.to[r.number]
	if !stays {
		return nil, errors.New("the other rank has left")
	}
	all[r.number], all[1-r.number] = own, other
	return all, nil
}

func TestRanksWithDifferentSettingsAreRefused(t *testing.T) {
	s := startCascade(t, "batch=2")
	to := [2]chan []byte{make(chan []byte, 2), make(chan []byte, 2)}
	var ranks sync.WaitGroup
	for number, rate := range []float64{0.5, 0.25} {
		s.Rate = rate
		own := s
		ranks.Go(func() {
			defer close(to[1-number])
			_, err := run.Train(t.Context(), "run", own, run.Options{Team: rank{number: number, to: to}})
			wantError(t, err, "rank 0 has rate = 0.5, and rank 1 has rate = 0.25")
		})
	}
	if ranks.Wait(); run.Folder("run").HoldsRun() {
		t.Error("the refused run has left files")
	}
}
