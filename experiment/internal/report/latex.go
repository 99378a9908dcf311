package report

import (
	"fmt"
	"io"
	"strings"
)

var latexEscapes = strings.NewReplacer(
	`\`, `\textbackslash{}`, `~`, `\textasciitilde{}`, `^`, `\textasciicircum{}`, `<`, `$<$`, `>`, `$>$`, `|`, `$|$`,
	`±`, `$\pm$`, `λ`, `$\lambda$`,
	`{`, `\{`, `}`, `\}`, `$`, `\$`, `&`, `\&`, `#`, `\#`, `%`, `\%`, `_`, `\_`, `,`, `,\allowbreak{}`, `[`, `{[}`, `*`, `{*}`,
)

// latexDocument is a table in two parts that needs no package. It becomes a document of its own where \documentclass may still be used.
const latexDocument = `%% Compile this file, or \input it into a paper.
\ifx\documentclass\usepackage \def\endresults{} \else \def\endresults{\end{document}}\documentclass{article}\textwidth=6.5in \oddsidemargin=0in \begin{document} \fi
\begin{table*}
\centering\footnotesize\setlength{\tabcolsep}{4pt}
%s\par\medskip
%s\caption{%s}
\label{tab:schedules}
\end{table*}
\endresults
`

func (r *Results) writeLaTeX(w io.Writer) error {
	figures := r.Table()
	for _, row := range figures {
		for k, cell := range row {
			row[k] = latexEscapes.Replace(cell)
		}
	}
	differences := [][]string{{r.Setting.Measure() + " less that of", "the first row", "stopping early", "the tuned CRF", "speed-up"}}
	for k, a := range r.Arms {
		if !a.Control {
			differences = append(differences, []string{figures[k+1][0], a.Difference.latex(), a.AgainstEqualCost.latex(), a.AgainstTuned.latex(), a.TimeToTarget.latex()})
		}
	}
	caption := strings.Join(append([]string{r.Method()}, r.Caveats()...), " ")
	_, err := fmt.Fprintf(w, latexDocument, tabular(figures, len(differences)), tabular(differences, 0), latexEscapes.Replace(caption))
	return err
}

// tabular has a rule after the titles, and another before the row firstControl.
func tabular(rows [][]string, firstControl int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\\begin{tabular}{p{0.26\\linewidth}%s}\n", strings.Repeat("r", len(rows[0])-1))
	for k, row := range rows {
		if k <= 1 || k == firstControl {
			text.WriteString("\\hline\n")
		}
		fmt.Fprintf(&text, "\\raggedright %s \\\\\n", strings.Join(row, " & "))
	}
	return text.String() + "\\hline\n\\end{tabular}\n"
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

func (t *TimeToTarget) latex() string {
	if t == nil || !t.SpeedUp.Valid() {
		return "--"
	}
	return fmt.Sprintf(`$%.1f{\times}%s$`, float64(t.SpeedUp), t.interval(`\,[%.1f, %.1f]`))
}
