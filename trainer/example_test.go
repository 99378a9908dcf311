package trainer_test

import (
	"context"
	"fmt"

	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// This trains package stereo's task. examples/segmentation has one of its own.
func Example() {
	config, _ := stereo.Preset("fast")
	config.Labels, config.PretrainEpochs = 32, 1
	if err := config.Schedule.UnmarshalText([]byte("top1+connected:1,ground:1")); err != nil {
		panic(err)
	}
	model, err := stereo.NewModel(config)
	if err != nil {
		panic(err)
	}
	task := &stereo.Task{
		Predictor: stereo.NewPredictor(model), Training: synthetic.New(1, 2).Entries,
		Crop: stereo.Size{Width: 64, Height: 32}, Margin: config.Margin,
	}
	run, err := trainer.New(task, config.Config)
	if err == nil {
		err = run.Run(context.Background(), nil)
	}
	if err != nil {
		panic(err)
	}
	for _, epoch := range run.Log() {
		fmt.Printf("stage %d: %d steps of %s\n", epoch.Stage, epoch.Steps, epoch.Level)
	}
	// Output:
	// stage 1: 4 steps of cross-entropy
	// stage 2: 4 steps of top1+connected
	// stage 2: 4 steps of ground
}
