package npz

import (
	"archive/zip"
	"errors"
	"io"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/npy"
)

// WriteFile writes a model without compression. The format has no place for active lists.
// A grid with edge types is written as a graph, and a clique's node once for each time that it counts.
func WriteFile(path string, m *crf.Model) error {
	return fileio.Write(path, func(w io.Writer) error { return write(w, m) })
}

func write(w io.Writer, m *crf.Model) error {
	if m.Active != nil {
		return errors.New("a model with active lists has no .npz form")
	}
	archive := zip.NewWriter(w)
	unary, addEdges := shape{m.Nodes, m.Labels()}, addGraphEdges
	if g := m.Grid; g != (crf.Grid{}) && m.EdgeTypes == nil {
		unary, addEdges = shape{g.Height, g.Width, m.Labels()}, addGridEdges
	}
	err := errors.Join(add(archive, "unary", unary, m.Unary), addDistances(archive, m), addEdges(archive, m), addCliques(archive, m))
	if m.LabelCosts != nil {
		err = errors.Join(err, add(archive, "label_costs", shape{m.Labels()}, m.LabelCosts))
	}
	return errors.Join(err, archive.Close())
}

func addDistances(archive *zip.Writer, m *crf.Model) error {
	var tables []float32
	for _, d := range m.AllDistances() {
		for a := range int32(m.Labels()) {
			tables = append(tables, d.Row(a)...)
		}
	}
	if m.EdgeTypes == nil {
		return add(archive, "pairwise", shape{m.Labels(), m.Labels()}, tables)
	}
	return errors.Join(
		add(archive, "pairwise", shape{len(m.Distances), m.Labels(), m.Labels()}, tables),
		add(archive, "edge_types", shape{len(m.Edges)}, m.EdgeTypes))
}

func addGridEdges(archive *zip.Writer, m *crf.Model) error {
	var across, down []float32
	for _, e := range m.Edges {
		if int(e.To-e.From) == m.Grid.Width {
			down = append(down, e.Weight)
		} else {
			across = append(across, e.Weight)
		}
	}
	return errors.Join(
		add(archive, "weights_x", shape{m.Grid.Height, m.Grid.Width - 1}, across),
		add(archive, "weights_y", shape{m.Grid.Height - 1, m.Grid.Width}, down))
}

func addGraphEdges(archive *zip.Writer, m *crf.Model) error {
	var ends []int32
	var weights []float32
	for _, e := range m.Edges {
		ends, weights = append(ends, e.From, e.To), append(weights, e.Weight)
	}
	return errors.Join(add(archive, "edges", shape{len(m.Edges), 2}, ends), add(archive, "weights", shape{len(m.Edges)}, weights))
}

func addCliques(archive *zip.Writer, m *crf.Model) error {
	if len(m.Cliques) == 0 {
		return nil
	}
	var members, sizes []int32
	var weights, truncations []float32
	for _, c := range m.Cliques {
		before := len(members)
		for k, i := range c.Nodes {
			for range c.Count(k) {
				members = append(members, i)
			}
		}
		sizes, weights, truncations = append(sizes, int32(len(members)-before)), append(weights, c.Weight), append(truncations, c.Truncation)
	}
	each := shape{len(sizes)}
	return errors.Join(add(archive, "cliques", shape{len(members)}, members), add(archive, "clique_sizes", each, sizes),
		add(archive, "clique_weights", each, weights), add(archive, "clique_truncations", each, truncations))
}

func add[T float32 | int32](archive *zip.Writer, name string, s shape, data []T) error {
	w, err := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: zip.Store})
	if err != nil {
		return err
	}
	return npy.Write(w, s, data)
}
