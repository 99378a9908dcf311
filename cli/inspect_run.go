package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/trainer"
)

type modelReport struct {
	Kind         string           `json:"kind"`
	Path         string           `json:"path"`
	Network      nn.Architecture  `json:"network"`
	Design       nn.DesignSetting `json:"design,omitzero"` // of a network that is not a chain
	Weights      int              `json:"weights"`
	Labels       int              `json:"labels"`
	Temperature  float64          `json:"temperature,omitempty"`
	Solving      kind.Solving     `json:"solving"`
	Pairwise     stereo.Pairwise  `json:"pairwise"`
	EdgeWeights  int              `json:"edge_weights,omitempty"` // of the edge network
	Parts        map[string]int   `json:"parts,omitempty"`        // the weights of each that its kind has fitted
	PrunerLambda float64          `json:"pruner_lambda,omitempty"`
	TrainedOn    []string         `json:"trained_on"` // fingerprints
	History      []kind.Run       `json:"history"`
}

func (a *app) inspectModel(path string) error {
	m, err := stereo.Open(path)
	if err != nil {
		return err
	}
	r := modelReport{
		Kind: "model", Path: path, Weights: m.Network.WeightCount(), Parts: map[string]int{},
		Labels: m.Labels, Pairwise: m.Pairwise, Temperature: m.Temperature, Solving: m.Solving, TrainedOn: m.TrainedOn, History: m.History,
	}
	if chain, ok := m.Network.Design().(nn.Architecture); ok {
		r.Network = chain
	} else {
		r.Design.Design = m.Network.Design()
	}
	if m.Edges != nil {
		r.EdgeWeights = m.Edges.WeightCount()
	}
	for name, numbers := range m.Numbers {
		r.Parts[name] = len(numbers)
	}
	for name, network := range m.Networks {
		r.Parts[name] = network.WeightCount()
	}
	if m.Pruner != nil {
		r.PrunerLambda = m.Pruner.Lambda()
	}
	return a.printResult(r)
}

func (r modelReport) String() string {
	var facts factSheet
	facts.add("model", "%s", r.Path)
	facts.add("weights", "%d", r.Weights)
	if design, _ := r.Design.MarshalText(); len(design) > 0 { // it was read from a file, so it can be written
		facts.add("design", "%s", design)
	}
	for i, l := range r.Network.Layers {
		facts.add(fmt.Sprint("layer ", i+1), "%dx%[1]d, %d channels, dilation %d, activation %v", l.Kernel, l.Channels, l.Dilation, l.Activation)
	}
	facts.add("labels", "%d", r.Labels)
	ownCRFs := r.Solving.Solver == ""
	if p := r.Pairwise; ownCRFs {
		facts.add("pairwise", "the network's, times %g", p.Weight)
	} else {
		facts.add("pairwise", "weight %g, contrast %g, truncation %.3g, discount %.3g", p.Weight, p.Contrast, p.Truncation, p.Discount)
	}
	if p := r.Pairwise; p.Diagonal > 0 || p.LongRange > 0 {
		facts.add("further edges", "diagonal %g, long range %g with a reach of %d", p.Diagonal, p.LongRange, p.Reach)
	}
	if r.Temperature > 0 {
		facts.add("temperature", "%g", r.Temperature)
	}
	if s := r.Solving; ownCRFs {
		facts.add("solved by", "the network, at level %s", s.Level)
	} else {
		facts.add("solved by", "%d iterations of %s, at level %s", s.Iterations, s.Solver, s.Level)
	}
	if r.EdgeWeights > 0 {
		facts.add("edge network", "%d weights", r.EdgeWeights)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Parts)) {
		facts.add(name, "%d weights", r.Parts[name])
	}
	if r.PrunerLambda > 0 {
		facts.add("pruner", "fitted with lambda %g", r.PrunerLambda)
	} else if !ownCRFs {
		facts.add("pruner", "none")
	}
	facts.addHistory(r.History)
	return facts.String()
}

type runReport struct {
	Kind    string          `json:"kind"`
	Path    string          `json:"path"`
	State   run.State       `json:"state"`
	Epochs  int             `json:"epochs"`
	Last    json.RawMessage `json:"last_epoch"`
	Seconds float64         `json:"seconds"` // of training, without validation

	ValidationSeconds float64 `json:"validation_seconds"`
	Model             string  `json:"model"` // the file that the run's name stands for

	Data           []string `json:"data"`
	Init           string   `json:"init"`
	Preset         string   `json:"preset"`
	Labels         int      `json:"labels"`
	PretrainEpochs int      `json:"pretrain_epochs"`
	Schedule       string   `json:"schedule"`
	Extensions     []int    `json:"extensions,omitempty"`
	Solver         string   `json:"solver"` // empty if no phase calls one
	Seed           uint64   `json:"seed"`

	last, best trainer.Epoch
}

func (a *app) inspectRun(folder run.Folder) error {
	status, err := folder.Status()
	if err != nil {
		return err
	}
	s := status.Settings
	r := runReport{
		Kind: "run", Path: string(folder), State: status.State, Last: status.LastLine, Data: append([]string{}, s.Data...), Init: s.Init,
		Preset: s.Preset, Labels: s.Labels, PretrainEpochs: s.PretrainEpochs, Schedule: s.Schedule.String(), Seed: s.Seed,
		Extensions: s.Extensions, Model: stereo.FileOf(string(folder) + "/"),
	}
	if !s.SolvesItself(schedules.CrossEntropy) || slices.ContainsFunc(s.Schedule, func(p schedules.Phase) bool { return !s.SolvesItself(p.Level) }) {
		r.Solver = s.Solver
	}
	for _, epoch := range status.Log {
		r.last, r.Seconds = epoch, r.Seconds+epoch.Seconds.Training()
		r.Epochs += min(epoch.Steps, 1)
		r.ValidationSeconds += epoch.Seconds.Validation
		if score := epoch.Validation; score != nil && (r.best.Validation == nil || score.CRF < r.best.Validation.CRF) {
			r.best = epoch
		}
	}
	return a.printResult(r)
}

func (r runReport) String() string {
	var facts factSheet
	facts.add("run", "%s", r.Path)
	if r.State == run.Stopped {
		facts.add("state", "stopped; go on with liftcrf train --resume --out %s", r.Path)
	} else {
		facts.add("state", "%s", r.State)
	}
	facts.add("epochs", "%d, in %.0f s, and %.0f s of validation", r.Epochs, r.Seconds, r.ValidationSeconds)
	if r.Last != nil {
		facts.add("last epoch", "%s", strings.Join(strings.Fields(describeEpoch(r.last)), " "))
	}
	if r.best.Validation != nil {
		facts.add("best epoch", "%s", strings.Join(strings.Fields(describeEpoch(r.best)), " "))
	}
	if exists(r.Model) {
		facts.add("model", "%s", r.Model)
	}
	facts.add("data", "%s", cmp.Or(strings.Join(r.Data, ", "), "built-in scenes"))
	facts.add("start", "%s, seed %d", cmp.Or(r.Init, "random weights"), r.Seed)
	facts.add("preset", "%s, with %d labels", r.Preset, r.Labels)
	facts.add("stage 1", "%d epochs", r.PretrainEpochs)
	facts.add("stage 2", "%s, with %s", r.Schedule, cmp.Or(r.Solver, "the network's own CRFs"))
	if r.Extensions != nil {
		facts.add("extended by", "%s epochs", strings.Trim(strings.ReplaceAll(fmt.Sprint(r.Extensions), " ", " + "), "[]"))
	}
	facts.add("other settings", "in %s", filepath.Join(r.Path, "config.toml"))
	return facts.String()
}
