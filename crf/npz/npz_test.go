package npz

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unsafe"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/memtest"
	"github.com/liftcrf/liftcrf/internal/npy"
	"github.com/liftcrf/liftcrf/memory"
)

// examples returns the models that testdata/make.py writes.
func examples() map[string]*crf.Model {
	graph := crf.Model{
		Nodes:    6,
		Unary:    []float32{-3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8},
		Distance: crf.DistanceFunc(2, func(a, b int) float32 { return [2][2]float32{{0, 1}, {2, 0}}[a][b] }),
		Edges:    []crf.Edge{{From: 0, To: 1, Weight: 1}, {From: 5, To: 3, Weight: 1}, {From: 2, To: 4, Weight: 1}},
	}
	grid := graph
	grid.Grid = crf.Grid{Width: 3, Height: 2}
	weights := map[[2]int]float32{{0, 1}: 1, {1, 2}: 2, {3, 4}: 3, {4, 5}: 4, {0, 3}: 5, {1, 4}: 6, {2, 5}: 0.5}
	grid.Edges = grid.Grid.Edges(func(from, to int) float32 { return weights[[2]int{from, to}] })
	return map[string]*crf.Model{"grid.npz": &grid, "graph.npz": &graph}
}

func TestReadsWhatNumPyWrote(t *testing.T) {
	for name, want := range examples() {
		if got, err := ReadFile(filepath.Join("testdata", name), Limit{}); err != nil || !reflect.DeepEqual(got.Model, want) {
			t.Errorf("%s: got %+v and %v, want %+v", name, got, err, want)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	models := examples()
	column := *models["grid.npz"]
	column.Grid = crf.Grid{Width: 1, Height: 6}
	column.Edges = column.Grid.Edges(func(from, _ int) float32 { return float32(from) })
	models["column.npz"] = &column
	rich := *models["graph.npz"]
	rich.Unary = append([]float32{float32(math.Inf(1))}, rich.Unary[1:]...)
	rich.Distances, rich.EdgeTypes, rich.LabelCosts = []*crf.Distance{rich.Distance, crf.Potts(2)}, []int32{1, 0, 1}, []float32{0, 7}
	rich.Cliques = []crf.Clique{{Nodes: []int32{5, 1, 2}, Weight: 2, Truncation: 1.5}, {Nodes: []int32{0, 1}, Weight: 3, Truncation: 1}}
	models["rich.npz"] = &rich
	for name, want := range models {
		path := filepath.Join(t.TempDir(), name)
		if err := WriteFile(path, want); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadFile(path, Limit{}); err != nil || !reflect.DeepEqual(got.Model, want) {
			t.Errorf("%s: got %+v and %v, want %+v", name, got, err, want)
		}
	}
}

// arrays holds .npy streams by name, and nil for one that is left out.
type arrays map[string][]byte

func stream(s shape, data ...float32) []byte {
	var b bytes.Buffer
	_ = npy.Write(&b, s, append(data, make([]float32, max(0, min(s.Elements(), 99)-len(data)))...))
	return b.Bytes()
}

// pack returns a sound 2x3 grid with some arrays replaced.
func pack(changes arrays) []byte {
	all := arrays{"unary": stream(shape{2, 3, 2}), "pairwise": stream(shape{2, 2})}
	maps.Copy(all, changes)
	var b bytes.Buffer
	archive := zip.NewWriter(&b)
	for name, content := range all {
		if content != nil {
			w, _ := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy"})
			_, _ = w.Write(content)
		}
	}
	archive.Close()
	return b.Bytes()
}

func readBytes(content []byte, limit memory.Bytes) (*Problem, error) {
	return read(bytes.NewReader(content), int64(len(content)), Limit{Memory: limit})
}

func TestRefusals(t *testing.T) {
	nan, list := float32(math.NaN()), stream(shape{6, 2})
	flipped := pack(arrays{"unary": stream(shape{2, 3, 2}, 1)})
	flipped[bytes.Index(flipped, []byte{0, 0, 0x80, 0x3f})] = 1
	for want, content := range map[string][]byte{
		"this is one array":               []byte("\x93NUMPY\x01\x00"),
		"not a whole .npz":                pack(nil)[:100],
		"no array unary":                  pack(arrays{"unary": nil}),
		"no array pairwise":               pack(arrays{"pairwise": nil}),
		"unary has the shape (12,)":       pack(arrays{"unary": stream(shape{12})}),
		"unary has the shape (0, 3, 2)":   pack(arrays{"unary": stream(shape{0, 3, 2})}),
		"with the labels last":            pack(arrays{"unary": stream(shape{2, 2, 3})}),
		"unary[0, 1, 1] is NaN":           pack(arrays{"unary": stream(shape{2, 3, 2}, 0, 0, 0, nan)}),
		"pairwise[0, 1] is -Inf":          pack(arrays{"pairwise": stream(shape{2, 2}, 0, float32(math.Inf(-1)))}),
		"two arrays named unary":          pack(arrays{"Unary": list}),
		"unary is too long":               pack(arrays{"unary": append(stream(shape{2, 3, 2}), 0, 0, 0, 0)}),
		"pairwise has 3 tables":           pack(arrays{"pairwise": stream(shape{3, 2, 2})}),
		"edge_types[0] is 1":              pack(arrays{"unary": list, "edges": stream(shape{1, 2}, 0, 1), "edge_types": stream(shape{1}, 1)}),
		"and clique_sizes":                pack(arrays{"cliques": stream(shape{2}, 0, 1)}),
		"cliques[1] is 6":                 pack(arrays{"cliques": stream(shape{2}, 0, 6), "clique_sizes": stream(shape{1}, 2)}),
		"clique_sizes sum to 3":           pack(arrays{"cliques": stream(shape{2}, 0, 1), "clique_sizes": stream(shape{2}, 2, 1)}),
		"clique_truncations[0] is 0":      pack(arrays{"cliques": stream(shape{2}), "clique_sizes": stream(shape{1}, 2), "clique_truncations": stream(shape{1})}),
		"label_costs[1] is -2":            pack(arrays{"label_costs": stream(shape{2}, 0, -2)}),
		"start has the shape (6,)":        pack(arrays{"start": stream(shape{6})}),
		"start[0, 1] is 2":                pack(arrays{"start": stream(shape{2, 3}, 0, 2)}),
		"weights_x has the shape (2, 3)":  pack(arrays{"weights_x": stream(shape{2, 3})}),
		"weights_y[0, 2] is -1":           pack(arrays{"weights_y": stream(shape{1, 3}, 0, 0, -1)}),
		`"weight_x"`:                      pack(arrays{"weight_x": stream(shape{2, 2})}),
		"reshape unary to (N, L)":         pack(arrays{"edges": stream(shape{1, 2}, 0, 1)}),
		"reshape unary to (H, W, L)":      pack(arrays{"unary": list}),
		"edges has the shape (2, 3)":      pack(arrays{"unary": list, "edges": stream(shape{2, 3})}),
		"edges[0, 1] is 6":                pack(arrays{"unary": list, "edges": stream(shape{1, 2}, 0, 6)}),
		"edges[0, 0] is 0.5":              pack(arrays{"unary": list, "edges": stream(shape{1, 2}, 0.5, 1)}),
		"edges[0] joins node 4 to itself": pack(arrays{"unary": list, "edges": stream(shape{1, 2}, 4, 4)}),
		"weights has the shape (2,)":      pack(arrays{"unary": list, "edges": stream(shape{1, 2}, 0, 1), "weights": stream(shape{2})}),
		`unary has the dtype "<c8"`:       pack(arrays{"unary": bytes.Replace(list, []byte("<f4"), []byte("<c8"), 1)}),
		"unary is not a NumPy array":      pack(arrays{"unary": []byte("1, 2, 3")}),
		"unary is too short":              pack(arrays{"unary": stream(shape{1 << 20, 1 << 20, 2})}),
		"unary is damaged":                flipped,
	} {
		if _, err := readBytes(content, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, err := readBytes(pack(nil), memory.Program+50); !errors.Is(err, memory.ErrLimit) {
		t.Errorf("a limit of 50 bytes gave %v", err)
	}
}

// FuzzRead varies the whole file, and also single arrays, since a zip's checksums would hide most changes to those.
func FuzzRead(f *testing.F) {
	for name := range examples() {
		content, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content, stream(shape{2, 3, 2}))
	}
	f.Add(stream(shape{1, 2}, 0, 1), stream(shape{6, 2}))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		for _, content := range [][]byte{
			a, pack(arrays{"unary": b}), pack(arrays{"edges": a, "unary": b}), pack(arrays{"cliques": a, "clique_sizes": b}),
			pack(arrays{"pairwise": a, "start": b}), pack(arrays{"label_costs": a, "weights_x": b}),
		} {
			memtest.Within(t, 8<<20+200*len(content), func() {
				if p, err := readBytes(content, memory.Program+1<<20); err == nil && p.Model.Check(p.Start) != nil {
					t.Errorf("accepted a faulty model: %v", p.Model.Check(p.Start))
				}
			})
		}
	})
}

func TestHeadersThatLie(t *testing.T) {
	for _, lie := range []struct {
		name                 string
		shape                shape
		method               uint16
		compressed, unpacked uint64
	}{
		{"unary", shape{4000, 4000, 2}, zip.Store, 128, 128 + 128e6},
		{"unary", shape{4000, 4000, 2}, zip.Store, 128 + 128e6, 128 + 128e6},
		{"unary", shape{4000, 4000, 2}, zip.Deflate, 128, 128 + 128e6},
		{"cliques", shape{1 << 21, 1 << 21, 1 << 21}, zip.Store, 128, math.MaxInt64},
		{"pairwise", shape{1 << 24, 2, 2}, zip.Deflate, math.MaxUint64 / 1000, 128 + 1<<28},
	} {
		var b bytes.Buffer
		archive := zip.NewWriter(&b)
		w, _ := archive.CreateRaw(&zip.FileHeader{Name: lie.name + ".npy", Method: lie.method, CompressedSize64: lie.compressed, UncompressedSize64: lie.unpacked})
		_ = npy.Write[float32](w, lie.shape, nil)
		archive.Close()
		memtest.Within(t, 1<<20, func() {
			if _, err := readBytes(b.Bytes(), 1<<40); err == nil || !strings.Contains(err.Error(), lie.name+" claims more bytes") {
				t.Errorf("%+v gave %v", lie, err)
			}
		})
	}
}

func TestRefusesAnArrayThatItWouldLeaveOut(t *testing.T) {
	for _, name := range []string{"x_weights", "label_cost", "clique_weight", "arr_0"} {
		if _, err := readBytes(pack(arrays{name: []byte("anything")}), 0); err == nil || !strings.Contains(err.Error(), name+`" is no part`) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func doubles(fortran bool, s shape, values ...float64) Array {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return Array{Type: "<f8", Shape: s, Fortran: fortran, Data: data}
}

func TestLargeOffsetsKeepTheirDifferences(t *testing.T) {
	for _, offset := range []float64{1e9, -1e12, 5000} {
		for _, unary := range []Array{
			doubles(false, shape{2, 2}, offset+0.25, offset, 3, 1),
			doubles(true, shape{2, 2}, offset+0.25, 3, offset, 1),
		} {
			p, err := Read(map[string]Array{"unary": unary, "pairwise": doubles(false, shape{2, 2}, offset, offset+0.5, offset+0.5, offset),
				"edges": doubles(false, shape{1, 2}, 0, 1), "weights": doubles(false, shape{1}, 2)}, Limit{})
			if err != nil {
				t.Fatal(err)
			}
			if got, want := p.Model.Energy(crf.Labelling{0, 1})+p.Offset, 3*offset+2.25; got != want {
				t.Errorf("the energy is %v, want %v", got, want)
			}
		}
	}
}

func TestCostsThatFloat32WouldLoseAreRefused(t *testing.T) {
	_, err := Read(map[string]Array{"unary": doubles(false, shape{1, 2, 2}, 1e-48, 0, 0, 3e-48), "pairwise": doubles(false, shape{2, 2}, 0, 1e-48, 1e-48, 0)}, Limit{})
	if err == nil || !strings.Contains(err.Error(), "rounds away") {
		t.Errorf("got %v", err)
	}
}

func TestFloat32UnariesAreSharedAndNeverChanged(t *testing.T) {
	singles := func(s shape, values ...float32) Array {
		return Array{Type: "=f4", Shape: s, Data: unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), 4*len(values))}
	}
	infinity := float32(math.Inf(1))
	unary, costs := []float32{1, 2, 3, 4}, []float32{0, infinity}
	given := map[string]Array{"unary": singles(shape{1, 2, 2}, unary...), "pairwise": singles(shape{2, 2}, 0, 1, 1, 0)}
	if p, err := Read(given, Limit{}); err != nil || &p.Model.Unary[0] != &unary[0] {
		t.Errorf("the unaries were copied, or refused: %v", err)
	}
	given["label_costs"] = singles(shape{2}, costs...)
	if p, err := Read(given, Limit{}); err != nil || p.Model.Unary[1] != infinity || unary[1] != 2 || costs[1] != infinity {
		t.Errorf("after an infinite label cost, the caller has %v and %v; the error is %v", unary, costs, err)
	}
}

func TestAnInfiniteLabelCostForbidsTheLabel(t *testing.T) {
	p, err := readBytes(pack(arrays{"label_costs": stream(shape{2}, 3, float32(math.Inf(1)))}), 0)
	if err != nil || p.Model.Energy(make(crf.Labelling, 6)) != 3 || p.Model.Broken(crf.Labelling{0, 0, 1, 0, 0, 0}) != 1 {
		t.Errorf("got %+v and %v", p, err)
	}
}
