package crf

// A Grid is a 4-connected image. The pixel (x, y) is node y*Width + x.
type Grid struct {
	Width, Height int
}

// Edges lists the grid's edges: for each pixel in reading order, the one to its right, then the one below.
func (g Grid) Edges(weight func(from, to int) float32) []Edge {
	edges := make([]Edge, 0, g.edgeCount())
	for y := range g.Height {
		for x := range g.Width {
			i := y*g.Width + x
			if x+1 < g.Width {
				edges = append(edges, Edge{From: int32(i), To: int32(i + 1), Weight: weight(i, i+1)})
			}
			if y+1 < g.Height {
				edges = append(edges, Edge{From: int32(i), To: int32(i + g.Width), Weight: weight(i, i+g.Width)})
			}
		}
	}
	return edges
}

func (g Grid) edgeCount() int { return max(0, 2*g.Width*g.Height-g.Width-g.Height) }

// Blocks groups the pixels two by two, as IbyL does. The model that [Coarsen] makes from it is a grid again.
func (g Grid) Blocks() Partition {
	coarse := Grid{Width: (g.Width + 1) / 2, Height: (g.Height + 1) / 2}
	cluster := make([]int32, 0, g.Width*g.Height)
	for y := range g.Height {
		for x := range g.Width {
			cluster = append(cluster, int32(y/2*coarse.Width+x/2))
		}
	}
	return Partition{Cluster: cluster, Clusters: coarse.Width * coarse.Height, blocksOf: g, coarse: coarse}
}
