package run

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/isa"
	"github.com/liftcrf/liftcrf/trainer"
)

const (
	logVersion = 2       // version 1 has the scores of [bare]
	largestLog = 1 << 28 // bytes
)

// A Record is one line of log.jsonl. It holds the epoch's validation as rates in percent, in place of Epoch.Validation.
type Record struct {
	Version int `json:"version"`
	trainer.Epoch
	Bad3      *float64  `json:"bad3,omitempty"`
	Bad3CNN   *float64  `json:"bad3_cnn,omitempty"`
	Bad3Pairs []float64 `json:"bad3_pairs,omitempty"`
	Kernels   string    `json:"kernels"`
}

// TrainerEpoch returns the epoch as the trainer logged it, with its validation.
func (r Record) TrainerEpoch() trainer.Epoch {
	if r.Bad3 != nil && r.Bad3CNN != nil {
		r.Validation = &trainer.Score{CRF: *r.Bad3, Network: *r.Bad3CNN, Items: r.Bad3Pairs}
	}
	return r.Epoch
}

func (f Folder) writeLog(log []trainer.Epoch, fullScores bool) error {
	version := logVersion
	if !fullScores {
		version = 1
	}
	return fileio.Write(f.path(logFile), func(w io.Writer) error {
		for _, epoch := range log {
			r := Record{Version: version, Epoch: epoch, Kernels: string(isa.Active)}
			if score := epoch.Validation; score != nil {
				r.Bad3, r.Bad3CNN, r.Bad3Pairs, r.Validation = &score.CRF, &score.Network, score.Items, nil
			}
			if err := json.NewEncoder(w).Encode(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// readLog returns no records if the run has none yet.
func (f Folder) readLog() ([]Record, error) {
	content, err := fileio.ReadFile(f.path(logFile), largestLog)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var log []Record
	for decoder := json.NewDecoder(bytes.NewReader(content)); decoder.More(); {
		var r Record
		if err := decoder.Decode(&r); err != nil {
			return nil, fmt.Errorf("%s is damaged at line %d (%w): resume the run to write it again", f.path(logFile), len(log)+1, err)
		}
		log = append(log, r)
	}
	return log, nil
}

// hasLosses reports whether the records are those of a log with the fingerprint.
func hasLosses(records []Record, fingerprint string) bool {
	var log []trainer.Epoch
	for _, r := range records {
		log = append(log, r.Epoch)
	}
	return lossesFingerprint(log) == fingerprint
}
