package dataset_test

import (
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
)

func setOf(names string) *dataset.Set {
	set := &dataset.Set{}
	for name := range strings.FieldsSeq(names) {
		set.Entries = append(set.Entries, &dataset.Entry{Name: name})
	}
	return set
}

func namesIn(set *dataset.Set) string {
	var names []string
	for _, entry := range set.Entries {
		names = append(names, entry.Name)
	}
	return strings.Join(names, " ")
}

func TestSplit(t *testing.T) {
	if training, validation := synthetic.New(1, 200).Split(); len(training.Entries) != 160 || len(validation.Entries) != 40 {
		t.Errorf("200 pairs split into %d and %d", len(training.Entries), len(validation.Entries))
	}
	for names, want := range map[string]string{
		"000001_10 000005_10 000007_10 000020_10": "000005_10 000020_10",
		"img9 img10 img11":                        "img10",
		"Aloe Art Baby1 Books Cloth3 Dolls":       "Aloe Dolls",
		"cam0_1 cam0_2 cam0_3":                    "cam0_1",
	} {
		if _, validation := setOf(names).Split(); namesIn(validation) != want {
			t.Errorf("%s: got %q for validation, want %q", names, namesIn(validation), want)
		}
	}
}
