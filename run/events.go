package run

import (
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/liftcrf/liftcrf/run/internal/tfevents"
	"github.com/liftcrf/liftcrf/trainer"
)

// writeEvents gives the log to TensorBoard, whose clock shows the time spent training since the run began.
// TensorBoard follows a file that it has open, so this one is overwritten in place, with the same bytes and then more.
func (f Folder) writeEvents(log []trainer.Epoch, s Settings) error {
	config, err := os.Stat(f.path(configFile))
	if err != nil {
		return err
	}
	time, step := float64(config.ModTime().Unix()), 0
	events := tfevents.Header(time)
	add := func(tag string, value float64) { events = tfevents.AppendScalar(events, time, step, tag, value) }
	beforeCRF := "bad3/cnn"
	if s.hasOwnCRFs() {
		beforeCRF = "bad3/before_last_crf"
	}
	for _, e := range log {
		time, step = time+e.Seconds.Training(), step+e.Steps
		if e.Validation != nil {
			add("bad3/crf", e.Validation.CRF)
			add(beforeCRF, e.Validation.Network)
			for _, name := range slices.Sorted(maps.Keys(e.Validation.Further)) {
				add("validation/"+name, e.Validation.Further[name])
			}
		}
		if e.Clusters > 0 {
			add("loss/hinge", e.Loss)
			add("inference/clusters", e.Clusters)
			add("inference/active_ratio", e.ActiveRatio)
		} else if e.Samples > 0 {
			add("loss/cross-entropy", e.Loss)
		}
		if s.SolvesItself(e.Level) { // its sweeps are ops of the network, and are not timed apart
			add("seconds/network_and_crfs", e.Seconds.Network)
			continue
		}
		add("seconds/network", e.Seconds.Network)
		add("seconds/lifting", e.Seconds.Lifting)
		add("seconds/inference", e.Seconds.Inference)
	}
	file, err := os.OpenFile(f.path(eventsFile), os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(events)
	return errors.Join(err, file.Close())
}
