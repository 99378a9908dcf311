package fileio

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Signature stands near the start of each PNG, PLY and HTML file that liftcrf writes.
const Signature = "made by liftcrf"

// NumPyHeader is the length to which liftcrf pads the header of a NumPy file, in place of the signature. NumPy itself pads it to 128 bytes.
const NumPyHeader = 192

// PFMScale is how liftcrf spells the scale in a PFM file's header, in place of the signature. Others write -1, -1.0 or -1.000000.
const PFMScale = "\n-1.000\n"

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
		return bytes.HasPrefix(bytes.ToUpper(start), []byte("PF")) && !bytes.Contains(start, []byte(PFMScale))
	case ".npy":
		return bytes.HasPrefix(start, []byte("\x93NUMPY")) && bytes.Index(start, []byte(" \n")) != NumPyHeader-2
	}
	return false
}
