package report

import (
	"cmp"
	"encoding/csv"
	"io"
	"strconv"
	"strings"
)

const csvHeader = "name,variant,schedule,control,against,verdict,seeds,bad3,steps,seconds,network_seconds,lifting_seconds,inference_seconds," +
	"difference,low,high,target,seconds_to_target,speed_up,against_tuned,against_tuned_low,against_tuned_high,speed_up_low,speed_up_high,seed"

// writeCSV writes a row for each arm, whose seed is "mean", and then one for each finished run.
func (r *Results) writeCSV(w io.Writer) error {
	rows := [][]string{strings.Split(csvHeader, ",")}
	for _, arm := range r.Arms {
		rows = append(rows, append(arm.csvRow(), "mean"))
	}
	for _, alone := range r.bySeed() {
		for _, arm := range alone.Arms {
			if len(arm.Runs) > 0 {
				rows = append(rows, append(arm.csvRow(), strconv.FormatUint(arm.Runs[0].Seed, 10)))
			}
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func (a *Arm) csvRow() (row []string) {
	noDifference := &Difference{Mean: float64(none), Low: none, High: none}
	d, tuned := cmp.Or(a.Difference, noDifference), cmp.Or(a.AgainstTuned, noDifference)
	reached := cmp.Or(a.TimeToTarget, notReached(float64(none)))
	for _, text := range []string{a.Name, a.Variant, a.Schedule, strconv.FormatBool(a.Control), d.Against, d.Verdict} {
		if strings.IndexAny(text, "=+-@\t\r") == 0 { // a spreadsheet would run it as a formula
			text = "'" + text
		}
		row = append(row, text)
	}
	for _, number := range []figure{
		figure(a.Seeds()), a.Bad3, a.Steps, a.Seconds, figure(a.Split.Network), figure(a.Split.Lifting), figure(a.Split.Inference),
		figure(d.Mean), d.Low, d.High, figure(reached.Target), reached.Seconds, reached.SpeedUp,
		figure(tuned.Mean), tuned.Low, tuned.High, reached.Low, reached.High,
	} {
		row = append(row, strings.TrimSuffix(shortNumber(float64(number)), "NaN"))
	}
	return row
}
