package cli

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/fastpd"
	"github.com/liftcrf/liftcrf/crf/npz"
	"github.com/liftcrf/liftcrf/ibyl"
)

// writeStripes writes crf.npz in a new working folder: noisy unaries that favour one label in each band of columns.
func writeStripes(t *testing.T) *crf.Model {
	t.Chdir(t.TempDir())
	r := rand.New(rand.NewPCG(1, 2))
	m := &crf.Model{Nodes: 64 * 32, Grid: crf.Grid{Width: 64, Height: 32}, Distance: crf.Potts(8)}
	m.Edges = m.Grid.Edges(func(_, _ int) float32 { return 0.5 })
	for i := range m.Nodes {
		for label := range 8 {
			m.Unary = append(m.Unary, 2*r.Float32()+float32(min(1, label^i%64/13)))
		}
	}
	if err := npz.WriteFile("crf.npz", m); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestSolveWritesTheLabelsOfItsEnergy(t *testing.T) {
	m := writeStripes(t)
	bound := *callJSON[solveResult](t, "solve", "crf.npz", "--solver", "TRWS").LowerBound
	for _, args := range [][]string{
		{"--solver", "expansion"}, {"--solver", "fastpd"}, {"--solver", "trws"},
		{"--solver", "trws", "--level", "top2+connected"}, {"--level", "ground"}, {"--level", "unary"},
	} {
		result := callJSON[solveResult](t, append([]string{"solve", "crf.npz", "-o", "labels.npy"}, args...)...)
		file, err := os.Open("labels.npy")
		if err != nil {
			t.Fatal(err)
		}
		var x []int32
		err = npy.Read(file, &x)
		file.Close()
		if err != nil || m.Check(x) != nil || m.Energy(x) != float64(result.Energy) {
			t.Fatalf("%q: the labels (%v) do not have the energy %v", args, err, result.Energy)
		}
		unpruned := result.Level == "unpruned"
		if (result.LowerBound != nil) != (unpruned && result.Solver == "trws") || unpruned && (float64(result.Energy) > 1.002*bound || result.ActiveRatio != 100) {
			t.Errorf("%q: got %+v, and the bound is %v", args, result, bound)
		}
	}
}

func TestSolveWithAPruner(t *testing.T) {
	pruner, err := ibyl.Fit(t.Context(), []*crf.Model{writeStripes(t)}, &fastpd.Solver{}, ibyl.Options{})
	if err != nil {
		t.Fatal(err)
	}
	content, _ := json.Marshal(pruner)
	if err := os.WriteFile("pruner.json", content, 0o666); err != nil {
		t.Fatal(err)
	}
	if result := callJSON[solveResult](t, "solve", "crf.npz", "--pruner", "pruner.json"); result.Level != "ground" || result.ActiveRatio > 60 {
		t.Errorf("got %+v", result)
	}
	wantRefusal(t, 2, "--pruner is for --level ground", "solve", "crf.npz", "--pruner", "pruner.json", "--level", "top1")
	wantRefusal(t, 1, "crf.npz: ", "solve", "crf.npz", "--pruner", "crf.npz")
}

func TestSolveRefusals(t *testing.T) {
	m := writeStripes(t)
	m.Edges[1].Weight = -1
	if err := npz.WriteFile("negative.npz", m); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, 1, "negative.npz: weights_y[0, 0] is -1", "solve", "negative.npz")
	wantRefusal(t, 1, "missing.npz", "solve", "missing.npz")
	wantRefusal(t, 1, "raise --memory", "solve", "crf.npz", "--memory", "100kB")
	wantRefusal(t, 1, "cannot write", "solve", "crf.npz", "-o", filepath.Join("nowhere", "labels.npy"))
	wantRefusal(t, 2, ".npy", "solve", "crf.npz", "-o", "labels.png")
	wantRefusal(t, 2, "no solver", "solve", "crf.npz", "--solver", "icm")
	wantRefusal(t, 2, "no level", "solve", "crf.npz", "--level", "top0")
}
