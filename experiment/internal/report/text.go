package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Measure names the error that is compared.
func (s Setting) Measure() string { return s.either("bad3", "error") }

// Item names one of those that a validation scores.
func (s Setting) Item() string { return s.either("pair", "item") }

// Timed names what the seconds are those of.
func (s Setting) Timed() string { return s.either("stage 2", "training") }

func (s Setting) either(stereo, own string) string {
	if s.Own {
		return own
	}
	return stereo
}

// String returns the advice, the main table, and the differences from the controls.
func (r *Results) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n", strings.Join(r.Advice, "\n"))
	if r.Splits() {
		fmt.Fprintf(&text, "bad3 after stage 1: %v for the CNN alone, %v with the CRF\n", r.Bad3CNN, r.Bad3CRF)
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for k, row := range r.Table() {
		last := "to target (speed-up)\tdifference from the first (95% interval)"
		if k > 0 {
			arm := r.Arms[k-1]
			last = fmt.Sprintf("%v\t%v  %s", arm.TimeToTarget, arm.Difference, cmp.Or(arm.Difference, &Difference{}).Verdict)
		}
		fmt.Fprintf(table, "%s\t%s\n", strings.Join(row, "\t"), strings.TrimRight(last, " "))
	}
	_ = table.Flush() // a strings.Builder cannot fail
	for _, line := range slices.Concat(r.findings(), r.Caveats()) {
		fmt.Fprintln(&text, line)
	}
	return text.String()
}

// Table returns the titles of the columns that all formats share, and then a row for each arm.
func (r *Results) Table() [][]string {
	further := r.furtherNames()
	rows := [][]string{slices.Concat([]string{"schedule", "seeds", r.Setting.Measure()}, further, []string{"seconds", "work"})}
	for _, a := range r.Arms {
		row := []string{a.Label(), strconv.Itoa(a.Seeds()), a.Bad3.String()}
		if a.Deviation.Valid() {
			row[2] += " ± " + a.Deviation.String()
		}
		for _, name := range further {
			row = append(row, a.further(name).String())
		}
		rows = append(rows, append(row, formatted("%.1f", a.Seconds), formatted("%.0f%%", a.Work)))
	}
	return rows
}

func formatted(format string, f figure) string {
	if !f.Valid() {
		return f.String()
	}
	return fmt.Sprintf(format, float64(f))
}

func shortNumber(value float64) string { return strconv.FormatFloat(value, 'g', 6, 64) }

func (r *Results) furtherNames() (names []string) {
	for _, a := range r.Arms {
		names = slices.AppendSeq(names, maps.Keys(a.Further))
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return slices.Compact(names)
}

func (a *Arm) further(name string) figure {
	if value, found := a.Further[name]; found {
		return figure(value)
	}
	return none
}

// Method says what was run, for the page and for the table's caption.
func (r *Results) Method() string {
	s := r.Setting
	text := fmt.Sprintf("The error is a mean over %d validation items, and starts at %v.", len(s.PairPixels), r.Bad3CRF)
	if !s.Own {
		text = fmt.Sprintf("Trained on %d pairs and validated on %d (%s), with the preset %s", s.TrainingPairs, len(s.PairPixels), s.Data, s.Preset)
		if s.Init != "" {
			text += ", from the model " + s.Init
		}
		text += fmt.Sprintf(". Stage 2 starts at a bad3 of %v%%.", r.Bad3CRF)
	}
	if s.Solver != "" {
		text += " The base solver is " + s.Solver + ", unless a schedule names another."
	}
	text += fmt.Sprintf(" Seconds are those of %s, without validation. Work is counted in %s, as a share of the first row's.",
		s.Timed(), s.either("the network and the CRFs", "the CRF alone"))
	if s.Own && r.HasControls() {
		text += " Equal cost means equal seconds. The controls with no CRF are tuned on the validation items, which favours them."
	}
	if slices.ContainsFunc(r.Arms, func(a *Arm) bool { return a.Seeds() > 1 }) {
		text += fmt.Sprintf(" ± is the standard deviation over seeds. Intervals are 95%%: over seeds and %ss for a difference, and over seeds for a speed-up.", s.Item())
	}
	if t := r.Arms[0].TimeToTarget; t != nil {
		text += fmt.Sprintf(" A speed-up is the first row's time to reach %.2f, over the row's own.", t.Target)
	}
	return text
}

// HasControls reports whether any row is one.
func (r *Results) HasControls() bool {
	return slices.ContainsFunc(r.Arms, func(a *Arm) bool { return a.Control })
}

// Caveats say which figures cannot be compared.
func (r *Results) Caveats() (sentences []string) {
	if slices.ContainsFunc(r.Arms, func(a *Arm) bool { return a.Seeds() != r.Arms[0].Seeds() }) {
		sentences = append(sentences, "The rows differ in their seeds, so compare their differences, and not their errors or their times. "+
			"A difference uses the seeds that both rows have.")
	}
	if r.Setting.Jobs > 1 {
		sentences = append(sentences, fmt.Sprintf("%d runs shared the processor, so their times disturbed one another.", r.Setting.Jobs))
	}
	if len(r.Processors) > 1 {
		sentences = append(sentences, "The runs were timed on different processors, so their times cannot be compared: "+strings.Join(r.Processors, "; ")+".")
	}
	return sentences
}

// findings compares each schedule with its controls.
func (r *Results) findings() (sentences []string) {
	for _, arm := range r.Arms {
		said := map[string]bool{}
		for _, d := range []*Difference{arm.AgainstEqualCost, arm.AgainstTuned, arm.AgainstBestControl} {
			if d != nil && !arm.Control && !said[d.Against] {
				sentences = append(sentences, fmt.Sprintf("%s against %s: %v, %s", arm.Label(), d.Against, d, d.Verdict))
				said[d.Against] = true
			}
		}
	}
	return sentences
}

// tolerance is the share by which an advised schedule's error may lie above the least. With few seeds, even a large loss is not clear.
const tolerance = 0.03

// advise names the quickest schedule that is as accurate as any, and says what its controls make of it.
func (r *Results) advise() []string {
	arms := slices.DeleteFunc(slices.Clone(r.Arms), func(a *Arm) bool { return a.Control || a.Seeds() == 0 })
	if len(arms) == 0 {
		return []string{"No schedule has finished."}
	}
	best := slices.MinFunc(arms, func(a, b *Arm) int { return cmp.Compare(a.Bad3, b.Bad3) })
	chosen := best
	for _, a := range arms {
		if d := difference(a, best, r.Setting.PairPixels); d != nil && d.Verdict != worse && d.Mean <= tolerance*float64(best.Bad3) && a.Seconds < chosen.Seconds {
			chosen = a
		}
	}
	return append(r.reasons(chosen, best, len(arms)), chosen.againstControls()...)
}

func (r *Results) reasons(chosen, best *Arm, schedules int) []string {
	name, measure := "“"+chosen.Label()+"”", r.Setting.Measure()
	lead := "Use " + name + "."
	switch {
	case schedules == 1:
		return []string{fmt.Sprintf("%s is the only schedule, and its %s is %v.", name, measure, chosen.Bad3)}
	case chosen.Seeds() == 1:
		lead = name + " looks best, but one seed is too few to tell."
	}
	why := fmt.Sprintf("It has the least %s, %v, and no quicker schedule is as accurate.", measure, chosen.Bad3)
	if chosen != best {
		why = fmt.Sprintf("It takes %.0f%% of the time of the most accurate schedule, “%s”, and its %s of %v differs from that by %v.",
			float64(100*chosen.Seconds/best.Seconds), best.Label(), measure, chosen.Bad3, difference(chosen, best, r.Setting.PairPixels))
	} else if first := r.Arms[0]; chosen != first && first.Seconds > 0 {
		why += fmt.Sprintf(" It takes %.0f%% of the time of “%s”.", float64(100*chosen.Seconds/first.Seconds), first.Label())
	}
	return []string{lead, why}
}

func (a *Arm) againstControls() (sentences []string) {
	if a.AgainstEqualCost == nil && a.AgainstBestControl == nil {
		return []string{"There are no controls, so a gain may be owed to tuning or to longer training."}
	}
	say := func(d *Difference, control string) {
		if d == nil {
			return
		}
		forms := map[string]string{better: "It beats %s: %v.", worse: "But %s does better: %v.", untold: "Its difference from %s is %v."}
		sentences = append(sentences, fmt.Sprintf(cmp.Or(forms[d.Verdict], "It is not shown to beat %s: %v."), control, d))
	}
	say(a.AgainstEqualCost, "stopping early at the same cost")
	say(a.AgainstBestControl, "the best control that trains with no CRF")
	return sentences
}
