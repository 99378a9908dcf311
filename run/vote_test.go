package run_test

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/stereo"
)

// startVote is start, with a copy of a model that has an edge network.
func startVote(t *testing.T) (run.VoteSettings, *stereo.Model) {
	t.Helper()
	model, err := stereo.ReadFile("../stereo/testdata/model-v2.safetensors")
	must(t, err)
	s := run.DefaultVoteSettings()
	s.Data, s.Model, s.Crops = start(t).Data, "model", 4
	writeModel(t, s.Model, model)
	return s, model
}

func fitVote(t *testing.T, out string, s run.VoteSettings) error {
	_, err := run.FitVote(t.Context(), out, s, run.Observer{})
	return err
}

func TestAnUnfinishedVoteNoticesAnyOtherModelOrTruth(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	s, model := startVote(t)
	ctx, observer := afterAStep(t)
	if _, err := run.FitVote(ctx, "out", s, observer); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want an interruption", err)
	}
	change := func(n *nn.Network, edit func([]float32)) {
		weights := n.Weights()
		edit(weights)
		must(t, n.SetWeights(weights))
	}
	for name, toggle := range map[string]func(){
		"an edge weight":      func() { change(model.Edges, func(w []float32) { w[0] *= -1 }) },
		"two swapped weights": func() { change(model.Network, func(w []float32) { w[0], w[1] = w[1], w[0] }) },
		"the labels":          func() { model.Labels ^= 1 },
		"the truth":           func() { swapTruth(t, "000001") },
	} {
		toggle()
		writeModel(t, s.Model, model)
		if err := fitVote(t, "out", s); err == nil {
			t.Fatal("it resumed, though there is a change in", name)
		} else {
			wantError(t, err, "began with another")
		}
		toggle()
	}
	writeModel(t, s.Model, model)
	must(t, fitVote(t, "out", s))
	if _, err := os.Stat("out.unfinished"); err == nil {
		t.Error("its folder is left")
	}
}

func TestFittingAVoteRemovesOnlyItsOwnFiles(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	s, _ := startVote(t)
	must(t, os.Rename("scenes", "out.unfinished"))
	must(t, os.Rename("model", "out.unfinished/model"))
	s.Data, s.Model = []string{"out.unfinished"}, "out.unfinished/model"
	must(t, fitVote(t, "out", s))
	content(t, s.Model)
	content(t, "out.unfinished/training/image_2/000000_10.png")

	must(t, os.Symlink(s.Model, "link"))
	wantError(t, fitVote(t, "link", s), "exists")
	must(t, os.Mkdir("other.unfinished", 0o700))
	must(t, os.Rename(s.Model, "other.unfinished/checkpoint.safetensors"))
	s.Model = "other.unfinished/checkpoint.safetensors"
	wantError(t, fitVote(t, "other", s), "not a run's checkpoint")
	content(t, s.Model)
}
