package stereo

import (
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/fastpd"
	"github.com/liftcrf/liftcrf/crf/trws"
)

func greyRow(values ...uint8) image.Image {
	return &image.Gray{Pix: values, Stride: len(values), Rect: image.Rect(5, 7, 5+len(values), 8)}
}

// The left ranges are 10-15, 15-40 and 40-60, and the right ones 15-20, 10-15 and 10-10.
func TestClassicalOnPaper(t *testing.T) {
	energy := Classical{Labels: 2, ceiling: 50, weight: 2, limit: 1, flat: 301, boost: 3}
	m, err := energy.CRF(greyRow(10, 20, 60), greyRow(20, 10, 10))
	if err != nil {
		t.Fatal(err)
	}
	if want := []float32{15, 50, 15, 0, 50, 50}; !slices.Equal(m.Unary, want) {
		t.Errorf("the unaries are %v, want %v", m.Unary, want)
	}
	if want := []crf.Edge{{From: 0, To: 1, Weight: 6}, {From: 1, To: 2, Weight: 2}}; !slices.Equal(m.Edges, want) {
		t.Errorf("the edges are %v, want %v", m.Edges, want)
	}
}

func TestClassicalRefusals(t *testing.T) {
	if _, err := NewClassical("cones"); err == nil || !strings.Contains(err.Error(), "teddy") {
		t.Errorf("an unknown name gave %v, which should list the known ones", err)
	}
	if _, err := (Classical{Labels: 2}).CRF(greyRow(1, 2), greyRow(1)); err == nil {
		t.Error("images of two sizes were accepted")
	}
	if _, err := (Classical{}).CRF(greyRow(1), greyRow(1)); err == nil {
		t.Error("no labels were accepted")
	}
}

// benchmarkScene returns a scene of the Middlebury MRF benchmark with its own energy.
func benchmarkScene(t *testing.T, name string) *crf.Model {
	data := os.Getenv("LIFTCRF_DATA")
	if data == "" {
		t.Skip("LIFTCRF_DATA is not set")
	}
	var views []image.Image
	for _, view := range []string{"-imL.png", "-imR.png"} {
		file, err := os.Open(filepath.Join(data, "middlebury", "mrf-benchmark", name+view))
		if err != nil {
			t.Fatal(err)
		}
		img, err := png.Decode(file)
		file.Close()
		if err != nil {
			t.Fatal(err)
		}
		views = append(views, img)
	}
	energy, err := NewClassical(name)
	if err != nil {
		t.Fatal(err)
	}
	m, err := energy.CRF(views[0], views[1])
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestClassicalMatchesTheBenchmark(t *testing.T) {
	for name, want := range map[string]float64{"tsukuba": 5046306, "venus": 19156133, "teddy": 5880164} {
		m := benchmarkScene(t, name)
		if got := m.Energy(make(crf.Labelling, m.Nodes)); got != want {
			t.Errorf("%s: disparity 0 everywhere has the energy %.0f, want %.0f", name, got, want)
		}
	}
}

// The energies are the lower of those that GCO and the authors' Fast-PD reach. Expansion makes Fast-PD's moves.
func TestSolversMatchTheReferenceEnergies(t *testing.T) {
	for name, best := range map[string]float64{"tsukuba": 370825, "venus": 3127923, "teddy": 1342814} {
		result, err := new(fastpd.Solver).Solve(t.Context(), benchmarkScene(t, name), nil)
		if err != nil || result.Energy > 1.002*best {
			t.Errorf("%s: Fast-PD ends at %.0f (%v), more than 0.2%% above %.0f", name, result.Energy, err, best)
		}
	}
	result, err := new(trws.Solver).Solve(t.Context(), benchmarkScene(t, "tsukuba"), nil)
	if err != nil || result.LowerBound < 369200 || result.LowerBound > 369218 {
		t.Errorf("TRW-S bounds Tsukuba at %.1f (%v), want 369200 to 369218", result.LowerBound, err)
	}
}
