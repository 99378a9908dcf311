package run

import "github.com/liftcrf/liftcrf/internal/fileio"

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
	Log        []Record
	Processors []string // all that the run was timed on
}

// Status reads the folder, and changes nothing in it. A damaged file is an error.
func (f Folder) Status() (*Status, error) {
	settings, err := f.storedSettings()
	if err != nil {
		return nil, err
	}
	_, stored, err := f.readCheckpoint()
	if err != nil {
		return nil, err
	}
	finished, err := f.hasModel()
	if err != nil {
		return nil, err
	}
	s := &Status{State: Stopped, Settings: settings, Processors: stored.Processors}
	if finished {
		s.State = Finished
	} else if fileio.Locked(string(f)) {
		s.State = Running
	}
	if s.Log, err = f.readLog(); err != nil {
		return nil, err
	}
	return s, nil
}
