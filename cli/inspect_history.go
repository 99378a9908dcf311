package cli

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize/english"

	"github.com/liftcrf/liftcrf/stereo/kind"
)

// addHistory says what each run has trained a model on, and which terms follow from that.
func (f *factSheet) addHistory(history []kind.Run) {
	if len(history) == 0 {
		history = []kind.Run{{}}
	}
	var terms []string
	for _, r := range history {
		crops, own := "not recorded", r.Terms
		switch {
		case r.Pairs > 0:
			crops = fmt.Sprintf("%d crops: %.0f%% from %s, and %.0f%% rendered", r.Crops, 100*(1-r.Rendered), english.Plural(r.Pairs, "pair", ""), 100*r.Rendered)
		case r.Crops > 0:
			crops = fmt.Sprintf("%d crops of rendered scenes", r.Crops)
		}
		f.add("trained on", "%s", crops)
		if own == "" && r.Rendered < 1 {
			own = "those of its data, which are not recorded"
		}
		if own != "" && !slices.Contains(terms, own) {
			terms = append(terms, own)
		}
	}
	if len(terms) == 0 {
		terms = []string{"no data set's apply"}
	}
	for _, text := range terms {
		f.add("terms", "%s", strings.Join(strings.FieldsFunc(text, unicode.IsControl), " "))
	}
}
