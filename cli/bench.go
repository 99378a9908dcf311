package cli

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/internal/isa"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// The run that bench times. Only the last epoch of a level counts, since the first allocates and fits the pruner.
const (
	benchPairs          = 8
	benchPretrainEpochs = 8 // gives the solvers unaries that mean something
	benchEpochs         = 2
)

type benchResult struct {
	Kernels    isa.Set       `json:"kernels"`
	Device     string        `json:"device,omitempty"`
	Threads    int           `json:"threads"`
	Peak       float64       `json:"peak_gflops"`
	Preset     string        `json:"preset"`
	Crop       stereo.Size   `json:"crop"`
	Labels     int           `json:"labels"`
	Arithmetic nn.Arithmetic `json:"arithmetic"`
	Steps      []benchStep   `json:"steps"`
}

type benchStep struct {
	Level   string          `json:"level"`
	Seconds trainer.Seconds `json:"seconds"`
}

func (a *app) benchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "bench",
		Short: "Time each part of a training step on this machine",
		Long: "It trains briefly on a few pairs, with train's settings, and times a step of stage 1 and of each level of the schedule.\n" +
			"A cascade's CRFs count as its network. It writes no files.\n" +
			"The solvers' times depend on the network, so give --init for those of a trained one.",
		Example:     "  liftcrf bench\n  liftcrf bench --data kitti2015 --init run",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{hasSettings: "yes"},
	}
	var bound run.Settings
	names := append(trainFlags(command.Flags(), &bound), "schedule")
	scheduleFlag(command.Flags(), &bound.Schedule, "time the levels of this `SPEC` (default: the preset's)")
	for _, unused := range []string{"epochs", "pretrain-epochs", "crops-per-pair"} {
		command.Flag(unused).Hidden = true
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		s, err := run.NewSettings(a.trainChanges(command.Flags(), &bound, names)...)
		if err != nil {
			return err
		}
		result, err := a.bench(command.Context(), s)
		if err != nil {
			return err
		}
		return a.printResult(result)
	}
	return command
}

func (a *app) bench(ctx context.Context, s run.Settings) (r benchResult, err error) {
	c, err := corpus.Open(s.Settings)
	if err != nil {
		return r, err
	}
	defer c.Close()
	c.Training.Entries, c.Validation.Entries = c.Training.Entries[:min(benchPairs, len(c.Training.Entries))], nil
	data, err := run.ReadData(ctx, c, s.Cache, run.Observer{Opened: a.introduceSets, Warn: a.warn})
	if err != nil {
		return r, err
	}
	if s, err = data.Complete(s); err != nil {
		return r, err
	}
	model, err := stereo.NewModel(s.Config)
	if err != nil {
		return r, err
	}
	if err := model.Network.SetDevice(s.Device); err != nil {
		return r, err
	}
	if s.Init != "" {
		start, err := stereo.Open(s.Init)
		if err != nil {
			return r, err
		}
		if err := model.Network.SetWeights(start.Network.Weights()); err != nil {
			return r, err
		}
	}
	config := shortened(s)
	task, err := data.Task(model, s)
	if err != nil {
		return r, err
	}
	t, err := trainer.New(task, config)
	if err != nil {
		return r, err
	}
	r = benchResult{isa.Active, s.Device.Product(), runtime.GOMAXPROCS(0), nn.PeakFlops() / 1e9, s.Preset, s.Crop, s.Labels, s.Arithmetic, nil}
	if err := t.Run(ctx, nil); err != nil {
		return r, err
	}
	for _, e := range t.Log() {
		if e.Stage == 1 && e.Epoch == config.PretrainEpochs || e.Stage == 2 && e.Epoch%benchEpochs == 0 {
			n := float64(e.Steps)
			r.Steps = append(r.Steps, benchStep{e.Level, trainer.Seconds{
				Data: e.Seconds.Data / n, Network: e.Seconds.Network / n, Lifting: e.Seconds.Lifting / n, Inference: e.Seconds.Inference / n,
			}})
		}
	}
	return r, nil
}

// shortened returns the settings of a run that visits each phase briefly.
func shortened(s run.Settings) trainer.Config {
	c := s.Config.Config
	c.Tune, c.Retune = false, false // they are no part of a step
	c.PretrainEpochs, c.SamplesPerItem, c.Schedule = benchPretrainEpochs, 1, slices.Clone(c.Schedule)
	if s.Init != "" {
		c.PretrainEpochs, c.PretrainRate = benchEpochs, c.Rate
	}
	for i, phase := range c.Schedule {
		c.Schedule[i] = schedules.Phase{Level: phase.Level, Solver: phase.Solver, Epochs: benchEpochs}
	}
	return c
}

func (r benchResult) String() string {
	var text strings.Builder
	crop, _ := r.Crop.MarshalText()
	fmt.Fprintf(&text, "kernels  %s\n", r.Kernels)
	if r.Device != "" {
		fmt.Fprintf(&text, "device   %s\n", r.Device)
	}
	fmt.Fprintf(&text, "threads  %d, which multiply at up to %.0f GFLOP/s in float32\n", r.Threads, r.Peak)
	fmt.Fprintf(&text, "step     preset %s, crop %s, %d labels, arithmetic %s\n\n", r.Preset, crop, r.Labels, r.Arithmetic)
	fmt.Fprintf(&text, "%-20s %9s %9s %9s %9s %9s\n", "milliseconds a step", "data", "network", "lifting", "inference", "total")
	for _, step := range r.Steps {
		s := step.Seconds
		fmt.Fprintf(&text, "%-20s %9.1f %9.1f %9.1f %9.1f %9.1f\n", step.Level, 1e3*s.Data, 1e3*s.Network, 1e3*s.Lifting, 1e3*s.Inference, 1e3*s.Training())
	}
	return text.String()
}
