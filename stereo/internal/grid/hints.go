package grid

import (
	"math"
	"sort"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// A hint is a measured disparity at a node.
type hint struct {
	x            int
	label, trust float32
}

// A hintField spreads the hints of a crop to the nodes around them.
type hintField struct {
	rows          [][]hint
	width, labels int
	colours       []float32 // of each node
	reach         int       // in nodes
}

// addHints multiplies each node's probabilities by the likelihood of the hints around it. Hints count for more the nearer they
// are, and the more alike in colour. So a hint decides where the network is in doubt, and several that agree overrule it.
func addHints(unaries []float32, hints *disparity.Map, crop *dataset.Crop, stride int) {
	f := hintField{rows: make([][]hint, hints.Height), width: hints.Width, labels: len(unaries) / len(hints.Pix)}
	count := 0
	for i, label := range hints.Pix {
		if withinLabels(label, f.labels) {
			f.rows[i/f.width], count = append(f.rows[i/f.width], hint{x: i % f.width, label: label}), count+1
		}
	}
	if count == 0 {
		return
	}
	const spacings, farthest = 3, 32 // a hint's reach, in mean distances between hints and in pixels
	spacing := math.Sqrt(float64(len(hints.Pix)) / float64(count))
	f.colours, f.reach = Shrunk(crop.Left, crop.Width, dataset.Channels, stride), min(int(spacings*spacing), farthest/stride)
	parallel.For(len(f.rows), func(_, y int) { f.weigh(y, unaries) })
	parallel.Tiles(len(f.rows), 8, func(top, bottom int) {
		votes := make([]float32, f.width*f.labels)
		for y := top; y < bottom; y++ {
			f.vote(y, votes)
			for x := range f.width {
				fuse(unaries[(y*f.width+x)*f.labels:][:f.labels], votes[x*f.labels:][:f.labels])
			}
		}
	})
}

// hintTolerance returns by how many labels one surface may differ between two nodes that lie so many columns and rows apart.
func hintTolerance(across, down int) float32 {
	const slant = 0.1 // of a surface from row to row; from column to column it is usually less
	return 1 + slant*(float32(max(across, -across))/3+float32(max(down, -down)))
}

// affinity returns how much a hint in row v says of the node (x, y): less with distance and with a difference in colour.
func (f *hintField) affinity(h *hint, v, x, y int) float32 {
	const colourScale = 0.5 // standard deviations of the image
	far := float32((x-h.x)*(x-h.x)+(y-v)*(y-v)) / float32(f.reach*f.reach+1)
	if far >= 1 {
		return 0
	}
	a, b := f.colours[(v*f.width+h.x)*dataset.Channels:], f.colours[(y*f.width+x)*dataset.Channels:]
	unlike := (a[0]-b[0])*(a[0]-b[0]) + (a[1]-b[1])*(a[1]-b[1]) + (a[2]-b[2])*(a[2]-b[2])
	return (1 - far) / ((far + 0.02) * (1 + unlike/(colourScale*colourScale)))
}

// weigh sets the trust in a row's hints, from 0 to 1. It comes from the network's probability, and from the share of the hints
// nearby that agree. A wrong hint seldom has either.
func (f *hintField) weigh(y int, unaries []float32) {
	const chance, least = 0.2, 0.002 // the share of wrong hints that agree all the same, and the trust in a hint without support
	for k := range f.rows[y] {
		h := &f.rows[y][k]
		var agreeing, all float32
		for v := max(y-f.reach, 0); v <= min(y+f.reach, len(f.rows)-1); v++ {
			row := f.rows[v]
			for i := sort.Search(len(row), func(i int) bool { return row[i].x >= h.x-f.reach }); i < len(row) && row[i].x <= h.x+f.reach; i++ {
				if other := &row[i]; other != h {
					weight, gap, most := min(f.affinity(other, v, h.x, y), 1), other.label-h.label, hintTolerance(other.x-h.x, v-y)
					if all += weight; gap*gap < most*most {
						agreeing += weight
					}
				}
			}
		}
		_, probability := around(int32(h.label+0.5), unaries[(y*f.width+h.x)*f.labels:][:f.labels])
		support := min(probability+2*max(agreeing/(all+1)-chance, 0), 1)
		h.trust = max(support*support, least)
	}
}

// vote writes how well each label of each node in a row agrees with the hints.
func (f *hintField) vote(y int, votes []float32) {
	clear(votes)
	for v := max(y-f.reach, 0); v <= min(y+f.reach, len(f.rows)-1); v++ {
		for k := range f.rows[v] {
			h := &f.rows[v][k]
			for x := max(h.x-f.reach, 0); x <= min(h.x+f.reach, f.width-1); x++ {
				weight, width := h.trust*f.affinity(h, v, x, y), hintTolerance(x-h.x, y-v)+0.5
				for l := max(int(h.label-width+1), 0); l <= min(int(h.label+width), f.labels-1) && weight > 0; l++ {
					gap := (float32(l) - h.label) / width
					votes[x*f.labels+l] += weight * (1 - gap*gap)
				}
			}
		}
	}
}

// fuse turns a node's unaries, which are negated probabilities, into those given the votes.
func fuse(unaries, votes []float32) {
	const unvoted, unlikely = 0.1, 0.05 // are added to each vote and to each voted label's probability, so that neither alone rules a label out
	var sum float32
	for l, v := range votes {
		unaries[l] = unaries[l]*(unvoted+v) - unlikely*v
		sum -= unaries[l]
	}
	for l := range unaries {
		unaries[l] /= sum
	}
}
