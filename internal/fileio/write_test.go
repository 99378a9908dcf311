package fileio

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func wantFiles(t *testing.T, folder string, want map[string]string) {
	t.Helper()
	if entries, _ := os.ReadDir(folder); len(entries) != len(want) {
		t.Errorf("the folder holds %v", entries)
	}
	for name, content := range want {
		if got, err := os.ReadFile(filepath.Join(folder, name)); string(got) != content {
			t.Errorf("%s holds %.20q (%v), want %.20q", name, got, err, content)
		}
	}
}

func TestTwoWritersLeaveOneWholeFile(t *testing.T) {
	folder, half := t.TempDir(), strings.Repeat("a", 1<<17)
	path := filepath.Join(folder, "out")
	err := Write(path, func(w io.Writer) error {
		_, before := io.WriteString(w, half)
		other := WriteBytes(path, []byte("b"))
		_, after := io.WriteString(w, half)
		return errors.Join(before, other, after)
	})
	if err != nil {
		t.Fatal(err)
	}
	wantFiles(t, folder, map[string]string{"out": half + half})
}

func TestAFailureKeepsWhatWasThere(t *testing.T) {
	folder, failure := t.TempDir(), errors.New("no more")
	files := map[string]string{"out": "old", "out.partial": "the user's own", strings.Repeat("n", 255): "the longest name"}
	for name, content := range files {
		if err := WriteBytes(filepath.Join(folder, name), []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	if err := Write(filepath.Join(folder, "out"), func(io.Writer) error { return failure }); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	wantFiles(t, folder, files)
}

func TestAFileThatCannotBeReplacedLosesNoWork(t *testing.T) {
	folder := t.TempDir()
	taken := filepath.Join(folder, "taken")
	if err := os.Mkdir(taken, 0o700); err != nil {
		t.Fatal(err)
	}
	err := WriteBytes(taken, []byte("hours of work"))
	if err == nil {
		t.Fatal("a folder was replaced")
	}
	_, kept, _ := strings.Cut(err.Error(), "the new content is in ")
	if content, _ := os.ReadFile(kept); string(content) != "hours of work" {
		t.Errorf("got %v", err)
	}
	if err := errors.Join(os.Remove(taken), WriteBytes(filepath.Join(folder, "mine.partial"), []byte("x")), os.Remove(kept), removeLeftovers(folder)); err != nil {
		t.Fatal(err)
	}
	wantFiles(t, folder, map[string]string{"mine.partial": "x"})
}

func TestAnOutputKeepsItsLinkAndMode(t *testing.T) {
	t.Chdir(t.TempDir())
	if errors.Join(os.Mkdir("store", 0o777), os.Symlink("file", "store/near"), os.Symlink("store/near", "link"), os.Symlink("loop", "loop")) != nil {
		t.Skip("no symbolic links here")
	}
	for _, mode := range []os.FileMode{0o600, 0o666, 0o440} { // at first, the links lead to nothing
		if err := errors.Join(WriteBytes("link", nil), os.Chmod("store/file", mode), WriteBytes("link", []byte("new"))); err != nil {
			t.Fatal(err)
		}
		wantFiles(t, "store", map[string]string{"file": "new", "near": "new"})
		if info, err := os.Stat("store/file"); err != nil || info.Mode() != mode {
			t.Errorf("the mode %v became %v (%v)", mode, info, err)
		}
	}
	if err := WriteBytes("loop", nil); err == nil {
		t.Error("a loop of links was replaced")
	}
}
