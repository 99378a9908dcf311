package fileio

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEncodings(t *testing.T) {
	for _, content := range []string{"é\n", "\ufeffé\n", "\xff\xfe\xe9\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		if got, err := ReadAllText(strings.NewReader(content)); got != "é\n" || err != nil {
			t.Errorf("%q gives %q, %v", content, got, err)
		}
	}
}

func TestALargeFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "video")
	if err := os.WriteFile(path, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, largestText+1); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadText(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("got %v", err)
	}
}
