package run

import (
	"errors"
	"os"

	"github.com/liftcrf/liftcrf/run/internal/tfevents"
	"github.com/liftcrf/liftcrf/trainer"
)

// writeEvents gives the log to TensorBoard, whose clock shows the time spent training since the run began.
// TensorBoard follows a file that it has open, so this one is overwritten in place, with the same bytes and then more.
func (f Folder) writeEvents(log []trainer.Epoch) error {
	config, err := os.Stat(f.path(configFile))
	if err != nil {
		return err
	}
	time, step := float64(config.ModTime().Unix()), 0
	events := tfevents.Header(time)
	add := func(tag string, value float64) { events = tfevents.AppendScalar(events, time, step, tag, value) }
	for _, e := range log {
		time, step = time+e.Seconds.Training(), step+e.Steps
		if e.Validation != nil {
			add("bad3/crf", e.Validation.CRF)
			add("bad3/cnn", e.Validation.Network)
		}
		if e.Clusters > 0 {
			add("loss/hinge", e.Loss)
			add("inference/clusters", e.Clusters)
			add("inference/active_ratio", e.ActiveRatio)
		} else if e.Samples > 0 {
			add("loss/cross-entropy", e.Loss)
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
