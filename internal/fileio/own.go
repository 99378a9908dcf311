package fileio

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Signature stands near the start of each PNG, PLY and HTML file that liftcrf writes.
const Signature = "made by liftcrf"

// NumPyHeader is the length to which liftcrf pads the header of a NumPy file, in place of the signature. NumPy itself pads it to 128 bytes.
const NumPyHeader = 192

// otherPFM matches a header with any scale but liftcrf's bare -1.
var otherPFM = regexp.MustCompile(`^(PF|Pf\s+\d+\s+\d+\s+([^-\s]|-[^1]|-1\S))`)

// CheckOwn refuses to replace a file of those formats that another program made, such as a camera's image or a pair's truth.
func CheckOwn(paths ...string) error {
	for _, path := range paths {
		if isForeign(path) {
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
	switch strings.ToLower(filepath.Ext(path)) {
	case ".png", ".ply", ".html":
		return !bytes.Contains(start, []byte(Signature))
	case ".pfm":
		return otherPFM.Match(start)
	case ".npy":
		return bytes.HasPrefix(start, []byte("\x93NUMPY")) && bytes.Index(start, []byte(" \n")) != NumPyHeader-2
	}
	return false
}
