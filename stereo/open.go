package stereo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"

	"github.com/liftcrf/liftcrf/internal/fileio"
)

// The names of the models that packages embed. [FileOf] says when a file of the same name comes first.
const (
	BuiltIn   = "built-in"  // in package pretrained; the default
	Synthetic = "synthetic" // in package synthetic; it has seen no real data
)

// named holds the models that need no file.
var named = map[string]func() (*Model, error){
	BuiltIn: missing(BuiltIn, "pretrained"), Synthetic: missing(Synthetic, "synthetic"),
	"built-in-1": func() (*Model, error) { // stored runs name it
		return nil, errors.New("the model built-in-1 is gone: use built-in, or the file stereo/pretrained/built-in-1.safetensors of release 3b1cb70")
	},
}

func missing(name, holder string) func() (*Model, error) {
	return func() (*Model, error) {
		return nil, fmt.Errorf(`this program does not hold the model %s: import _ "github.com/liftcrf/liftcrf/stereo/%s"`, name, holder)
	}
}

// Register lets [Open] find a model by name. Call it from an init function, as package pretrained does.
func Register(name string, open func() (*Model, error)) { named[name] = open }

// Open returns a registered model, the model in a file, or that which a run's folder stands for: its best validated one, or else its last.
func Open(name string) (*Model, error) {
	path := FileOf(name)
	if open := named[name]; open != nil && path == "" {
		return open()
	}
	if _, err := os.Lstat(path); err != nil && path != name {
		if _, err := os.Lstat(filepath.Join(name, "config.toml")); err == nil {
			return nil, fmt.Errorf("the run in %s has not finished, and has no model yet: go on with liftcrf train --resume --out %[1]s", name)
		}
		return nil, fmt.Errorf("%s holds no %s: give a model's file, or the folder of a run", name, filepath.Base(path))
	}
	return ReadFile(path)
}

// runModel returns the file that a run's folder stands for. Up to version 2 of config.toml, that is always the last model.
func runModel(folder string) string {
	var config struct{ Version int }
	text, _ := fileio.ReadText(filepath.Join(folder, "config.toml")) // a folder may hold a model alone
	if toml.Unmarshal([]byte(text), &config) == nil && config.Version > 2 {
		for _, name := range []string{"best.safetensors", "model.safetensors", "checkpoint.safetensors"} {
			if _, err := os.Lstat(filepath.Join(folder, name)); err == nil {
				return filepath.Join(folder, name)
			}
		}
	}
	return filepath.Join(folder, "model.safetensors")
}

// FileOf returns the file that [Open] reads for a name, or "" for a registered model.
// A model's file or a run that is called "synthetic" comes before the registered model of that name.
func FileOf(name string) string {
	path := name
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		path = runModel(name)
	}
	if named[name] == nil {
		return path
	}
	if _, err := os.Stat(path); err == nil && name == Synthetic { // a likely name for a user's own run
		return path
	}
	return ""
}
