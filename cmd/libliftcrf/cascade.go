//go:build capi

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math/rand/v2"

	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/cascade"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// loadCascade answers with the parameters, and with the model's file, which the other calls take as the array "model".
func loadCascade(_ context.Context, a *answer, _ arraySet, r struct{ Name string }) error {
	name := cmp.Or(r.Name, stereo.BuiltIn)
	m, err := stereo.Open(name)
	if err != nil {
		return err
	}
	if _, is := m.Network.Design().(cascade.Design); !is {
		return fmt.Errorf("%s is no cascade, and only those run in PyTorch", name)
	}
	for _, p := range m.Network.Parameters() {
		a.singles(p.Name, p.Values, p.Shape...)
	}
	var file bytes.Buffer
	err = m.Encode(&file)
	a.bytes("model", file.Bytes(), file.Len())
	return err
}

type listRequest struct {
	Width, Height, Labels int
	Level                 string
	Loss                  bool
}

func listCascade(_ context.Context, a *answer, arrays arraySet, r listRequest) error {
	m, err := stereo.Decode(bytes.NewReader(arrays["model"].Data))
	if err != nil {
		return err
	}
	if r.Labels < 0 || r.Labels > kind.MaxLabels {
		return fmt.Errorf("`labels` must be from 1 to %d", kind.MaxLabels)
	}
	var margin *kind.Margin
	if r.Loss {
		preset, _ := stereo.Preset("cascade") // it exists
		margin = &preset.Margin
	}
	text, err := cascade.Listing((*kind.Model)(m), image.Pt(r.Width, r.Height), r.Labels, r.Level, margin)
	a.text("listing", string(text))
	return err
}

func saveCascade(_ context.Context, _ *answer, arrays arraySet, r struct{ Path string }) error {
	m, err := stereo.Decode(bytes.NewReader(arrays["model"].Data))
	if err != nil {
		return err
	}
	var weights []float32
	for _, p := range m.Network.Parameters() {
		values, err := valuesOf[float32](p.Name, arrays[p.Name], p.Shape...)
		if err != nil {
			return err
		}
		weights = append(weights, values...)
	}
	if err := m.Network.SetWeights(weights); err != nil {
		return err
	}
	return fileio.Write(r.Path, m.Encode)
}

// crops are those on which a cascade would train.
type crops struct {
	*corpus.Corpus
	task *stereo.Task
}

type cropsRequest struct {
	Data     []string
	Settings string
}

func openCrops(ctx context.Context, a *answer, _ arraySet, r cropsRequest) (err error) {
	changes := []run.Change{run.FromPreset("cascade"), run.FromData(r.Data...)}
	for _, assignment := range assignments(r.Settings) {
		changes = append(changes, run.FromText(assignment))
	}
	s, err := run.NewSettings(changes...)
	if err != nil {
		return err
	}
	c := new(crops)
	if c.Corpus, err = corpus.Open(s.Settings); err != nil {
		return err
	}
	if c.task, err = taskOf(ctx, c.Corpus, s, run.Observer{Warn: func(message string) { a.warn(message) }}); err != nil {
		return errors.Join(err, c.Close())
	}
	a.number("handle", float64(keep(c)))
	return nil
}

func taskOf(ctx context.Context, pairs *corpus.Corpus, s run.Settings, o run.Observer) (*stereo.Task, error) {
	data, err := run.ReadData(ctx, pairs, s.Cache, o)
	if err == nil {
		s, err = data.Complete(s)
	}
	if err != nil {
		return nil, err
	}
	m, err := stereo.NewModel(s.Config)
	if err != nil {
		return nil, err
	}
	return data.Task(m, s)
}

// drawCrop answers with the normalised images, and the truth with its weights. It passes over pairs that have no truth.
func drawCrop(ctx context.Context, a *answer, _ arraySet, r struct{ Handle, Seed, Index uint64 }) error {
	task, random := kept[crops](r.Handle).task, rand.New(rand.NewPCG(r.Seed, r.Index))
	for ctx.Err() == nil {
		sample, err := task.Sample(random.IntN(task.Items()), random.Uint64())
		if err != nil {
			return err
		}
		if sample.Known() == 0 {
			continue
		}
		if sample.Within == nil {
			return errors.New("the crops are a cascade's, and take no other network")
		}
		in := sample.Within("ground", 1).Input
		a.singles("left", in.Left.Pix, in.Left.Height, in.Left.Width, in.Left.Channels)
		a.singles("right", in.Right.Pix, in.Left.Height, in.Left.Width, in.Left.Channels)
		a.singles("truth", in.Others["truth"].Pix, in.Left.Height, in.Left.Width, 2)
		return nil
	}
	return ctx.Err()
}
