package fileio

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPlans(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	if err := errors.Join(os.MkdirAll("data/left", 0o700), os.WriteFile("data/left/a", nil, 0o600), os.WriteFile("data/left/b", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(os.Symlink("data/left", "link"), os.Symlink("data/left/a", "soft"), os.Link("data/left/a", "hard"), os.Symlink("../hard", "data/out")); err != nil {
		t.Skip("there are no links:", err)
	}
	paths := strings.Fields
	a := paths("data/left/a")
	for name, c := range map[string]struct {
		plan  Plan
		cause string
	}{
		"apart":                      {Plan{Reads: a, Writes: []string{"", "", "data/left/b", "data/a", "new"}}, ""},
		"a new folder":               {Plan{Reads: a, Writes: paths("x/y/a x/y/b"), Folders: paths("x/y")}, ""},
		"beside the inputs":          {Plan{Reads: a, Writes: paths("link/c"), Folders: paths("link")}, ""},
		"an absolute path":           {Plan{Reads: a, Writes: []string{filepath.Join(root, a[0])}}, "the input data/left/a"},
		"a link to the file":         {Plan{Reads: paths("soft"), Writes: a}, "the input soft"},
		"a hard link":                {Plan{Reads: a, Writes: paths("hard")}, "the input"},
		"a link to its folder":       {Plan{Reads: a, Writes: paths("link/a")}, "the input"},
		"up from a link":             {Plan{Reads: a, Writes: paths("link/../left/a")}, "the input"},
		"up from a new folder":       {Plan{Reads: a, Writes: paths("x/../link/a"), Folders: paths("x")}, "the input"},
		"one new file twice":         {Plan{Writes: paths("link/c data/left/./c")}, "the output link/c"},
		"one new folder twice":       {Plan{Folders: paths("link/x/y data/left/x/y/")}, "the output link/x/y"},
		"an input's folder":          {Plan{Reads: paths("link"), Folders: paths("data/left")}, "the input link"},
		"a folder that is not there": {Plan{Writes: paths("x/a")}, "create its folder"},
		"a folder for a file":        {Plan{Writes: paths("data")}, "not a file"},
		"a device":                   {Plan{Writes: []string{os.DevNull}}, "not a file"},
		"a file for a folder":        {Plan{Folders: a}, "not a folder"},
	} {
		if err := c.plan.Check(); (err == nil) != (c.cause == "") || err != nil && !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: got %v, want %q", name, err, c.cause)
		}
	}
}

func TestNamesThatWouldClash(t *testing.T) {
	for _, names := range [][]string{{"a/b", "a-b"}, {"Art", "art"}, {"caf\u00e9", "cafe\u0301"}} {
		if CheckNames(names) == nil || CheckNames([]string{names[0], "other"}) != nil {
			t.Errorf("%q are not told from other names", names)
		}
	}
}
