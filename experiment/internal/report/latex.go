package report

import (
	"fmt"
	"io"
	"strings"
)

var latexEscapes = strings.NewReplacer(
	`\`, `\textbackslash{}`, `~`, `\textasciitilde{}`, `^`, `\textasciicircum{}`, `<`, `$<$`, `>`, `$>$`, `|`, `$|$`,
	`{`, `\{`, `}`, `\}`, `$`, `\$`, `&`, `\&`, `#`, `\#`, `%`, `\%`, `_`, `\_`, `,`, `,\allowbreak{}`, `[`, `{[}`, `*`, `{*}`,
)

// latexDocument is a table that needs no package. It becomes a document of its own where \documentclass may still be used.
const latexDocument = `%% Compile this file, or \input it into a paper.
\ifx\documentclass\usepackage \def\endresults{} \else \def\endresults{\end{document}}\documentclass{article}\textwidth=6.5in \oddsidemargin=0in \begin{document} \fi
\begin{table*}
\centering\footnotesize\setlength{\tabcolsep}{3pt}
\begin{tabular}{p{0.25\linewidth}rrrrrr}
\hline
 & & & & speed-up & \multicolumn{2}{c}{difference in bad3 from} \\
schedule & seeds & bad3 & seconds & to target & the first & the tuned CRF \\
\hline
%s\hline
\end{tabular}
\caption{%s}
\label{tab:schedules}
\end{table*}
\endresults
`

func (r *Results) writeLaTeX(w io.Writer) error {
	var rows strings.Builder
	for k, arm := range r.Arms {
		if k > 0 && arm.Control && !r.Arms[k-1].Control {
			rows.WriteString("\\hline\n")
		}
		speedUp := "--"
		if t := arm.TimeToTarget; t != nil && t.SpeedUp.Valid() {
			speedUp = fmt.Sprintf(`$%.1f{\times}%s$`, float64(t.SpeedUp), t.interval(`\,[%.1f, %.1f]`))
		}
		fmt.Fprintf(&rows, `\raggedright %s & %d & %v & %.1f & %s & %s & %s \\`+"\n",
			latexEscapes.Replace(arm.Label()), arm.Seeds(), arm.Bad3, float64(arm.Seconds), speedUp, arm.Difference.latex(), arm.AgainstTuned.latex())
	}
	s := r.Setting
	caption := fmt.Sprintf("Validation bad3 (%%) and the time of stage 2 on %s, with %d training and %d validation pairs and the preset %s. "+
		"Stage 1 ends at %v.", s.Data, s.TrainingPairs, len(s.PairPixels), s.Preset, r.Bad3CRF)
	if r.Arms[0].Seeds() > 1 {
		caption += " Brackets hold 95% intervals: over seeds and pairs for a difference, and over seeds for a speed-up."
	}
	if s.Jobs > 1 {
		caption += fmt.Sprintf(" %d runs shared the processor.", s.Jobs)
	}
	if t := r.Arms[0].TimeToTarget; t != nil {
		caption += fmt.Sprintf(" A speed-up compares two times to a bad3 of %.2f.", t.Target)
	}
	_, err := fmt.Fprintf(w, latexDocument, &rows, latexEscapes.Replace(strings.TrimSpace(caption+" "+r.Caveat())))
	return err
}

func (d *Difference) latex() string {
	switch {
	case d == nil:
		return ""
	case !d.Low.Valid():
		return "$" + signed(d.Mean) + "$"
	}
	return fmt.Sprintf(`$%s\,[%s, %s]$`, signed(d.Mean), signed(float64(d.Low)), signed(float64(d.High)))
}
