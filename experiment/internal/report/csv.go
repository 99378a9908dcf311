package report

import (
	"cmp"
	"encoding/csv"
	"io"
	"strconv"
	"strings"
)

const csvHeader = "name,variant,schedule,control,against,verdict,seeds,bad3,steps,seconds,network_seconds,lifting_seconds,inference_seconds," +
	"difference,low,high,target,seconds_to_target,speed_up,against_tuned,against_tuned_low,against_tuned_high,speed_up_low,speed_up_high,seed," +
	"bad3_deviation,work,against_equal_cost,against_equal_cost_low,against_equal_cost_high"

// writeCSV writes a row for each arm, whose seed is "mean", and then one for each finished run.
func (r *Results) writeCSV(w io.Writer) error {
	header, further := strings.ReplaceAll(csvHeader, "bad3", r.Setting.Measure()), r.furtherNames()
	for _, name := range further {
		header += "," + strings.ReplaceAll(strings.ToLower(name), " ", "_")
	}
	rows := [][]string{strings.Split(header, ",")}
	for _, arm := range r.Arms {
		rows = append(rows, arm.csvRow("mean", further))
	}
	for _, alone := range r.bySeed() {
		for _, arm := range alone.Arms {
			if len(arm.Runs) > 0 {
				rows = append(rows, arm.csvRow(strconv.FormatUint(arm.Runs[0].Seed, 10), further))
			}
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func (a *Arm) csvRow(seed string, further []string) (row []string) {
	add := func(numbers ...figure) {
		for _, number := range numbers {
			row = append(row, strings.TrimSuffix(shortNumber(float64(number)), "NaN"))
		}
	}
	addDifference := func(d *Difference) {
		d = cmp.Or(d, &Difference{Mean: float64(none), Low: none, High: none})
		add(figure(d.Mean), d.Low, d.High)
	}
	first, reached := cmp.Or(a.Difference, &Difference{}), cmp.Or(a.TimeToTarget, notReached(float64(none)))
	for _, text := range []string{a.Name, a.Variant, a.Schedule, strconv.FormatBool(a.Control), first.Against, first.Verdict} {
		if strings.IndexAny(text, "=+-@\t\r") == 0 { // a spreadsheet would run it as a formula
			text = "'" + text
		}
		row = append(row, text)
	}
	add(figure(a.Seeds()), a.Bad3, a.Steps, a.Seconds, figure(a.Split.Network), figure(a.Split.Lifting), figure(a.Split.Inference))
	addDifference(a.Difference)
	add(figure(reached.Target), reached.Seconds, reached.SpeedUp)
	addDifference(a.AgainstTuned)
	add(reached.Low, reached.High)
	row = append(row, seed)
	add(a.Deviation, a.Work)
	addDifference(a.AgainstEqualCost)
	for _, name := range further {
		add(a.further(name))
	}
	return row
}
