// Study does in Go what the commands train and compare do. On the built-in scenes, it trains a small network,
// interrupts and resumes that run, fine-tunes the result, and compares two schedules.
//
//	go run ./examples/study [DIR]
//
// Without DIR, it works in a temporary folder and removes that.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/liftcrf/liftcrf/experiment"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

func main() {
	if err := study(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func study(ctx context.Context, args []string) error {
	dir, err := os.MkdirTemp("", "study")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if len(args) > 0 {
		dir = args[0]
	}
	first, err := trainWithABreak(ctx, run.Folder(filepath.Join(dir, "first")))
	if err != nil {
		return err
	}

	// The network and the pairwise term now come from the model. Add run.FromData to fine-tune on pairs of your own.
	settings, err := run.NewSettings(run.FromModel(first.Model), short)
	if err != nil {
		return err
	}
	settings.PretrainEpochs, settings.Schedule = 0, schedules.Schedule{{Level: "ground", Epochs: 1}}
	tuned, err := run.Train(ctx, run.Folder(filepath.Join(dir, "tuned")), settings, run.Options{})
	if err != nil {
		return err
	}
	fmt.Printf("fine-tuned through the CRF: bad3 %v before and %v after\n\n", tuned.Bad3CRF, tuned.Bad3)

	results, err := experiment.Compare(ctx, filepath.Join(dir, "comparison"), experiment.Design{
		Variants: []experiment.Variant{{Settings: settings}},
		Schedules: []experiment.Schedule{
			{Name: "unpruned", Phases: schedules.Schedule{{Level: "unpruned", Epochs: 2}}},
			{Name: "lifted, then pruned", Phases: schedules.Schedule{{Level: "top1+connected", Epochs: 1}, {Level: "ground", Epochs: 1}}},
		},
		Seeds: 2,
	}, experiment.Options{})
	if err != nil {
		return err
	}
	fmt.Print(results)
	return nil
}

// short makes each run take about a second.
func short(s *run.Settings) error {
	s.Crop, s.SamplesPerItem, s.ValidateEvery, s.Rate = stereo.Size{Width: 96, Height: 32}, 1, 0, 2e-3
	return nil
}

// trainWithABreak runs stage 1. It stops within the second epoch, as Ctrl-C would, and then resumes.
func trainWithABreak(ctx context.Context, folder run.Folder) (*run.Result, error) {
	network := nn.Architecture{Inputs: 3, Layers: []nn.Layer{
		{Kernel: 3, Channels: 16, Dilation: 1, Activation: nn.ReLU},
		{Kernel: 3, Channels: 16, Dilation: 2, Activation: nn.ReLU},
		{Kernel: 3, Channels: 16, Dilation: 1, Activation: nn.None},
	}}
	settings, err := run.NewSettings(run.FromNetwork(network), short)
	if err != nil {
		return nil, err
	}
	settings.Pairwise = stereo.Pairwise{Weight: 0.1, Truncation: 2}
	settings.PretrainEpochs, settings.PretrainRate, settings.Schedule = 4, 0.01, nil

	interruptible, interrupt := context.WithCancel(ctx)
	defer interrupt()
	_, err = run.Train(interruptible, folder, settings, run.Options{Observer: run.Observer{Progress: func(p trainer.Progress) {
		if p.Step == 30 {
			interrupt()
		}
	}}})
	if !errors.Is(err, context.Canceled) {
		return nil, fmt.Errorf("the run was not interrupted: %w", err)
	}
	status, err := folder.Status()
	if err != nil {
		return nil, err
	}
	fmt.Printf("%s after %d of %d epochs\n", status.State, len(status.Log), status.Settings.PretrainEpochs)

	result, err := run.Train(ctx, folder, status.Settings, run.Options{Resume: true})
	if err != nil {
		return nil, err
	}
	fmt.Printf("resumed: bad3 %v for the CNN alone, and %v with the CRF\n", result.Bad3CNN, result.Bad3CRF)
	return result, nil
}
