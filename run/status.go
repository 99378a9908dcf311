package run

import (
	"encoding/json"
	"fmt"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/trainer"
)

// A State says how a run stands.
type State string

// The states. A file system without locks never shows Running.
const (
	Finished State = "finished"
	Running  State = "running"
	Stopped  State = "stopped"
)

// A Status is what a run's folder holds.
type Status struct {
	State      State
	Settings   Settings
	Log        []trainer.Epoch
	LastLine   json.RawMessage // of log.jsonl
	Processors []string        // all that the run was timed on
}

// Status reads the folder, and changes nothing in it. A damaged file is an error.
func (f Folder) Status() (*Status, error) {
	stored, err := f.read()
	if err != nil {
		return nil, err
	}
	s := &Status{State: Stopped, Settings: stored.settings, Processors: stored.provenance.Processors}
	if s.Log, s.LastLine, err = f.readLog(); err != nil {
		return nil, err
	}
	if !stored.finished {
		if fileio.Locked(string(f)) {
			s.State = Running
		}
		return s, nil
	}
	if losses := stored.provenance.Losses; losses != "" && losses != lossesFingerprint(s.Log) {
		return nil, fmt.Errorf("%s is not the whole log of this run: resume the run to write it again", f.path(logFile))
	}
	s.State = Finished
	return s, nil
}
