package compatibility

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// startedFrom makes a stored run say that it started from a built-in model. One that did would be too large to store.
func startedFrom(t *testing.T, run, model string) {
	path := filepath.Join(run, "config.toml")
	config, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, regexp.MustCompile(`(?m)^init = .*`).ReplaceAll(config, []byte("init = '"+model+"'")), 0o600))
}

func TestWhatStartedFromAFormerBuiltInModelGoesOnWithoutIt(t *testing.T) {
	slow(t)
	const ownEdges = " --set edge_network=true --set pairwise.truncation=7.7305402755737305 --set pairwise.discount=0.024268360808491707"
	for model, stored := range map[string]string{"built-in": "run-pyramid-in-stage1", "built-in-1": "run-in-stage1"} {
		dir := copyOf(t, stored)
		startedFrom(t, dir, model)
		liftcrf(t, "train", "--resume", "--init", model, "--out", dir)

		dir = copyOf(t, "comparison-tuned")
		startedFrom(t, filepath.Join(dir, "seed-1/stage1-fef5237a"), model)
		flags := strings.Replace(tunedFlags, "../../stereo/testdata/model-v2.safetensors", model, 1) + ownEdges
		liftcrf(t, append(strings.Fields("compare --seeds 1 --schedule unary:1steps "+flags), "--out", dir)...)
		if runs, _ := filepath.Glob(filepath.Join(dir, "seed-1/*")); len(runs) != 3 {
			t.Errorf("from %s, one more schedule gives the runs %v", model, runs)
		}
	}
}
