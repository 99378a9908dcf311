package grid

import "testing"

// With three pairs, Student's quantile is 2.92. So differences of 0 ± 1 may mean 1.69 cells, and those of 0 ± 2 may mean 3.37.
func TestHarmlessNeedsEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		wrong []float64
		want  bool
	}{
		"no pair":             {nil, false},
		"one, and better":     {[]float64{50}, false},
		"two, and the same":   {[]float64{100, 100}, false},
		"three, and the same": {[]float64{100, 100, 100}, true},
		"a small spread":      {[]float64{99, 100, 101}, true},
		"a wider spread":      {[]float64{98, 100, 102}, false},
		"2% worse":            {[]float64{102, 102, 102}, true},
		"4% worse":            {[]float64{104, 104, 104}, false},
		"one pair is ruined":  {[]float64{60, 60, 170}, false},
	} {
		if got := harmless(c.wrong, []float64{100, 100, 100}[:len(c.wrong)]); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
