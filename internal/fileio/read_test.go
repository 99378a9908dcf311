package fileio

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "list")
	if _, err := ReadFile(path, 4); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
	if err := os.WriteFile(path, []byte("four"), 0o666); err != nil {
		t.Fatal(err)
	}
	if content, err := ReadFile(path, 4); string(content) != "four" || err != nil {
		t.Errorf("a file at the limit gives %q, %v", content, err)
	}
	if _, err := ReadFile(path, 3); err == nil || !strings.Contains(err.Error(), path+": the file has 4 B, and the limit for its kind is 3 B") {
		t.Errorf("a file over the limit gives %v", err)
	}
}

func TestStreams(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if _, err := w.WriteString("four"); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	if content, err := ReadAll(r, 4); string(content) != "four" || err != nil {
		t.Errorf("a pipe gives %q, %v", content, err)
	}
	if _, err := ReadAll(rand.Reader, 1<<10); err == nil || !strings.Contains(err.Error(), "1.0 KiB") {
		t.Errorf("an endless stream gives %v", err)
	}
}
