// Package scenes turns files into the CRFs that a pruner is fitted and measured on. [Fit] is the command ibyl fit.
package scenes

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/npz"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/memory"
)

// A Scene is a CRF that has not been read yet.
type Scene struct {
	Name  string
	Files []string // that Read depends on, and no output may replace
	Read  func(context.Context) (*crf.Model, error)
}

// Settings say how files become CRFs.
type Settings struct {
	// Pair makes the scene of two images. If it is nil, only .npz files are taken.
	Pair func(left, right string) Scene

	Memory memory.Bytes // the most that a .npz file's scene may take; 0 means [memory.Default]
}

// List takes each .npz file as a scene, and the other files two by two, as a left and a right image.
func List(paths []string, s Settings) (scenes []Scene, err error) {
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return nil, err
		}
	}
	for len(paths) > 0 {
		switch {
		case isNPZ(paths[0]):
			scenes = append(scenes, ofArrays(paths[0], s.Memory))
			paths = paths[1:]
		case s.Pair == nil:
			return nil, usage.Errorf("%s is not a .npz file", paths[0])
		case len(paths) == 1 || isNPZ(paths[1]):
			return nil, usage.Errorf("%s is not a .npz file, so it is a left image, and a right image must follow it", paths[0])
		default:
			scenes = append(scenes, s.Pair(paths[0], paths[1]))
			paths = paths[2:]
		}
	}
	return scenes, nil
}

func isNPZ(path string) bool { return strings.EqualFold(filepath.Ext(path), ".npz") }

func ofArrays(path string, limit memory.Bytes) Scene {
	return Scene{path, []string{path}, func(context.Context) (*crf.Model, error) {
		p, err := npz.ReadFile(path, npz.Limit{Memory: limit})
		if err != nil {
			return nil, err
		}
		return p.Model, nil
	}}
}
