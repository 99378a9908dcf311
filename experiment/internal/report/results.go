// Package report turns the logs of a comparison's runs into figures with their intervals, and writes those as tables, plots and a page.
package report

import (
	"image"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/trainer"
)

// A figure is NaN where there is nothing to say, which is "n/a" in text and null in JSON.
type figure = disparity.Figure

var none = figure(math.NaN())

// resultsVersion is the format of results.json.
const resultsVersion = 2

// Results is results.json. Rates are in percent, and a figure is n/a where there is nothing to say.
type Results struct {
	Version int              `json:"version"`
	Advice  []string         `json:"advice"` // which schedule to use, and why
	Setting Setting          `json:"setting"`
	Bad3CNN disparity.Figure `json:"bad3_cnn"` // after stage 1
	Bad3CRF disparity.Figure `json:"bad3_crf"` // after stage 1
	Arms    []*Arm           `json:"schedules"`
	Levels  []Level          `json:"levels"`

	Processors []string `json:"processors"` // all that any run was timed on
}

// A Setting is what all runs have in common.
type Setting struct {
	// Own says that the task is the user's own. Its error then stands in place of bad3, and its validation items in place of pairs.
	Own bool `json:"own_task,omitempty"`

	Data          string `json:"data"`
	Init          string `json:"init,omitempty"`
	Preset        string `json:"preset"`
	Solver        string `json:"solver"` // empty if no run calls one
	TrainingPairs int    `json:"training_pairs"`
	PairPixels    []int  `json:"validation_pixels"` // with truth, for each validation pair that has any
	Jobs          int    `json:"jobs"`              // the most runs that shared the machine while any of them trained

	// Target is the bad3 to reach. If it is 0, that is 90% of the first arm's gain.
	Target float64 `json:"target,omitempty"`
}

// An Arm is one schedule under one variant of the settings. Its figures are means over its finished runs.
type Arm struct {
	Name     string `json:"name"`
	Schedule string `json:"schedule"`
	Variant  string `json:"variant,omitempty"`
	Control  bool   `json:"control"`
	Runs     []Run  `json:"runs"`

	Bad3      disparity.Figure   `json:"bad3"`
	Deviation disparity.Figure   `json:"bad3_deviation"`    // the standard one, over seeds
	Further   map[string]float64 `json:"further,omitempty"` // the other errors that all its runs have
	Work      disparity.Figure   `json:"work"`              // of stage 2, in percent of the first arm's
	Steps     disparity.Figure   `json:"steps"`             // of stage 2
	Seconds   disparity.Figure   `json:"seconds"`           // of stage 2, without validation
	Split     trainer.Seconds    `json:"seconds_by_part"`
	Curve     []Point            `json:"curve"`

	Difference   *Difference   `json:"difference"` // from the first arm; nil for that one
	TimeToTarget *TimeToTarget `json:"race"`       // nil if there is no gain to time

	// The differences from the controls. Each is nil if there is no such control, and a control has only the first.
	AgainstTuned       *Difference `json:"against_tuned"`
	AgainstEqualCost   *Difference `json:"against_equal_cost"`
	AgainstBestControl *Difference `json:"against_best_control"` // of those with no CRF in their loss, the one that leaves the arm the least gain

	Picture image.Image `json:"-"`

	// Tuned and EqualCost are its controls, if it has them.
	Tuned     *Arm `json:"-"`
	EqualCost *Arm `json:"-"`
}

// Label names the arm among all others.
func (a *Arm) Label() string {
	if a.Variant == "" {
		return a.Name
	}
	return a.Name + " [" + a.Variant + "]"
}

// A Run is one seed of an arm. It has either an Error or a Log that ends with a validation.
type Run struct {
	Seed   uint64          `json:"seed"`
	Folder string          `json:"folder"`
	Error  string          `json:"error,omitempty"`
	Log    []trainer.Epoch `json:"log,omitempty"`

	Processors []string `json:"processors,omitempty"` // with their kernels and threads

	Costs []float64 `json:"-"` // the counted work of each epoch of the log, in one unit
}

func (r Run) final() *trainer.Score { return r.Log[len(r.Log)-1].Validation }

// A Level is a [trainer.Diagnosis] at the end of stage 1.
type Level struct {
	Level       string           `json:"level"`
	Clusters    float64          `json:"clusters"`
	ActiveRatio float64          `json:"active_ratio"`
	Gap         disparity.Figure `json:"gap"`
	Cosine      float64          `json:"cosine"`
	Work        trainer.Work     `json:"work"` // of one sample
	Variant     string           `json:"variant,omitempty"`
	Picture     image.Image      `json:"-"` // of its clusters
}

// A Point is a validation during stage 2.
type Point struct {
	Level   string  `json:"level"` // that led to it
	Steps   float64 `json:"steps"`
	Seconds float64 `json:"seconds"`
	Work    float64 `json:"work"`
	Bad3    float64 `json:"bad3"`

	LeastBad3    float64 `json:"bad3_least"` // of any seed
	GreatestBad3 float64 `json:"bad3_greatest"`
}

// Summarise fills in the figures. The first arm is the reference of all others.
func (r *Results) Summarise() {
	r.average()
	r.boundSpeedUps()
	r.Advice = r.advise()
}

// bySeed returns the results that each seed would give alone. They have the same arms, with one finished run or none.
func (r *Results) bySeed() (all []*Results) {
	var seeds []uint64
	for _, arm := range r.Arms {
		for _, run := range arm.finished() {
			seeds = append(seeds, run.Seed)
		}
	}
	slices.Sort(seeds)
	for _, seed := range slices.Compact(seeds) {
		alone, copies := &Results{Setting: r.Setting}, map[*Arm]*Arm{}
		for _, a := range r.Arms {
			runs := slices.DeleteFunc(a.finished(), func(run Run) bool { return run.Seed != seed })
			copies[a] = &Arm{Name: a.Name, Schedule: a.Schedule, Variant: a.Variant, Control: a.Control, Runs: runs}
			alone.Arms = append(alone.Arms, copies[a])
		}
		for a, c := range copies {
			c.Tuned, c.EqualCost = copies[a.Tuned], copies[a.EqualCost]
		}
		alone.average()
		all = append(all, alone)
	}
	return all
}

func (r *Results) average() {
	r.Version, r.Bad3CNN, r.Bad3CRF = resultsVersion, none, none
	for _, arm := range r.Arms {
		arm.summarise()
		for _, run := range arm.Runs {
			r.Processors = slices.Compact(slices.Sorted(slices.Values(append(r.Processors, run.Processors...))))
		}
		if runs := arm.finished(); len(runs) > 0 && !r.Bad3CRF.Valid() {
			r.Bad3CNN = figure(mean(runs, func(run Run) float64 { return run.Log[0].Validation.Network }))
			r.Bad3CRF = figure(arm.Curve[0].Bad3)
		}
	}
	whole := float64(r.Arms[0].Work)
	for _, arm := range r.Arms {
		r.compare(arm)
		arm.shareOf(whole)
	}
	r.timeToTarget()
}

// shareOf turns the arm's work into a percentage.
func (a *Arm) shareOf(whole float64) {
	scale := 100 / whole
	if a.Work *= figure(scale); !(whole > 0) {
		a.Work, scale = none, 0
	}
	for k := range a.Curve {
		a.Curve[k].Work *= scale
	}
}

// compare fills in an arm's differences.
func (r *Results) compare(arm *Arm) {
	from := func(other *Arm) *Difference {
		if other == nil || other == arm {
			return nil
		}
		return difference(arm, other, r.Setting.PairPixels)
	}
	arm.Difference, arm.AgainstTuned, arm.AgainstEqualCost = from(r.Arms[0]), from(arm.Tuned), from(arm.EqualCost)
	for _, control := range r.Arms {
		if arm.Control || !control.Control || strings.HasPrefix(control.Schedule, "unpruned") {
			continue
		}
		if d, best := from(control), arm.AgainstBestControl; d != nil && (best == nil || d.Mean > best.Mean) {
			arm.AgainstBestControl = d
		}
	}
}

// Seeds counts the arm's finished runs.
func (a *Arm) Seeds() int { return len(a.finished()) }

func (a *Arm) finished() []Run {
	return slices.DeleteFunc(slices.Clone(a.Runs), func(run Run) bool { return run.Error != "" })
}

func (a *Arm) summarise() {
	runs := a.finished()
	a.Bad3, a.Deviation, a.Steps, a.Seconds, a.Work, a.Split = none, none, none, none, none, trainer.Seconds{}
	if len(runs) == 0 {
		return
	}
	a.Curve = meanCurve(runs)
	end := a.Curve[len(a.Curve)-1]
	a.Bad3, a.Steps, a.Seconds, a.Work = figure(end.Bad3), figure(end.Steps), figure(end.Seconds), figure(end.Work)
	a.Further = map[string]float64{}
	for name := range runs[0].final().Further {
		if !slices.ContainsFunc(runs, func(run Run) bool { return run.final().Further == nil }) {
			a.Further[name] = mean(runs, func(run Run) float64 { return run.final().Further[name] })
		}
	}
	var finals []float64
	for _, run := range runs {
		finals = append(finals, run.final().CRF)
		for _, epoch := range run.Log {
			n, s := float64(len(runs)), stage2Seconds(epoch)
			a.Split.Data += s.Data / n
			a.Split.Network += s.Network / n
			a.Split.Lifting += s.Lifting / n
			a.Split.Inference += s.Inference / n
			a.Split.Validation += s.Validation / n
		}
	}
	a.Deviation = figure(stat.StdDev(finals, nil))
}

// stage2Seconds leaves out the tuning with which a run may begin.
func stage2Seconds(epoch trainer.Epoch) trainer.Seconds {
	if epoch.Stage == 1 {
		return trainer.Seconds{Validation: epoch.Seconds.Validation}
	}
	return epoch.Seconds
}

func (r Run) curve() (points []Point) {
	var p Point
	for k, epoch := range r.Log {
		p.Level = epoch.Level
		p.Steps += float64(epoch.Steps)
		p.Seconds += stage2Seconds(epoch).Training()
		if r.Costs != nil {
			p.Work += r.Costs[k]
		}
		if epoch.Validation != nil {
			p.Bad3 = epoch.Validation.CRF
			points = append(points, p)
		}
	}
	return points
}

// meanCurve averages the runs' first validations, their second ones, and so on. A run that ended early stays at its last.
func meanCurve(runs []Run) []Point {
	var curves [][]Point
	for _, run := range runs {
		curves = append(curves, run.curve())
	}
	points := slices.Clone(slices.MaxFunc(curves, func(a, b []Point) int { return len(a) - len(b) }))
	for k := range points {
		of := func(field func(Point) float64) float64 {
			return mean(curves, func(curve []Point) float64 { return field(curve[min(k, len(curve)-1)]) })
		}
		points[k] = Point{
			Level:   points[k].Level,
			Steps:   of(func(p Point) float64 { return p.Steps }),
			Seconds: of(func(p Point) float64 { return p.Seconds }),
			Bad3:    of(func(p Point) float64 { return p.Bad3 }),
			Work:    of(func(p Point) float64 { return p.Work }),
		}
		var scores []float64
		for _, curve := range curves {
			scores = append(scores, curve[min(k, len(curve)-1)].Bad3)
		}
		points[k].LeastBad3, points[k].GreatestBad3 = slices.Min(scores), slices.Max(scores)
	}
	return points
}

func mean[Item any](items []Item, value func(Item) float64) float64 {
	var sum float64
	for _, item := range items {
		sum += value(item)
	}
	return sum / float64(len(items))
}
