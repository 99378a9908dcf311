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

// A record is one line of log.jsonl. It holds the epoch's validation as rates in percent, in place of Epoch.Validation.
type record struct {
	Version int `json:"version"`
	trainer.Epoch
	Bad3      *float64  `json:"bad3,omitempty"`
	Bad3CNN   *float64  `json:"bad3_cnn,omitempty"`
	Bad3Pairs []float64 `json:"bad3_pairs,omitempty"`
	Kernels   string    `json:"kernels"`

	Further map[string]float64 `json:"further,omitempty"`
}

// epoch returns the epoch as the trainer logged it, with its validation.
func (r record) epoch() trainer.Epoch {
	if r.Bad3 != nil && r.Bad3CNN != nil {
		r.Validation = &trainer.Score{CRF: *r.Bad3, Network: *r.Bad3CNN, Items: r.Bad3Pairs, Further: r.Further}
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
			r := record{Version: version, Epoch: epoch, Kernels: string(isa.Active)}
			if score := epoch.Validation; score != nil {
				r.Bad3, r.Bad3CNN, r.Bad3Pairs, r.Validation = &score.CRF, &score.Network, score.Items, nil
				r.Further = score.Further
			}
			if err := json.NewEncoder(w).Encode(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// readLog returns the epochs and the last line, or nothing if the run has no log yet.
func (f Folder) readLog() (log []trainer.Epoch, last json.RawMessage, err error) {
	content, err := fileio.ReadFile(f.path(logFile), largestLog)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	for line := range bytes.Lines(bytes.TrimSpace(content)) {
		var r record
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, nil, fmt.Errorf("%s is damaged at line %d (%w): resume the run to write it again", f.path(logFile), len(log)+1, err)
		}
		log, last = append(log, r.epoch()), line
	}
	return log, last, nil
}
