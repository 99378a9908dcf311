package experiment

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/liftcrf/liftcrf/experiment/internal/report"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/trainer"
)

// A training is one run of [CompareOwn].
type training = func(s schedules.Schedule, seed uint64, tuned bool) ([]trainer.Epoch, error)

// CompareOwn is [Compare] for a task that the caller trains, such as through a [trainer.Hinge]. The design has no variants.
//
// train returns a run's log. That begins with the start, in stage 1, and each epoch has a validation of the same items, which
// count alike. If tuned, the run trains with no CRF, and must tune one before its last validation. An error from train ends the call.
// Logs are kept in the folder, and reused by calls with the same code, which stands for all that train depends on.
//
// The work of the caller's network is unknown. So a control of equal cost has equal seconds, by the times of its own seed.
func CompareOwn(folder, code string, d Design, train training) (*Results, error) {
	c := ownComparison{folder: folder, code: code, train: train}
	c.Setting = report.Setting{Own: true, Jobs: 1, Target: d.Target}
	if err := cmp.Or(d.checkSchedules(), c.check(d)); err != nil {
		return nil, err
	}
	unlock, err := fileio.Lock(folder, func(string) {})
	if err != nil {
		return nil, err
	}
	defer unlock()
	for n := range d.Seeds {
		for _, s := range d.Schedules {
			c.add(s.name(), false, s.Phases, n)
		}
	}
	for n := 0; n < min(d.ControlSeeds, d.Seeds) && c.err == nil; n++ {
		c.addControls(d.Schedules, n)
	}
	if c.err != nil {
		return nil, c.err
	}
	c.Summarise()
	return &c.Results, c.Write(folder, func(string) {})
}

// An ownComparison trains nothing after its first error.
type ownComparison struct {
	report.Results
	folder, code string
	train        training
	err          error
}

func (c *ownComparison) check(d Design) error {
	if f := run.Folder(c.folder); f.HoldsRun() || f.HoldsComparison() {
		return fmt.Errorf("%s holds runs of stereo: choose another `out`", c.folder)
	}
	var names []string
	for _, s := range d.Schedules {
		config := trainer.HingeConfig{Schedule: s.Phases, Rate: 1, StepsPerEpoch: 1, Solvers: schedules.Solvers{Solver: "trws"}}
		if _, err := trainer.NewHinge(config); err != nil {
			return usage.Errorf("%s: %v", s.name(), err)
		}
		if slices.Contains(names, printable(s.name())) {
			return usage.Errorf("two schedules are named %q: give each a name of its own", s.name())
		}
		names = append(names, printable(s.name()))
	}
	return c.Setting.Check(c.folder, false)
}

// add gives the arm of a name the run of its nth seed.
func (c *ownComparison) add(name string, control bool, s schedules.Schedule, n int) *report.Arm {
	k := slices.IndexFunc(c.Arms, func(a *report.Arm) bool { return a.Name == printable(name) && a.Control == control })
	if k < 0 {
		k = len(c.Arms)
		c.Arms = append(c.Arms, &report.Arm{Name: printable(name), Schedule: s.String(), Control: control})
	}
	arm, r := c.Arms[k], report.Run{Seed: uint64(n + 1)}
	if arm.Schedule != s.String() {
		arm.Schedule = "unpruned, for each seed's seconds"
	}
	if c.err == nil {
		c.err = c.complete(&r, s, control && approximates(s))
	}
	arm.Runs = append(arm.Runs, r)
	return arm
}

const ownLogVersion = 1

type ownLog struct {
	Version int             `json:"version"`
	Run     string          `json:"run"` // the file's name
	Log     []trainer.Epoch `json:"log"`
}

// complete reads a run's log, or else trains it.
func (c *ownComparison) complete(r *report.Run, s schedules.Schedule, tuned bool) error {
	hash := sha256.Sum256(fmt.Appendln(nil, s, tuned, c.code))
	r.Folder = fmt.Sprintf("seed-%d/%.48s-%x.json", r.Seed, unsafeInNames.ReplaceAllString(s.String(), "-"), hash[:4])
	path, stored := filepath.Join(c.folder, r.Folder), ownLog{Version: ownLogVersion, Run: r.Folder}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if stored.Log, err = c.train(s, r.Seed, tuned); err == nil {
			err = c.take(r, stored.Log)
		}
		if err == nil {
			text, err = json.Marshal(stored)
		}
		if err != nil {
			return err
		}
		return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), fileio.WriteBytes(path, text))
	}
	switch {
	case err != nil:
		return err
	case json.Unmarshal(text, &stored) != nil || stored.Run != r.Folder:
		err = errors.New("it is damaged, or another run's")
	case stored.Version > ownLogVersion:
		return fmt.Errorf("%s has format version %d: upgrade liftcrf", path, stored.Version)
	default:
		err = c.take(r, stored.Log)
	}
	if err != nil {
		return fmt.Errorf("%s: %w; to train the run anew, remove it", path, err)
	}
	return nil
}

func (c *ownComparison) take(r *report.Run, log []trainer.Epoch) error {
	if len(log) < 2 || log[0].Stage != 1 || stepsOf(log) == 0 {
		return errors.New("a run must validate before its first step, and after its last")
	}
	for _, epoch := range log {
		items := len(cmp.Or(epoch.Validation, &trainer.Score{}).Items)
		if c.Setting.PairPixels == nil {
			c.Setting.PairPixels = slices.Repeat([]int{1}, items)
		}
		if items == 0 || items != len(c.Setting.PairPixels) {
			return fmt.Errorf("a validation has %d items, and an earlier one %d: all must score the same", items, len(c.Setting.PairPixels))
		}
		r.Costs = append(r.Costs, float64(epoch.Work.Lifting+epoch.Work.Inference))
	}
	r.Log = log
	return nil
}

// addControls adds their runs of the nth seed.
func (c *ownComparison) addControls(compared []Schedule, n int) {
	steps := stepsOf(c.Arms[0].Runs[n].Log)
	lasting := func(level string, steps int) schedules.Schedule {
		return schedules.Schedule{{Level: level, Steps: steps}}
	}
	var unpruned *report.Arm
	if k := slices.IndexFunc(compared, func(s Schedule) bool { return !approximates(s.Phases) }); k >= 0 {
		unpruned = c.Arms[k]
	} else {
		unpruned = c.add("unpruned", true, lasting("unpruned", steps), n)
	}
	for k, s := range compared {
		if full := unpruned.Runs[n].Log; c.err == nil && approximates(s.Phases) {
			affordable := secondsOf(c.Arms[k].Runs[n].Log) / stepSeconds(full)
			c.Arms[k].EqualCost = c.add(equalCostName+s.name(), true, lasting("unpruned", max(1, int(math.Round(affordable)))), n)
		}
	}
	c.add(unaryName, true, lasting("unary", steps), n)
	tuned := c.add(tunedName, true, lasting(schedules.CrossEntropy, steps), n)
	for _, arm := range c.Arms {
		arm.Tuned = tuned
	}
}

func secondsOf(log []trainer.Epoch) (seconds float64) {
	for _, epoch := range log[1:] {
		seconds += epoch.Seconds.Training()
	}
	return seconds
}

// stepSeconds is a median over the epochs, since a stall in one would shorten a control.
func stepSeconds(log []trainer.Epoch) float64 {
	var each []float64
	for _, epoch := range log {
		if epoch.Steps > 0 {
			each = append(each, epoch.Seconds.Training()/float64(epoch.Steps))
		}
	}
	slices.Sort(each)
	return each[(len(each)-1)/2]
}
