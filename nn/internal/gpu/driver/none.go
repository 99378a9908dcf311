//go:build nogpu || !linux || !(amd64 || arm64)

package driver

import "errors"

// Open always fails in this build.
func Open(string, int, Source) (Device, error) {
	return nil, errors.New("this build has no GPU support, which needs Linux and no build tag nogpu")
}
