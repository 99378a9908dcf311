package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/isa"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/trainer"
)

// provenance is the checkpoint's record of all that a run depends on, beside the trainer's state. So a run goes on with no
// other file but its pairs. An earlier release stored no Config, Start, Best, Losses or Adapted, and the first no Truth.
type provenance struct {
	Config string `json:"config,omitempty"` // the text of config.toml
	Data   string `json:"data"`             // Data.PairsFingerprint
	Truth  string `json:"truth,omitempty"`  // Data.TruthFingerprint
	Start  string `json:"start,omitempty"`  // the StartFingerprint of the model that the run started from

	Best    *snapshot   `json:"best,omitempty"`   // of the epoch with the best validation
	Rivals  []*snapshot `json:"rivals,omitempty"` // the best and the last before each extension
	Losses  string      `json:"losses,omitempty"` // the lossesFingerprint of the log
	Adapted *Adapted    `json:"adapted,omitempty"`

	OwnObjectives [2]bool `json:"own_objectives,omitzero"` // whether each stage's is the user's

	// These are of the model that the run started from.
	kind.Parts
	History []kind.Run `json:"history,omitempty"`

	// FullScores says that validation applies the model as eval does; see [bare].
	FullScores bool `json:"full_scores,omitempty"`

	Kernels    isa.Set  `json:"kernels"`
	TrainedOn  []string `json:"trained_on"`
	Ranks      int      `json:"ranks,omitempty"`      // 0 stands for 1
	Processors []string `json:"processors,omitempty"` // all that the run was timed on
}

// unknownTruth is the warning for a checkpoint without provenance.Truth.
const unknownTruth = "the stored work is from a release that noted only the range of the truth, so it is reused on trust that the truth has not changed"

// provenanceKey is that of a checkpoint's metadata.
const provenanceKey = "run"

// snapshots returns them by the names that their tensors begin with.
func (p provenance) snapshots() map[string]*snapshot {
	all := map[string]*snapshot{"best": p.Best}
	for i, rival := range p.Rivals {
		all[fmt.Sprint("rival", i)] = rival
	}
	maps.DeleteFunc(all, func(_ string, s *snapshot) bool { return s == nil })
	return all
}

// writeCheckpoint writes a file that also opens as the given model, unless that is nil.
func (f Folder) writeCheckpoint(t *trainer.Trainer, p provenance, m *stereo.Model) error {
	file, err := t.Checkpoint()
	if err != nil {
		return err
	}
	p.Losses = lossesFingerprint(t.Log())
	for name, s := range p.snapshots() {
		file.Extra[name+".weights"], file.Extra[name+".edges"] = s.weights, s.edges
	}
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	file.Metadata[provenanceKey] = string(text)
	file.Others = p.Networks
	if m != nil {
		model, err := m.File()
		if err != nil {
			return err
		}
		maps.Copy(file.Metadata, model.Metadata)
		file.Others = model.Others
	}
	return fileio.Write(f.path(checkpointFile), file.Encode)
}

// readCheckpoint returns a nil file if the run has no checkpoint yet.
func (f Folder) readCheckpoint() (*nn.File, provenance, error) {
	var p provenance
	stored, err := os.Open(f.path(checkpointFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, p, nil
	} else if err != nil {
		return nil, p, err
	}
	defer stored.Close()
	file, err := nn.Decode(stored)
	if err == nil && json.Unmarshal([]byte(file.Metadata[provenanceKey]), &p) != nil {
		err = errors.New("it is not a run's checkpoint")
	}
	if err == nil {
		delete(file.Others, "edges") // the trainer has its own record of that network
		p.Parts, err = stereo.DecodeParts(file.Metadata[provenanceKey], file.Others)
	}
	if err != nil {
		return nil, p, fmt.Errorf("%s: %w; if it is damaged, remove it, and an unfinished run begins again", stored.Name(), err)
	}
	for name, s := range p.snapshots() {
		s.weights, s.edges = file.Extra[name+".weights"], file.Extra[name+".edges"]
	}
	return &file, p, nil
}
