package experiment

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/liftcrf/liftcrf/internal/fileio"
)

const (
	recordFile    = "record.json"
	recordVersion = 1
)

// recordedFiles are those of a run that the report or another run depends on.
var recordedFiles = []string{"model.safetensors", "checkpoint.safetensors", "log.jsonl", "validation.png"}

// A record is what a comparison notes in a run's folder. A run without one is taken as it is, and gets one.
type record struct {
	Version int               `json:"version"`
	Run     string            `json:"run"`              // the folder's name
	Jobs    int               `json:"jobs"`             // the most runs that shared the machine while it trained
	Sums    map[string]string `json:"sha256,omitempty"` // of the recordedFiles, once it has finished
}

func (j *job) file(name string) string { return filepath.Join(string(j.folder), name) }

// readRecord refuses a run whose files have changed since it finished. They may be missing.
func (j *job) readRecord() error {
	j.record = record{Version: recordVersion, Run: j.name}
	text, err := os.ReadFile(j.file(recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var stored record
	if json.Unmarshal(text, &stored) != nil || stored.Run != j.name {
		return fmt.Errorf("%s is damaged, or another run's", j.file(recordFile))
	}
	if stored.Version > recordVersion {
		return fmt.Errorf("%s has format version %d: upgrade liftcrf", j.file(recordFile), stored.Version)
	}
	j.record = stored
	sums, err := j.sums()
	for _, name := range recordedFiles {
		if then, now := stored.Sums[name], sums[name]; then != "" && now != "" && now != then {
			return fmt.Errorf("%s has changed since the run finished", j.file(name))
		}
	}
	return err
}

// writeRecord stores the record with the given sums, which are nil while the run's files may still change.
func (j *job) writeRecord(sums map[string]string) error {
	j.record.Sums = sums
	text, _ := json.Marshal(j.record) // strings and integers can always be written
	return fileio.WriteBytes(j.file(recordFile), text)
}

func (j *job) sums() (map[string]string, error) {
	sums := map[string]string{}
	for _, name := range recordedFiles {
		if content, err := os.ReadFile(j.file(name)); err == nil {
			sums[name] = fmt.Sprintf("%x", sha256.Sum256(content))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return sums, nil
}
