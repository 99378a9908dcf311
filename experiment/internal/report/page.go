package report

import (
	_ "embed"
	"errors"
	"slices"

	"github.com/liftcrf/liftcrf/internal/page"
)

//go:embed report.html
var reportText string

var pageTemplate = page.Parse(reportText)

// A view is what the report's template sees.
type view struct {
	*Results
	ByTime, ByWork, Times page.Chart
}

func (r *Results) page() (view, error) {
	byTime, timeErr := r.progressChart("seconds of "+r.Setting.Timed(), func(p Point) float64 { return p.Seconds })
	byWork, workErr := r.progressChart("work, in % of the first schedule's", func(p Point) float64 { return p.Work })
	times, timesErr := r.timeChart()
	return view{r, byTime, byWork, times}, errors.Join(timeErr, workErr, timesErr)
}

// Has reports whether any run has trained at a level.
func (v view) Has(level string) bool {
	return slices.ContainsFunc(v.Arms, func(a *Arm) bool { return a.stepSeconds(level).Valid() })
}

// Named returns the first arm of a name, or nil.
func (v view) Named(name string) *Arm {
	if k := slices.IndexFunc(v.Arms, func(a *Arm) bool { return a.Name == name }); k >= 0 {
		return v.Arms[k]
	}
	return nil
}

// Share returns an arm's time as a percentage of the baseline's: that of all its steps, or of one at a level.
func (view) Share(arm, baseline *Arm, level string) string {
	if level == "" {
		return formatted("%.0f%%", 100*arm.Seconds/baseline.Seconds)
	}
	return formatted("%.0f%%", 100*arm.stepSeconds(level)/baseline.stepSeconds("unpruned"))
}

// stepSeconds returns the mean time of a step at a level.
func (a *Arm) stepSeconds(level string) figure {
	var seconds, steps float64
	for _, run := range a.finished() {
		for _, epoch := range run.Log {
			if epoch.Stage == 2 && epoch.Level == level {
				seconds += epoch.Seconds.Training()
				steps += float64(epoch.Steps)
			}
		}
	}
	return figure(seconds / steps)
}
