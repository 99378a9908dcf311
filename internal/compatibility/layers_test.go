package compatibility

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestImportsFollowTheArchitecturePage(t *testing.T) {
	const module = "github.com/liftcrf/liftcrf/"
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "## Layers")
	table, _, _ = strings.Cut(table, "\n## ")
	places := map[string]int{}
	for _, cell := range regexp.MustCompile("(?m)^\\| (`.*?) \\|").FindAllStringSubmatch(table, -1) {
		for name := range strings.SplitSeq(cell[1], ", ") {
			places[strings.Trim(name, "`")] = len(places) + 1
		}
	}
	placeOf := func(path string) int {
		for name := path; ; name = name[:strings.LastIndex(name, "/")] {
			if places[name] > 0 {
				return places[name]
			} else if !strings.Contains(name, "/") {
				t.Fatalf("the table of layers lacks %s", path)
			}
		}
	}

	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		for _, path := range paths[1:] {
			if imported, ours := strings.CutPrefix(path, module); ours {
				if checked++; placeOf(imported) > placeOf(strings.TrimPrefix(paths[0], module)) {
					t.Errorf("%s imports %s, which stands after it", paths[0], imported)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no import was checked")
	}
}
