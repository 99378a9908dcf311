package schedules_test

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/expansion"
	"github.com/liftcrf/liftcrf/crf/solvertest"
	"github.com/liftcrf/liftcrf/lift"
	"github.com/liftcrf/liftcrf/schedules"
)

var solvers = schedules.Solvers{Solver: "expansion", Pruning: schedules.Pruning{Lambda: 1, Refit: 4}}

// patches is a grid whose squares each prefer a label, under noise.
func patches(seed uint64) *crf.Model {
	const side, labels = 48, 12
	random := rand.New(rand.NewPCG(seed, 0))
	grid := crf.Grid{Width: side, Height: side}
	m := &crf.Model{Nodes: side * side, Grid: grid, Distance: crf.Potts(labels), Unary: make([]float32, side*side*labels)}
	preferred := random.Perm(labels)
	for i := range m.Nodes {
		for label := range labels {
			m.Unary[i*labels+label] = random.Float32()
		}
		m.Unary[i*labels+preferred[i/side/17*3+i%side/17]] -= 0.6
	}
	m.Edges = grid.Edges(func(_, _ int) float32 { return 0.25 })
	return m
}

func newLevel(t *testing.T, name string) crf.Solver {
	t.Helper()
	level, err := solvers.Level(name)
	if err != nil {
		t.Fatal(err)
	}
	return level(&expansion.Solver{})
}

func solve(t *testing.T, solver crf.Solver, m *crf.Model) crf.Result {
	t.Helper()
	result, err := solver.Solve(t.Context(), m, nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestLevelsClusterAsTheirNamesSay(t *testing.T) {
	m := patches(1)
	passed := lift.ColourPass(m, lift.TopK(m, 1))
	for name, want := range map[string]int{
		"top1":               12,
		"TOP2":               lift.TopK(m, 2).Clusters,
		"top1+connected":     lift.Connected(m, lift.TopK(m, 1)).Clusters,
		"top1+cp1":           passed.Clusters,
		"top1+cp2":           lift.ColourPass(m, passed).Clusters,
		"top1+cp1+connected": lift.Connected(m, passed).Clusters,
		"top1+connected+cp1": lift.ColourPass(m, lift.Connected(m, lift.TopK(m, 1))).Clusters,
		"unpruned":           m.Nodes,
		"ground":             m.Nodes,
	} {
		if got := solve(t, newLevel(t, name), m).Clusters; got != want {
			t.Errorf("%s has %d clusters, want %d", name, got, want)
		}
	}
}

func TestUnaryKeepsTheContract(t *testing.T) {
	solvertest.Run(t, func() crf.Solver { return newLevel(t, "unary") }, solvertest.Promise{Gap: 1, MayBreakConstraints: true})
}

func TestCheckNamesWhatDoesNotExist(t *testing.T) {
	for spec, want := range map[string]string{
		"top0:1":              `no level "top0"`,
		"ground:1,top1+cp:1":  `no level "top1+cp"`,
		"ground:1:solver=icm": `no solver "icm"`,
	} {
		schedule, _ := schedules.Parse(spec)
		if err := solvers.Check(schedule); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want an error with %q", spec, err, want)
		}
	}
	files, _ := filepath.Glob("builtin/*.toml")
	if len(files) == 0 {
		t.Fatal("there is no built-in schedule")
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".toml")
		if schedule, err := schedules.Parse(name); err != nil || solvers.Check(schedule) != nil {
			t.Errorf("the built-in %s does not work", name)
		}
	}
}

func TestGroundFitsAndAuditsByCount(t *testing.T) {
	ground := newLevel(t, "ground").(*schedules.Ground)
	var previous []byte
	for n := range 9 {
		m := patches(uint64(n))
		result, unpruned := solve(t, ground, m), solve(t, &expansion.Solver{}, m)
		gap := 100 * ((result.Energy - unpruned.Energy) / (m.Energy(m.Cheapest()) - unpruned.Energy))
		if gap > 20 || result.ActiveRatio > 0.3 {
			t.Errorf("solve %d has a gap of %.1f%% with %.2f of the labels active", n, gap, result.ActiveRatio)
		}
		if audit := ground.Audit(); (audit != nil) != (n%4 == 2) || audit != nil && audit.Gap != gap {
			t.Errorf("solve %d has the audit %+v and the gap %v", n, audit, gap)
		}

		state, _ := ground.MarshalBinary()
		pruner, _, _ := strings.Cut(string(state), `"solves"`)
		if refitted := !strings.HasPrefix(string(previous), pruner); refitted != (n%4 == 0) {
			t.Errorf("at solve %d, refitting is %v", n, refitted)
		}
		if previous != nil {
			restored := newLevel(t, "ground").(*schedules.Ground)
			if err := restored.UnmarshalBinary(previous); err != nil || !slices.Equal(solve(t, restored, m).Labelling, result.Labelling) {
				t.Errorf("a restored level answers solve %d otherwise (%v)", n, err)
			}
		}
		previous = state
	}
}
