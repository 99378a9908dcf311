package fileio

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Signature stands near the start of each PNG, PLY and HTML file that liftcrf writes. PFM and NumPy files have no place for it.
const Signature = "made by liftcrf"

// CheckOwn refuses to replace a file of those formats that lacks the signature, such as a camera's image or a pair's truth.
func CheckOwn(paths ...string) error {
	for _, path := range paths {
		if slices.Contains([]string{".png", ".ply", ".html"}, strings.ToLower(filepath.Ext(path))) && isForeign(path) {
			return fmt.Errorf("%s exists, and does not say that liftcrf made it: choose another name, or remove it", path)
		}
	}
	return nil
}

// isForeign leaves it to writing to report a path that holds no file.
func isForeign(path string) bool {
	const near = 256 // bytes
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, near))
	return !bytes.Contains(start, []byte(Signature))
}
