package compatibility

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/vote"
)

// Sums in another order, as on other kernels, change a gradient by rounding. That may switch a ReLU, and in stage 2 give
// a pixel another label. Later steps enlarge such a difference, so the runs are short and their rates low.
// A learning rate that is 3% off fails both tolerances.
const (
	stage1Tolerance = 1e-2
	stage2Tolerance = 2e-2
)

// twoScenes keeps a run short: it trains on two of the built-in scenes, and validates on none.
var twoScenes = []string{"--train-list", "testdata/training.txt", "--val", "none"}

func TestTrainingGivesTheReleasesWeights(t *testing.T) {
	const refine = " --schedule top1+connected:1,top2+connected:1,ground:1"
	for name, flags := range map[string]string{
		"fast":     "--preset fast --seed 3 --set pretrain_rate=1e-4 --set rate=1e-5" + refine,
		"fast-sgd": "--preset fast --seed 4 --set pretrain_rate=0.01 --set rate=0.01 --set optimiser=sgd" + refine, // Adam hides a gradient's scale
		"paper":    "--preset paper --schedule top1:1,unpruned:1",
		"pairwise": "--preset fast --schedule unpruned:3 --batch 2 --set pairwise_rate=0.01 --set optimiser=muon --set identity_start=true",
	} {
		t.Run(name, func(t *testing.T) {
			train := func(more ...string) *stereo.Model {
				out := t.TempDir()
				liftcrf(t, slices.Concat(strings.Fields("train --crop 64x32 --crops-per-pair 1 --pretrain-epochs 2 "+flags),
					twoScenes, more, []string{"--out", out})...)
				return readModel(t, out, "model.safetensors")
			}
			start, first, second := train("--pretrain-epochs", "0", "--schedule", "none"), train("--schedule", "none"), train()
			wantPinned(t, name+"-start", start.Network.Weights(), 1e-6)
			wantPinnedChange(t, name+"-stage1", start.Network.Weights(), first.Network.Weights(), stage1Tolerance)
			wantPinnedChange(t, name+"-stage2", first.Network.Weights(), second.Network.Weights(), stage2Tolerance)
			if name == "pairwise" {
				wantPinnedChange(t, "pairwise-term", pairwiseTerm(first), pairwiseTerm(second), stage2Tolerance)
				wantPinnedChange(t, "pairwise-edges", first.Edges.Weights(), second.Edges.Weights(), stage2Tolerance)
			}
		})
	}
}

func pairwiseTerm(m *stereo.Model) []float32 {
	return []float32{float32(m.Pairwise.Weight), float32(m.Pairwise.Discount), float32(m.Pairwise.Truncation)}
}

func TestFittingAVoteGivesTheReleasesWeights(t *testing.T) {
	out := filepath.Join(t.TempDir(), "voting.safetensors")
	liftcrf(t, append([]string{"fit-vote", "--model", "../../stereo/testdata/model-v1.safetensors", "--crops", "16", "-o", out}, twoScenes...)...)
	start, err := vote.New(1)
	must(t, err)
	wantPinned(t, "vote-start", start.Weights(), 1e-6)
	wantPinnedChange(t, "vote", start.Weights(), readModel(t, out).Voter.Weights(), stage1Tolerance)
}
