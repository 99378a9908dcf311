package solve_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/npz"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/solve"
)

func array(shape []int, values ...float64) npz.Array {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return npz.Array{Type: "<f8", Shape: shape, Data: data}
}

func ExampleArrays() {
	// Three pixels in a row. The middle one prefers label 1, but not enough to pay for leaving the clique.
	result, err := solve.Arrays(context.Background(), map[string]npz.Array{
		"unary":          array([]int{1, 3, 2}, 0, math.Inf(1), 3, 0, 0, 5),
		"pairwise":       array([]int{2, 2}, 0, 1, 1, 0),
		"cliques":        array([]int{3}, 0, 1, 2),
		"clique_sizes":   array([]int{1}, 3),
		"clique_weights": array([]int{1}, 2),
	}, solve.Settings{})
	fmt.Println(result.Solver, result.Labelling, result.Energy, err)
	// Output: expansion [0 0 0] 3 <nil>
}

// row is three pixels with three labels and a Potts term, with some arrays changed.
func row(name string, a npz.Array) map[string]npz.Array {
	arrays := map[string]npz.Array{
		"unary":    array([]int{1, 3, 3}, 0, 9, 9, 1, 0, 1, 9, 9, 0),
		"pairwise": array([]int{3, 3}, 0, 1, 1, 1, 0, 1, 1, 1, 0),
	}
	arrays[name] = a
	return arrays
}

var (
	quadratic  = row("pairwise", array([]int{3, 3}, 0, 1, 4, 1, 0, 1, 4, 1, 0))
	labelCosts = row("label_costs", array([]int{3}, 0, 5, 0))
)

func TestPicksASolverAndWarns(t *testing.T) {
	for _, c := range []struct {
		arrays          map[string]npz.Array
		named           string
		solver, warning string
		energy          float64
	}{
		{row("start", array([]int{1, 3}, 2, 2, 2)), "", "fastpd", "", 2},
		{row("unary", array([]int{1, 3, 3}, 1e9, 1e9+9, 1e9+9, 1, 0, 1, 9, 9, 0)), "", "fastpd", "", 1e9 + 2},
		{labelCosts, "", "expansion", "", 2},
		{quadratic, "", "trws", "", 2},
		{quadratic, "FastPD", "fastpd", "not a metric", 2},
	} {
		r, err := solve.Arrays(t.Context(), c.arrays, solve.Settings{Solver: c.named})
		if err != nil {
			t.Fatal(err)
		}
		warnings := strings.Join(r.Warnings, "; ")
		if r.Solver != c.solver || r.Energy != c.energy || !strings.Contains(warnings, c.warning) || (warnings == "") != (c.warning == "") {
			t.Errorf("got %+v, want %s, the energy %v and the warning %q", r, c.solver, c.energy, c.warning)
		}
	}
}

// older is a user's solver that declares no terms.
type older struct{}

func (older) Solve(_ context.Context, m *crf.Model, _ crf.Labelling) (crf.Result, error) {
	if m.CheckTerms(0) != nil {
		panic("given a term that it would ignore")
	}
	return crf.NewResult(m, m.Cheapest()), nil
}

func init() { schedules.RegisterSolver("older", func(int) crf.Solver { return older{} }) }

func TestNoSolverIsGivenATermThatItLacks(t *testing.T) {
	for _, level := range []string{"unpruned", "top1+connected", "ground"} {
		for _, solver := range []string{"older", "trws", "fastpd"} {
			if _, err := solve.Arrays(t.Context(), labelCosts, solve.Settings{Solver: solver, Level: level}); !errors.Is(err, crf.ErrTerms) {
				t.Errorf("%s at %s gave %v", solver, level, err)
			}
		}
		if _, err := solve.Arrays(t.Context(), quadratic, solve.Settings{Solver: "older", Level: level}); err != nil {
			t.Errorf("%s: %v", level, err)
		}
	}
}

func writeRow(t *testing.T, path string) {
	p, err := npz.Read(quadratic, npz.Limit{})
	if err == nil {
		err = npz.WriteFile(path, p.Model)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func readArray[T any](t *testing.T, path string) (values []T, shape []int) {
	content, _ := os.ReadFile(path)
	reader, err := npy.NewReader(bytes.NewReader(content))
	if err == nil {
		err = reader.Read(&values)
	}
	if err != nil {
		t.Fatal(err)
	}
	return values, reader.Header.Descr.Shape
}

func TestAnotherLibraryReadsTheOutputs(t *testing.T) {
	t.Chdir(t.TempDir())
	writeRow(t, "crf.npz")
	if _, err := solve.Files(t.Context(), solve.Paths{CRF: "crf.npz", Labels: "x.npy", MinMarginals: "m.npy"}, solve.Settings{}); err != nil {
		t.Fatal(err)
	}
	if labels, shape := readArray[int32](t, "x.npy"); !slices.Equal(labels, []int32{0, 1, 2}) || !slices.Equal(shape, []int{1, 3}) {
		t.Errorf("the labels are %v of shape %v", labels, shape)
	}
	if marginals, shape := readArray[float32](t, "m.npy"); !slices.Equal(marginals, []float32{0, 8, 8, 3, 0, 3, 8, 8, 0}) || !slices.Equal(shape, []int{1, 3, 3}) {
		t.Errorf("the min-marginals are %v of shape %v", marginals, shape)
	}
}

func TestNoOutputReplacesAnInput(t *testing.T) {
	t.Chdir(t.TempDir())
	writeRow(t, "crf.npy")
	before, _ := os.ReadFile("crf.npy")
	absolute, _ := filepath.Abs("crf.npy")
	if err := os.Link("crf.npy", "link.npy"); err != nil {
		t.Fatal(err)
	}
	for _, paths := range []solve.Paths{{Labels: "crf.npy"}, {Labels: absolute}, {MinMarginals: "link.npy"}, {Labels: "x.npy", MinMarginals: "./x.npy"}} {
		paths.CRF = "crf.npy"
		_, err := solve.Files(t.Context(), paths, solve.Settings{})
		if after, _ := os.ReadFile("crf.npy"); err == nil || !bytes.Equal(before, after) {
			t.Fatalf("%+v gave %v", paths, err)
		}
	}
}
