package layout

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/memtest"
)

func TestLists(t *testing.T) {
	enter(t, "d/l/a.png|d/r/a.png|d/t/a.png|d/l/b b.png|d/r/b.png")
	absolute, err := filepath.Abs("d/r/b.png")
	must(t, err)
	for _, list := range []string{
		"L/A.PNG R/a.png T/A.png\r\"l/B b.Png\" r/B.png",
		"l/a.png r/a.png t/a.png\n\"l/b b.png\" r/b.png",
		"Our pairs\nLeft image;Right image;Ground truth\nl/a.png;r/a.png;t/a.png\n;;\nl/b b.png;r/b.png;",
		"\"left\",\"right\"\nl/a.png, r/a.png, t/a.png\nl/b b.png,r/b.png,,",
		"l/a.png\u00a0r/a.png t/a.png # the first\n“l/b b.png” r/b.png\u200b",
		"l,r,t\nl/a.png,r/a.png,t/a.png\nl/b b.png,r/b.png", // the heading names folders
		",left,right,truth\n0,l/a.png,r/a.png,t/a.png\n1,l/b b.png,r/b.png,",
		"l/a.png\tr/a.png\tt/a.png\nl/b b.png\tr/b.png",
		"\ufeff# left right truth\r\n\r\n\"l\\b b.png\"\t\"" + absolute + "\"\t\r\n  ./l/a.png   r/a.png\t../d/t/a.png \r\n",
	} {
		write(t, "d/pairs.txt", list)
		if got, want := outcome("d/pairs.txt", dataset.Options{}), "list, a 1 2 3, b b 4 5"; got != want {
			t.Errorf("%q: got %s, want %s", list, got, want)
		}
	}
	write(t, "d/pairs.txt", "l/a.png r/a.png\nt/a.png r/b.png")
	if got, want := outcome("d/pairs.txt", dataset.Options{}), "list, l/a 1 2, t/a 3 5"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for list, cause := range map[string]string{
		"\n":                                 "d/pairs.txt: found no stereo pairs",
		"\x89PNG\r\n\x1a\n\x00":              "not a data set",
		"right,left\nr/a.png,l/a.png":        "in the order left, right, truth",
		"l/a.png,r/c.png":                    "line 1: d/r/c.png",
		"\nl/a.png":                          `line 2 is "l/a.png"`,
		"\"l/a.png r/a.png":                  "double quotes",
		"l/a.png r/c.png":                    "line 1: d/r/c.png",
		"l/a.png r/a.png\nl/a.png r/b.png":   "line 2 repeats l/a.png from line 1",
		"l/a.png r/a.png\n./l/a.png r/b.png": "line 2 repeats l/a.png from line 1",
	} {
		write(t, "d/pairs.txt", list)
		wantRefusal(t, "d/pairs.txt", cause)
	}
}

func FuzzList(f *testing.F) {
	f.Add([]byte("# pairs\r\na.png \"A.png\"\ta.png\na.png;a.png\n"))
	f.Fuzz(func(t *testing.T, content []byte) {
		l := list{folder: t.TempDir(), names: map[string]map[string][]string{}}
		write(t, l.onDisk("a.png"), "")
		var rows []row
		var err error
		memtest.Within(t, 1<<20+50000*len(content), func() { rows, err = l.decode(bytes.NewReader(content)) })
		if err != nil {
			return
		}
		for i := range namesOf(rows) {
			if n := len(rows[i].paths); n < 2 || n > 3 {
				t.Errorf("got the row %q", rows[i].paths)
			}
		}
	})
}
