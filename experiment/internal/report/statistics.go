package report

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/liftcrf/liftcrf/disparity"
)

// paired returns the two arms' finished runs of the seeds that both have, in one order.
func paired(arm, reference *Arm) (ours, theirs []Run) {
	others := reference.finished()
	for _, run := range arm.finished() {
		if k := slices.IndexFunc(others, func(other Run) bool { return other.Seed == run.Seed }); k >= 0 {
			ours, theirs = append(ours, run), append(theirs, others[k])
		}
	}
	return ours, theirs
}

// A Difference is an arm's final bad3 minus that of another, with a 95% interval.
type Difference struct {
	Against string           `json:"against"`
	Seeds   int              `json:"seeds"` // with one, there is no interval
	Mean    float64          `json:"mean"`
	Low     disparity.Figure `json:"low"`
	High    disparity.Figure `json:"high"`
	Verdict string           `json:"verdict"`
}

// The verdicts, beside "no clear difference".
const (
	better = "better"
	worse  = "worse"
	untold = "too few seeds to tell"
)

func (d *Difference) String() string {
	if d == nil {
		return ""
	}
	if !d.Low.Valid() {
		return signed(d.Mean)
	}
	return fmt.Sprintf("%s (%s to %s)", signed(d.Mean), signed(float64(d.Low)), signed(float64(d.High)))
}

// signed writes two decimals, and a sign unless they are 0.00.
func signed(v float64) string {
	if math.Abs(v) < 0.005 {
		return "0.00"
	}
	return fmt.Sprintf("%+.2f", v)
}

// difference treats both the seeds and the validation pairs as samples. It adds the variances of the mean over each,
// which counts their interaction twice and so errs on the wide side, and takes Welch's degrees of freedom.
func difference(arm, reference *Arm, pairPixels []int) *Difference {
	ours, theirs := paired(arm, reference)
	if len(ours) == 0 {
		return nil
	}
	weights := make([]float64, len(pairPixels)) // bad3 is pooled over pixels
	for p, pixels := range pairPixels {
		weights[p] = float64(pixels)
	}
	floats.Scale(1/floats.Sum(weights), weights)
	bySeed, byPair := make([]float64, len(ours)), make([]float64, len(weights))
	for s := range ours {
		for p, weight := range weights {
			d := ours[s].final().Items[p] - theirs[s].final().Items[p]
			bySeed[s] += d * weight
			byPair[p] += d / float64(len(ours))
		}
	}

	d := &Difference{Against: reference.Label(), Seeds: len(ours), Mean: stat.Mean(bySeed, nil), Low: none, High: none}
	if d.Seeds == 1 { // an interval over the pairs alone would look tighter than one over several seeds
		d.Verdict = untold
		return d
	}
	var variance, welch float64
	add := func(v, samples float64) {
		if samples > 1 {
			variance, welch = variance+v, welch+v*v/(samples-1)
		}
	}
	seeds, pairs, spread := float64(len(bySeed)), float64(len(byPair)), 0.0
	for p, weight := range weights {
		deviation := weight * (byPair[p] - d.Mean)
		spread += deviation * deviation
	}
	add(stat.Variance(bySeed, nil)/seeds, seeds)
	add(spread*pairs/(pairs-1), pairs)
	if variance > 0 {
		half := distuv.StudentsT{Sigma: math.Sqrt(variance), Nu: variance * variance / welch}.Quantile(0.975)
		d.Low, d.High = figure(d.Mean-half), figure(d.Mean+half)
	}
	switch {
	case d.High < 0:
		d.Verdict = better
	case d.Low > 0:
		d.Verdict = worse
	default:
		d.Verdict = "no clear difference"
	}
	return d
}

// ratioInterval returns a 95% interval around a ratio, from the same ratio in each of several seeds.
// It is Student's on the logarithms, and is widened by the distance between the ratio and their geometric mean.
func ratioInterval(ratio float64, bySeed []float64) (low, high figure) {
	var logs []float64
	for _, r := range bySeed {
		logs = append(logs, math.Log(r))
	}
	centre, deviation := stat.MeanStdDev(logs, nil)
	if len(logs) < 2 || !(deviation > 0) {
		return none, none
	}
	seeds := float64(len(logs))
	half := distuv.StudentsT{Sigma: deviation / math.Sqrt(seeds), Nu: seeds - 1}.Quantile(0.975)
	return figure(math.Exp(min(centre, math.Log(ratio)) - half)), figure(math.Exp(max(centre, math.Log(ratio)) + half))
}
