package grid

import (
	"maps"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

func TestFurtherEdges(t *testing.T) {
	for _, size := range []crf.Grid{{Width: 7, Height: 5}, {Width: 1, Height: 6}, {Width: 2, Height: 2}, {Width: 1, Height: 1}} {
		p := term{Weight: 2, Truncation: 1, Diagonal: 0.5, LongRange: 0.25, Reach: 3}
		nodes := size.Width * size.Height
		crop := &dataset.Crop{Width: size.Width, Height: size.Height, Grey: make([]float32, nodes)}
		m := p.model(crop, make([]float32, 2*nodes), p.edges(crop))
		got, want := map[[2]int]float32{}, map[[2]int]float32{}
		for _, e := range m.Edges {
			got[[2]int{int(e.From), int(e.To)}] += e.Weight
		}
		for to := range nodes {
			for from := range to {
				x, y := to%size.Width-from%size.Width, to/size.Width-from/size.Width
				if weight := map[int]float32{1: 2, 2: 1, 9: 0.5}[x*x+y*y]; weight > 0 {
					want[[2]int{from, to}] = weight
				}
			}
		}
		if err := m.Check(nil); err != nil || m.Image() != size || !maps.Equal(got, want) {
			t.Errorf("%v: got the edges %v (%v), want %v", size, got, err, want)
		}
	}
	for _, p := range []kind.Pairwise{{LongRange: 1}, {LongRange: 1, Reach: 1}, {Diagonal: -1}, {Reach: -2}} {
		if p.Check() == nil {
			t.Errorf("%+v was accepted", p)
		}
	}
}
