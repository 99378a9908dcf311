package schedules

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/expansion"
	"github.com/liftcrf/liftcrf/crf/fastpd"
	"github.com/liftcrf/liftcrf/crf/trws"
)

var (
	baseMutex   sync.RWMutex
	baseSolvers = map[string]func(iterations int) crf.Solver{
		"expansion": func(iterations int) crf.Solver { return &expansion.Solver{Iterations: iterations} },
		"fastpd":    func(iterations int) crf.Solver { return &fastpd.Solver{Iterations: iterations} },
		"fast-trws": func(iterations int) crf.Solver { return &trws.Solver{Iterations: iterations, Fast: true} },
		"trws":      func(iterations int) crf.Solver { return &trws.Solver{Iterations: iterations} },
	}
	solverName = regexp.MustCompile(`^[\w.+-]+$`)
)

// RegisterSolver adds a base solver that settings, schedules and --solver may name, in any letter case.
// newSolver is called for each use; 0 iterations means until the energy stops falling.
// Call it from init or at the start of main. It panics if the name is taken, or has spaces or punctuation.
func RegisterSolver(name string, newSolver func(iterations int) crf.Solver) {
	baseMutex.Lock()
	defer baseMutex.Unlock()
	if name = strings.ToLower(name); baseSolvers[name] != nil || !solverName.MatchString(name) || newSolver == nil {
		panic(fmt.Sprintf("schedules: cannot register the solver %q: it needs a new name of one word, and a function", name))
	}
	baseSolvers[name] = newSolver
}

// SolverNames lists the base solvers in alphabetical order.
func SolverNames() []string {
	baseMutex.RLock()
	defer baseMutex.RUnlock()
	return slices.Sorted(maps.Keys(baseSolvers))
}

// NewSolver returns the base solver of a name: "expansion", "fastpd", "trws", "fast-trws" or one from [RegisterSolver].
// With 0 iterations it runs until the energy stops falling.
func NewSolver(name string, iterations int) (crf.Solver, error) {
	if iterations < 0 {
		return nil, fmt.Errorf("a solver cannot run for %d iterations; 0 means until it converges", iterations)
	}
	baseMutex.RLock()
	newSolver := baseSolvers[strings.ToLower(name)]
	baseMutex.RUnlock()
	if newSolver == nil {
		return nil, fmt.Errorf("there is no solver %q: choose from %s", name, strings.Join(SolverNames(), ", "))
	}
	return newSolver(iterations), nil
}

// A LocalSolver is a base solver that improves a labelling by moves and stops in a local minimum, as graph cuts do.
type LocalSolver interface {
	crf.Solver

	// Finisher returns a solver of the same kind that does only as much as a good start needs.
	Finisher() crf.Solver
}
