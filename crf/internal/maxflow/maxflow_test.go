package maxflow

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// randomise gives g a new shape and capacities, small enough for many ties, and lists its nodes and edges.
func randomise(g *Graph, r *rand.Rand, size int) (nodes, edges []int32) {
	g.Edges = g.Edges[:0]
	for k := range r.Int32N(int32(3 * size)) {
		from := r.IntN(size)
		to := (from + 1 + r.IntN(min(size-1, 9))) % size
		g.Edges, edges = append(g.Edges, Edge{int32(from), int32(to), [2]int32{r.Int32N(6), r.Int32N(6)}}), append(edges, k)
	}
	g.Connect(size)
	for i := range int32(size) {
		g.Excess[i], nodes = r.Int32N(15)-7, append(nodes, i)
	}
	return nodes, edges
}

// addHub joins every node to the first, and gives that a deficit that can take about all of their excess.
func addHub(g *Graph, r *rand.Rand) {
	nodes := int32(len(g.Excess))
	for i := int32(1); i < nodes; i++ {
		g.Edges = append(g.Edges, Edge{i, 0, [2]int32{r.Int32N(6), r.Int32N(2)}})
		g.Excess[i]++
	}
	g.Excess[0] = -r.Int32N(2 * nodes)
	g.Connect(int(nodes))
}

// Each read of a hub costs all of its arcs, so a read for each root would take quadratic time.
func TestAHubIsReadFarLessOftenThanThereAreRoots(t *testing.T) {
	const size = 20_000
	r := rand.New(rand.NewPCG(5, 6))
	var g Graph
	nodes, _ := randomise(&g, r, size)
	addHub(&g, r)
	g.Excess[0] = -size
	reads := 0
	g.Cut(nodes, func(node int32) {
		if node == 0 {
			reads++
		}
	})
	if reads == 0 || reads > size/50 {
		t.Errorf("the hub was read %d times", reads)
	}
}

// bruteForce returns the smallest of the node sets whose leaving capacity, less its excess, is least.
func bruteForce(g *Graph) (source []int32) {
	best, least := 0, int32(0)
	for set := range 1 << len(g.Excess) { // minimum cuts are closed under intersection, so the smallest comes first
		var cost int32
		for i, excess := range g.Excess {
			cost -= excess * int32(set>>i&1)
		}
		for _, e := range g.Edges {
			if from := set >> e.From & 1; from != set>>e.To&1 {
				cost += e.Residual[1-from]
			}
		}
		if cost < least {
			best, least = set, cost
		}
	}
	for i := range int32(len(g.Excess)) {
		if best>>i&1 == 1 {
			source = append(source, i)
		}
	}
	return source
}

func TestAgainstBruteForce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var g Graph
	for trial := range 2000 {
		nodes, edges := randomise(&g, r, 2+r.IntN(8))
		want := bruteForce(&g)
		if trial%2 == 0 {
			g.Slide(edges)
		}
		if middle := len(nodes) / 2; trial%3 == 0 {
			var s Searcher
			s.Drain(&g, 0, middle, nodes[:middle])
			s.Drain(&g, middle, len(nodes), nodes[middle:])
		}
		if got := slices.Sorted(slices.Values(g.Cut(nodes, nil))); !slices.Equal(got, want) {
			t.Fatalf("trial %d: the source side is %v, want %v", trial, got, want)
		}
	}
}

// TestCertificate checks on larger graphs that the flow is valid and saturates the cut, which proves both optimal.
func TestCertificate(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var g Graph
	for trial := range 50 {
		nodes, _ := randomise(&g, r, 1200)
		if trial%2 == 1 {
			addHub(&g, r)
		}
		g.whole.clock = trapped - 1500 // so that it must be rewound on the way
		edges, excess := slices.Clone(g.Edges), slices.Clone(g.Excess)
		g.Cut(nodes, nil)
		for k, e := range g.Edges {
			flow := edges[k].Residual[0] - e.Residual[0]
			excess[e.From] -= flow
			excess[e.To] += flow
			if min(e.Residual[0], e.Residual[1]) < 0 || e.Residual[1] != edges[k].Residual[1]+flow {
				t.Fatalf("edge %v became %v", edges[k], e)
			}
			if from, to := g.SourceSide(e.From), g.SourceSide(e.To); from && !to && e.Residual[0] > 0 || to && !from && e.Residual[1] > 0 {
				t.Fatalf("edge %v crosses the cut with capacity left", e)
			}
		}
		for _, i := range nodes {
			if g.Excess[i] != excess[i] || excess[i] != 0 && g.SourceSide(i) != (excess[i] > 0) {
				t.Fatalf("node %d claims the excess %d, has %d, and is on the source's side: %v", i, g.Excess[i], excess[i], g.SourceSide(i))
			}
		}
	}
}
