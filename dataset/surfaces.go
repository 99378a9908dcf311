package dataset

import (
	"image"
	"slices"

	"github.com/liftcrf/liftcrf/internal/parallel"
)

// Surfaces returns the disparities of the pair's textured surfaces that face the cameras, in order. Plain and steep ones are missing.
// About one real pair in a hundred has a false one among its hundreds. A surface that is hardly beyond infinity has 0.
func (p *Pair) Surfaces() (disparities []int) {
	m := newMatcher(p.Left, p.Right, 1)
	if m.left == nil {
		return nil
	}
	for _, s := range m.surfaces() {
		if !m.mutual(s) {
			continue
		}
		if s.disparity == -1 {
			s.disparity = 0
		}
		disparities = append(disparities, s.disparity*m.shrink)
	}
	slices.Sort(disparities)
	return disparities
}

// A placed patch has the top left pixel at in the shrunk left image.
type placed struct {
	at        image.Point
	disparity int
	distinct  bool
}

// surfaces matches a patch at every block along its own row. It returns those whose three neighbours to the right
// and below have the same disparity, which a false match seldom has.
func (m *matcher) surfaces() (surfaces []placed) {
	across, down := m.left.width/block-1, m.left.height/block-1
	grid := make([]placed, across*down)
	parallel.For(down, func(_, y int) {
		for x := range across {
			at := image.Pt(x*block, y*block)
			match, distinct := m.right.nearest(m.left.signsAt(at), at.Y, 0)
			grid[y*across+x] = placed{at, at.X - match.X, distinct}
		}
	})
	for i, own := range grid[:len(grid)-across] {
		agrees := func(other placed) bool {
			gap := other.disparity - own.disparity
			return other.distinct && gap*gap <= 1
		}
		if own.distinct && (i+1)%across != 0 && agrees(grid[i+1]) && agrees(grid[i+across]) && agrees(grid[i+across+1]) {
			surfaces = append(surfaces, own)
		}
	}
	return surfaces
}

// mutual reports whether a patch is also the one most like its match. If the right camera cannot see it, a copy of it elsewhere is not.
func (m *matcher) mutual(p placed) bool {
	back, distinct := m.left.nearest(m.right.signsAt(p.at.Sub(image.Pt(p.disparity, 0))), p.at.Y, 0)
	return distinct && max(back.X-p.at.X, p.at.X-back.X) <= 1
}
