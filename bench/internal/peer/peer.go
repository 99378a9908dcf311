// Package peer builds and runs the benchmarks' baseline: alpha-expansion in C++ over Kolmogorov's max-flow.
// It needs a C++ compiler ($CXX, or c++), pkg-config and Debian's libmaxflow-dev. Nothing of it enters the product.
package peer

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	_ "embed" // for the driver's source
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/liftcrf/liftcrf/crf"
)

//go:embed driver/expansion.cc
var source string

// A Point is a solver's energy at some time after it began.
type Point struct {
	Seconds float64 `json:"seconds"`
	Energy  float64 `json:"energy"`
}

// A Trace is a solver's progress, with one point for each iteration.
type Trace []Point

// Last returns where the solver ended.
func (t Trace) Last() Point { return t[len(t)-1] }

// SecondsTo returns when the energy was first seen at or below the target, or +Inf if it never was.
func (t Trace) SecondsTo(target float64) float64 {
	for _, p := range t {
		if p.Energy <= target {
			return p.Seconds
		}
	}
	return math.Inf(1)
}

// A Driver is the path of the compiled baseline.
type Driver string

// Build compiles the driver into a folder.
func Build(ctx context.Context, dir string) (Driver, error) {
	flags, err := exec.CommandContext(ctx, "pkg-config", "--cflags", "--libs", "maxflow").Output()
	if err != nil {
		return "", fmt.Errorf("the C++ peer needs pkg-config and libmaxflow-dev: %w", err)
	}
	path, err := filepath.Abs(filepath.Join(dir, "expansion"))
	if err != nil {
		return "", err
	}
	args := append([]string{"-std=c++17", "-O3", "-march=native", "-DNDEBUG", "-o", path, "-x", "c++", "-"}, strings.Fields(string(flags))...)
	compiler := exec.CommandContext(ctx, cmp.Or(os.Getenv("CXX"), "c++"), args...)
	compiler.Stdin = strings.NewReader(source)
	if output, err := compiler.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot compile the C++ peer: %w\n%s", err, output)
	}
	return Driver(path), nil
}

// Solve runs the driver on one core until a sweep gains nothing. The trace is by the driver's own clock, which
// starts once it has read the model.
func (d Driver) Solve(ctx context.Context, m *crf.Model) (crf.Labelling, Trace, error) {
	return d.run(ctx, m)
}

// SolveCommonestFirst is Solve with the order of labels that package expansion uses, in place of the usual
// ascending one. It shows how much of a difference is due to the order alone.
func (d Driver) SolveCommonestFirst(ctx context.Context, m *crf.Model) (crf.Labelling, Trace, error) {
	return d.run(ctx, m, "--commonest-first")
}

func (d Driver) run(ctx context.Context, m *crf.Model, args ...string) (crf.Labelling, Trace, error) {
	if err := m.Check(nil); err != nil {
		return nil, nil, err
	}
	if m.Active != nil || m.Nodes == 0 {
		return nil, nil, errors.New("the C++ peer takes neither active lists nor an empty model")
	}
	var problem bytes.Buffer
	driver := exec.CommandContext(ctx, string(d), args...)
	driver.Env = append(os.Environ(), "GLIBC_TUNABLES=glibc.malloc.hugetlb=1") // our solvers ask for huge pages too
	driver.Stdin, driver.Stderr = bytes.NewReader(encode(m)), &problem
	output, err := driver.Output()
	if err != nil {
		return nil, nil, fmt.Errorf("the C++ peer failed: %w: %s", err, &problem)
	}
	return decode(string(output), m.Nodes)
}

func encode(m *crf.Model) []byte {
	input := make([]byte, 0, 24+4*(len(m.Unary)+m.Labels()*m.Labels()+3*len(m.Edges)))
	put := func(data any) { input, _ = binary.Append(input, binary.NativeEndian, data) } // fails only for other types
	put([]uint64{uint64(m.Nodes), uint64(m.Labels()), uint64(len(m.Edges))})
	put(m.Unary)
	for a := range int32(m.Labels()) {
		put(m.Distance.Row(a))
	}
	put(m.Edges)
	return input
}

func decode(output string, nodes int) (crf.Labelling, Trace, error) {
	points, labels, _ := strings.Cut(output, "labels\n")
	var trace Trace
	for line := range strings.Lines(points) {
		var p Point
		if _, err := fmt.Sscan(line, &p.Seconds, &p.Energy); err != nil {
			return nil, nil, fmt.Errorf("the C++ peer printed %q: %w", line, err)
		}
		trace = append(trace, p)
	}
	x, reader := make(crf.Labelling, nodes), bufio.NewReader(strings.NewReader(labels))
	for i := range x {
		if _, err := fmt.Fscan(reader, &x[i]); err != nil {
			return nil, nil, fmt.Errorf("the C++ peer printed no label for node %d: %w", i, err)
		}
	}
	return x, trace, nil
}
