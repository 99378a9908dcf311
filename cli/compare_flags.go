package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// splitSchedule reads NAME=SPEC, or a SPEC that is its own name. An = after a colon belongs to a phase, as in top1:2:rate=1e-4.
func splitSchedule(text string) (name, spec string) {
	name, spec, named := strings.Cut(text, "=")
	if _, err := os.Stat(text); err == nil || !named || strings.Contains(name, ":") {
		return text, text
	}
	return strings.TrimSpace(name), strings.TrimSpace(spec)
}

// keyOf returns the key of KEY=VALUE.
func keyOf(assignment string) string {
	key, _, _ := strings.Cut(assignment, "=")
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "-", "_")
}

// combine returns each combination of the values of the flags --vary, as a list of KEY=VALUE.
func combine(varied, sets []string) ([][]string, error) {
	combinations := [][]string{nil}
	var keys []string
	for _, vary := range varied {
		typed, values, ok := strings.Cut(vary, "=")
		key := keyOf(vary)
		if !ok || key == "schedule" || key == "seed" {
			return nil, fmt.Errorf("write --vary %s as KEY=A,B; schedules and seeds have flags of their own", vary)
		}
		if slices.ContainsFunc(keys, func(earlier string) bool { return earlier == key || strings.HasPrefix(earlier, key+".") }) {
			return nil, fmt.Errorf("--vary %s replaces the values of an earlier --vary: give all values of %s in one", vary, key)
		}
		if slices.ContainsFunc(sets, func(set string) bool { return keyOf(set) == key }) {
			return nil, fmt.Errorf("--vary %s replaces the value of --set: leave out one of them", vary)
		}
		keys = append(keys, key)
		var longer [][]string
		for _, combination := range combinations {
			for _, value := range splitValues(values) {
				longer = append(longer, append(slices.Clone(combination), typed+"="+value))
			}
		}
		combinations = longer
	}
	return combinations, nil
}

// splitValues cuts at the commas that lie outside brackets and braces, so a value may be a list or a design.
func splitValues(text string) (values []string) {
	depth, start := 0, 0
	for i, r := range text {
		switch {
		case r == '[' || r == '{':
			depth++
		case r == ']' || r == '}':
			depth--
		case r == ',' && depth == 0:
			values = append(values, text[start:i])
			start = i + 1
		}
	}
	return append(values, text[start:])
}
