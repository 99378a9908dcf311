package experiment

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/stereo"
)

var unsafeInNames = regexp.MustCompile(`[^a-z0-9+.]+`)

// folderName returns the name of a run's folder within the comparison's. It ends in a hash of the settings and of origin,
// which stands for all else that the run depends on.
func folderName(title string, s run.Settings, origin string) string {
	hash := sha256.Sum256([]byte(encode(hashed(s)) + origin))
	return fmt.Sprintf("seed-%d/%.48s-%x", s.Seed, unsafeInNames.ReplaceAllString(title, "-"), hash[:4])
}

// runName is folderName, unless the folder holds that run in bfloat16, which is now read as float32.
func (e *experiment) runName(title string, s run.Settings, origin string) string {
	name := folderName(title, s, origin)
	s.Arithmetic = "bfloat16"
	if former := folderName(title, s, origin); !e.path(name).HoldsRun() && isFormer(e.path(former)) {
		return former
	}
	return name
}

// stage2Name returns the name of a run that starts from a stage 1, whose own name stands for the data.
func (e *experiment) stage2Name(v *variant, s run.Settings, stage1 string) string {
	origin := filepath.Base(stage1)
	if ownObjective(s) {
		origin += "\nobjective of " + v.Name
	}
	return e.runName(s.Schedule.String(), s, origin)
}

// stage1Name returns the name of a stage 1, which is that of the first release if the folder holds such a run.
func (e *experiment) stage1Name(v *variant, s run.Settings) (string, error) {
	if e.lacksStart(v) {
		return e.storedStage1(s)
	}
	origin, firstOrigin := e.data.PairsFingerprint()+"\ntruth "+e.data.TruthFingerprint(), e.data.PairsFingerprint()
	if v.start != nil {
		origin += "\nstart " + run.StartFingerprint(v.start)
		firstOrigin += fmt.Sprint(v.start.Network.Weights())
	}
	if s.Memory > 0 { // pairs that do not fit are validated in bands, which changes their scores a little
		origin += fmt.Sprint("\nmemory ", int64(s.Memory))
	}
	if s.PretrainObjective != nil {
		return e.runName("stage1", s, origin+"\nobjective of "+v.Name), nil
	}
	name, firstName := e.runName("stage1", s, origin), e.runName("stage1", s, firstOrigin)
	if reused, err := e.reuse(firstName, name, v.start); err != nil || !reused {
		return name, err
	}
	return firstName, nil
}

// standsFor is a file in a stage 1 of the first release. It holds the name that the run would have today.
const standsFor = "stands-for.txt"

// reuse reports whether a stage 1 of the first release serves in place of a new one. Its name leaves out the truth's
// values and the edge network. So the first call that finds it notes what those are, and later calls notice a change.
func (e *experiment) reuse(firstName, name string, start *stereo.Model) (bool, error) {
	old := e.path(firstName)
	if !old.HoldsRun() {
		return false, nil
	}
	note := filepath.Join(string(old), standsFor)
	if noted, err := os.ReadFile(note); !errors.Is(err, fs.ErrNotExist) {
		return string(noted) == name, err
	}
	if model, err := stereo.Open(string(old)); err == nil && model.Edges != nil && start != nil && start.Edges != nil &&
		!slices.Equal(model.Edges.Weights(), start.Edges.Weights()) { // stage 1 leaves them as they were
		return false, nil
	}
	return true, fileio.WriteBytes(note, []byte(name))
}

// presetsOf is the change by which settings that name no preset get that of the comparison in a folder, if there is one.
func presetsOf(folder string) run.Change {
	var presets []string
	for _, f := range storedRuns(folder, "*") {
		if preset, _ := f.Origin(); preset != "" && !slices.Contains(presets, preset) {
			presets = append(presets, preset)
		}
	}
	return run.FromFormerPresets(presets...)
}

// storedRuns returns those of a comparison whose names match a pattern.
func storedRuns(folder, pattern string) (runs []run.Folder) {
	names, _ := fs.Glob(os.DirFS(folder), "seed-*/"+pattern) // the patterns are sound
	for _, name := range names {
		runs = append(runs, run.Folder(filepath.Join(folder, name)))
	}
	return runs
}

func isFormer(f run.Folder) bool {
	_, former := f.Origin()
	return former
}

// openFormer opens the data as an earlier release did, if that release has trained one of the design's runs in the folder.
func (e *experiment) openFormer(ctx context.Context) bool {
	if !slices.ContainsFunc(storedRuns(e.folder, "stage1-*"), isFormer) {
		return false
	}
	var warnings []string
	e.former = true
	if e.open(ctx, run.Observer{Warn: func(message string) { warnings = append(warnings, message) }}) != nil { // the next attempt reports it
		return false
	}
	_, err := e.plan(e.arms())
	found := err == nil && slices.ContainsFunc(e.jobs, func(j *job) bool { return isFormer(j.folder) })
	if e.jobs = nil; !found {
		_ = e.data.Close() // it was only read
		return false
	}
	if e.Opened != nil {
		e.Opened(e.data.Corpus)
	}
	for _, message := range warnings {
		e.warn(message)
	}
	return true
}

func (e *experiment) path(name string) run.Folder { return run.Folder(filepath.Join(e.folder, name)) }
