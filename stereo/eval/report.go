package eval

import (
	"cmp"
	"html/template"
	"image"
	"slices"
	"sync"

	"golang.org/x/image/draw"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/page"
	"github.com/liftcrf/liftcrf/internal/picture"
)

// A report gathers what its page shows beside the results.
type report struct {
	names    []string
	analyses []*analysis // one for each method
	examples []example   // one for each mistake

	pairs []*drawnPair // the worst first
	bytes int          // of their pictures
}

// An analysis says where a method's errors lie.
type analysis struct {
	regions     []rate
	mistakes    []int64
	byDisparity bands
	confidence  []rate // in even steps from 0 to 1, before any filter; nil if the method has none
}

type rate struct{ pixels, wrong int64 }

func (r *rate) add(wrong bool) {
	r.pixels++
	if wrong {
		r.wrong++
	}
}

// An example shows the place at which a mistake is densest.
type example struct {
	figures []figure
	count   int
}

// A figure is a picture on the page.
type figure struct {
	Caption string
	Source  template.URL
	Scale   *picture.Scale // may be nil
}

// A drawnPair has a bad3 for each method. It has rows of pictures if it is among the worst.
type drawnPair struct {
	Name, Set string
	Number    int
	Bad3      []disparity.Figure
	Rows      [][]figure
	worst     disparity.Figure
	bytes     int
}

const (
	confidenceSteps = 1000
	pictureBytes    = 14e6 // of all pairs; the page then stays under 20 MB
	widestPicture   = 1400
	exampleCell     = 32 // the side of the squares in which mistakes are counted
)

func newReport(methods []*method) *report {
	r := &report{names: labels(methods), examples: make([]example, len(mistakeNames))}
	for _, m := range methods {
		a := &analysis{regions: make([]rate, len(regionNames)), mistakes: make([]int64, len(mistakeNames)), byDisparity: newBands(disparityEdges)}
		if m.Predictor != nil {
			a.confidence = make([]rate, confidenceSteps)
		}
		r.analyses = append(r.analyses, a)
	}
	return r
}

func (r *report) add(v *view) {
	scene, panels := newScene(v), sync.OnceValue(func() [][]picture.Panel { return v.panels(r.names) })
	pair := &drawnPair{Name: v.name, Set: v.set, Number: len(r.pairs)}
	var made [][]wrongPixel // by each method
	for k, s := range v.maps {
		made = append(made, r.analyses[k].add(scene, s))
		bad3 := s.tally(v.truth).Bad(3)
		pair.Bad3 = append(pair.Bad3, bad3)
		if bad3 > pair.worst { // n/a is not
			pair.worst = bad3
		}
	}
	for kind, cells := range countInCells(slices.Concat(made...), v.truth) {
		if most := slices.Max(cells); most > r.examples[kind].count {
			r.examples[kind] = example{r.closeUp(v, panels(), made, mistake(kind), around(slices.Index(cells, most), v.truth)), most}
		}
	}
	r.rank(pair, panels)
}

type wrongPixel struct {
	index int
	kind  mistake
}

func (a *analysis) add(scene scene, s scored) (made []wrongPixel) {
	a.byDisparity.add(s, s.filled, s.truth)
	for i, want := range s.truth.Pix {
		if !disparity.Known(want) {
			continue
		}
		wrong := s.wrong(i)
		if a.confidence != nil {
			a.confidence[min(max(int(s.confidence.Pix[i]*confidenceSteps), 0), confidenceSteps-1)].add(wrong)
		}
		if !s.keeps(i) {
			continue
		}
		a.regions[scene.regions[i]].add(wrong)
		if wrong {
			kind := scene.classify(s, i)
			a.mistakes[kind]++
			made = append(made, wrongPixel{i, kind})
		}
	}
	return made
}

// countInCells returns how many pixels of each mistake each cell of a map has.
func countInCells(made []wrongPixel, m *disparity.Map) (cells [][]int) {
	for range mistakeNames {
		cells = append(cells, make([]int, cellsIn(m.Width)*cellsIn(m.Height)))
	}
	for _, p := range made {
		cells[p.kind][p.index/m.Width/exampleCell*cellsIn(m.Width)+p.index%m.Width/exampleCell]++
	}
	return cells
}

func cellsIn(pixels int) int { return (pixels + exampleCell - 1) / exampleCell }

// around returns a window that shows a cell with its surroundings.
func around(cell int, m *disparity.Map) image.Rectangle {
	size := image.Pt(min(7*exampleCell, m.Width), min(5*exampleCell, m.Height))
	corner := image.Pt(cell%cellsIn(m.Width)-3, cell/cellsIn(m.Width)-2).Mul(exampleCell)
	corner = image.Pt(min(max(corner.X, 0), m.Width-size.X), min(max(corner.Y, 0), m.Height-size.Y))
	return image.Rectangle{corner, corner.Add(size)}
}

// closeUp enlarges a window of the image, of the truth, and of each method's map and its errors of one kind.
func (r *report) closeUp(v *view, rows [][]picture.Panel, made [][]wrongPixel, kind mistake, window image.Rectangle) (figures []figure) {
	var left image.Image
	if v.left != nil {
		left = rows[0][0].Picture
	}
	panels := slices.Clone(rows[0])
	for k, s := range v.maps {
		truth := disparity.New(v.truth.Width, v.truth.Height)
		for _, p := range made[k] {
			if p.kind == kind {
				truth.Pix[p.index] = v.truth.Pix[p.index]
			}
		}
		wrong := errorPanel("such errors of "+r.names[k], left, s, truth)
		wrong.Scale = nil // its key has a colour for correct pixels, which are grey here
		panels = append(panels, rows[1][k], wrong)
	}
	for _, p := range panels {
		figures = append(figures, newFigure(p, window, window.Size().Mul(2)))
	}
	return figures
}

func newFigure(p picture.Panel, window image.Rectangle, size image.Point) figure {
	scaled := image.NewRGBA(image.Rectangle{Max: size})
	draw.NearestNeighbor.Scale(scaled, scaled.Rect, p.Picture, window, draw.Src, nil)
	source, _ := page.JPEG(scaled) // it fails only for a side of over 65,535 pixels
	return figure{p.Caption, source, p.Scale}
}

// rank puts a pair in its place, and keeps the pictures of as many of the worst as fit.
func (r *report) rank(pair *drawnPair, panels func() [][]picture.Panel) {
	k, _ := slices.BinarySearchFunc(r.pairs, pair, func(a, b *drawnPair) int { return cmp.Or(cmp.Compare(b.worst, a.worst), a.Number-b.Number) })
	r.pairs = slices.Insert(r.pairs, k, pair)
	if k > 0 && r.pairs[k-1].Rows == nil {
		return
	}
	for _, row := range panels() {
		var figures []figure
		for _, p := range row {
			bounds := p.Picture.Bounds()
			longest := max(bounds.Dx(), bounds.Dy(), widestPicture)
			f := newFigure(p, bounds, bounds.Size().Mul(widestPicture).Add(image.Pt(longest-1, longest-1)).Div(longest))
			figures, pair.bytes = append(figures, f), pair.bytes+len(f.Source)
		}
		pair.Rows = append(pair.Rows, figures)
	}
	r.bytes += pair.bytes
	for _, last := range slices.Backward(r.pairs[1:]) {
		if r.bytes > pictureBytes {
			r.bytes, last.Rows, last.bytes = r.bytes-last.bytes, nil, 0
		}
	}
}
