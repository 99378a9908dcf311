// Package docs_test checks the manual: its links, its generated pages, and the results of its guides and examples.
package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var (
	fence   = regexp.MustCompile("(?ms)^```([a-z]*)\n(.*?)^```$")
	code    = regexp.MustCompile("`[^`\n]*`")
	link    = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	dropped = regexp.MustCompile(`[^\pL\pN _-]`)
)

func prose(path string) string { return fence.ReplaceAllString(string(must(os.ReadFile(path))), "") }

// anchors returns the names that GitHub gives a page's headings.
func anchors(path string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(path), -1) {
		names = append(names, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestNoLinkIsBrokenAndNoPageIsLost(t *testing.T) {
	pages := slices.Concat([]string{"../README.md"}, must(fs.Glob(os.DirFS("."), "*.md")), must(fs.Glob(os.DirFS("."), "*/*.md")))
	linked := map[string]bool{must(filepath.Abs(pages[0])): true}
	for _, page := range pages {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(prose(page), ""), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
				linked[must(filepath.Abs(target))] = true
			}
			if _, err := os.Stat(target); err != nil || match[2] != "" && !slices.Contains(anchors(target), match[2]) {
				t.Errorf("%s has the broken link %s", page, match[0])
			}
		}
	}
	for _, file := range append(pages, must(fs.Glob(os.DirFS("."), "figures/*"))...) {
		if !linked[must(filepath.Abs(file))] {
			t.Errorf("no page links to %s", file)
		}
	}
}
