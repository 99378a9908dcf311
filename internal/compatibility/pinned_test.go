package compatibility

import (
	"encoding/binary"
	"flag"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/cli"
	"github.com/liftcrf/liftcrf/stereo"
)

var release = flag.String("release", "", "run this `PROGRAM` in place of the code under test, and pin what it gives")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func slow(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it takes seconds")
	}
}

// liftcrf runs a command that must succeed.
func liftcrf(t *testing.T, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	var succeeded bool
	if *release == "" {
		succeeded = cli.Program{Stdout: &out, Stderr: &errs}.Run(t.Context(), args) == 0
	} else {
		command := exec.CommandContext(t.Context(), *release, args...)
		command.Stdout, command.Stderr = &out, &errs
		succeeded = command.Run() == nil
	}
	if !succeeded {
		t.Fatalf("%q failed: %s", args, errs.String())
	}
	return out.String(), errs.String()
}

// pinned returns an evenly spaced sample of the values, and the same sample of the release's.
func pinned(t *testing.T, name string, values []float32) (got, want []float32) {
	t.Helper()
	got = sample(values)
	path := filepath.Join("testdata", "pinned", name+".f32")
	if *release != "" {
		content, _ := binary.Append(nil, binary.LittleEndian, got)
		must(t, os.WriteFile(path, content, 0o666))
	}
	content, err := os.ReadFile(path)
	must(t, err)
	if len(content) != 4*len(got) {
		t.Fatalf("%s: the sample has %d values, and the release's %d", name, len(got), len(content)/4)
	}
	want = make([]float32, len(got))
	_, err = binary.Decode(content, binary.LittleEndian, want)
	must(t, err)
	return got, want
}

func sample(values []float32) []float32 {
	picked := make([]float32, min(len(values), 2039)) // a prime, so that it meets every position in a filter or a row
	for k := range picked {
		picked[k] = values[k*len(values)/len(picked)]
	}
	return picked
}

// wantPinnedChange checks |change - the release's change| / |the release's change|, in Euclidean norms.
// The weights themselves would hide a fault, since a short run leaves them near their start.
func wantPinnedChange(t *testing.T, name string, before, after []float32, tolerance float64) {
	t.Helper()
	change := make([]float32, len(after))
	for i := range change {
		change[i] = after[i] - before[i]
	}
	wantPinned(t, name, change, tolerance)
}

func wantPinned(t *testing.T, name string, values []float32, tolerance float64) {
	t.Helper()
	got, want := pinned(t, name, values)
	var difference, size float64
	for i := range want {
		difference, size = math.Hypot(difference, float64(got[i]-want[i])), math.Hypot(size, float64(want[i]))
	}
	t.Logf("%s differs from the release's by %.1e of its norm; the tolerance is %g", name, difference/size, tolerance)
	if !(difference/size <= tolerance) {
		t.Fail()
	}
}

func readModel(t *testing.T, path ...string) *stereo.Model {
	t.Helper()
	model, err := stereo.ReadFile(filepath.Join(path...))
	must(t, err)
	return model
}

// copyOf returns a copy of a folder of testdata.
func copyOf(t *testing.T, name string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), name)
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", name))))
	return dir
}
