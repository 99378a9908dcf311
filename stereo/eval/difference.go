package eval

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/liftcrf/liftcrf/disparity"
)

// A difference is a method's figure minus that of the first method, with a 95% interval.
type difference struct {
	Figure  string           `json:"figure"`
	Set     string           `json:"set,omitempty"` // if it is over the pairs of one among several
	Mean    disparity.Figure `json:"mean"`
	Low     disparity.Figure `json:"low"` // n/a for one pair
	High    disparity.Figure `json:"high"`
	Verdict string           `json:"verdict"`
	Better  int              `json:"better_pairs"`
	Worse   int              `json:"worse_pairs"`

	ours, theirs disparity.Figure
	pairs        int
}

// differences compares two results in each of the main figures, with bad3 first, and then in the bad3 of each of several data sets.
func differences(r, first Result) []difference {
	bad3 := func(r Row) disparity.Figure { return r.Bad3 }
	all := []difference{
		newDifference("bad3", r, first, bad3),
		newDifference("bad1", r, first, func(r Row) disparity.Figure { return r.Bad1 }),
		newDifference("D1", r, first, func(r Row) disparity.Figure { return r.D1 }),
		newDifference("mean error", r, first, func(r Row) disparity.Figure { return r.EPE }),
	}
	if sets := r.method.sets.names; len(sets) > 1 {
		for k, set := range sets {
			d := newDifference("bad3", r.within(k), first.within(k), bad3)
			d.Set = set
			all = append(all, d)
		}
	}
	return all
}

// within returns the scores on the k-th data set.
func (r Result) within(k int) Result {
	set := r.method.sets.rows()[k]
	part := &method{}
	for i, pair := range r.method.perPair {
		if r.method.setOf[i] == set.Name {
			part.perPair = append(part.perPair, pair)
		}
	}
	return Result{Row: set, method: part}
}

// newDifference takes the pairs as the sample. A pooled figure is a ratio of two sums over them,
// so its variance is that of the pairs' weighted deviations from it. The interval is Student's.
func newDifference(name string, r, first Result, of func(Row) disparity.Figure) difference {
	deviation := func(r Result, k int) float64 {
		if pair := r.method.perPair[k]; pair.Pixels > 0 {
			return float64(of(pair)-of(r.Row)) * float64(pair.Pixels) / float64(r.Pixels)
		}
		return 0
	}
	none := disparity.Figure(math.NaN())
	d := difference{Figure: name, Mean: of(r.Row) - of(first.Row), Low: none, High: none, Verdict: "no clear difference"}
	d.ours, d.theirs = of(r.Row), of(first.Row)
	var spread float64
	for k, ours := range r.method.perPair {
		theirs := first.method.perPair[k]
		if ours.Pixels+theirs.Pixels == 0 {
			continue
		}
		d.pairs++
		spread += math.Pow(deviation(r, k)-deviation(first, k), 2)
		if of(ours) < of(theirs) {
			d.Better++
		} else if of(ours) > of(theirs) {
			d.Worse++
		}
	}
	pairs := float64(d.pairs)
	if pairs < 2 {
		d.Verdict = "too few pairs to tell"
		return d
	}
	half := disparity.Figure(math.Sqrt(spread*pairs/(pairs-1)) * distuv.StudentsT{Sigma: 1, Nu: pairs - 1}.Quantile(0.975))
	d.Low, d.High = d.Mean-half, d.Mean+half
	if d.High < 0 {
		d.Verdict = "better"
	} else if d.Low > 0 {
		d.Verdict = "worse"
	}
	return d
}

// Title names the figure, with its data set.
func (d difference) Title() string {
	if d.Set == "" {
		return d.Figure
	}
	return d.Figure + " on " + d.Set
}

func (d difference) clear() bool { return d.High < 0 || d.Low > 0 }

func (d difference) String() string {
	if !d.Low.Valid() {
		return signed(d.Mean)
	}
	return fmt.Sprintf("%s (%s to %s)", signed(d.Mean), signed(d.Low), signed(d.High))
}

func signed(f disparity.Figure) string {
	switch {
	case f >= 0.005:
		return "+" + f.String()
	case f > -0.005:
		return "0.00"
	}
	return f.String()
}
