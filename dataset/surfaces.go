package dataset

import (
	"image"
	"slices"

	"github.com/liftcrf/liftcrf/internal/parallel"
)

// Surfaces returns the disparities of the few furthest and the few nearest of the pair's textured surfaces that face the cameras, in order.
// Plain and steep ones are missing. About one real pair in a hundred has a false one. A surface that is hardly beyond infinity has 0.
func (p *Pair) Surfaces() (disparities []int) {
	const few = 4
	m := newMatcher(p.Left, p.Right, 1)
	if m.left == nil {
		return nil
	}
	seeds := m.seeds()
	for range 2 {
		for wanted := len(disparities) + few; len(seeds) > 0 && len(disparities) < wanted; seeds = seeds[1:] {
			disparities = append(disparities, m.surfacesAt(seeds[0])...)
		}
		slices.Reverse(seeds)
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

// place matches a patch along its own row. One that leaves the image is not distinct.
func (m *matcher) place(at image.Point) placed {
	if !at.In(image.Rect(0, 0, m.left.width-patch+1, m.left.height-patch+1)) {
		return placed{}
	}
	match, distinct := m.right.nearest(m.left.signsAt(at), at.Y, 0)
	return placed{at, at.X - match.X, distinct}
}

// seeds returns those of the patches that tile the image that are distinct, by their disparity.
func (m *matcher) seeds() []placed {
	across := m.left.width / patch
	seeds := make([]placed, across*(m.left.height/patch))
	parallel.For(len(seeds), func(_, i int) { seeds[i] = m.place(image.Pt(i%across, i/across).Mul(patch)) })
	seeds = slices.DeleteFunc(seeds, func(p placed) bool { return !p.distinct })
	slices.SortStableFunc(seeds, func(p, q placed) int { return p.disparity - q.disparity })
	return seeds
}

// surfacesAt returns a disparity for each surface that a seed is a corner of. A surface is four patches
// a block apart that have the same disparity, which false matches seldom have.
func (m *matcher) surfacesAt(seed placed) (disparities []int) {
	agrees := func(dx, dy int) bool {
		other := m.place(seed.at.Add(image.Pt(dx, dy)))
		gap := other.disparity - seed.disparity
		return other.distinct && gap*gap <= 1
	}
	d := seed.disparity
	if d == -1 {
		d = 0
	}
	for _, dx := range [...]int{-block, block} {
		for _, dy := range [...]int{-block, block} {
			if agrees(dx, 0) && agrees(0, dy) && agrees(dx, dy) && m.mutual(seed) {
				disparities = append(disparities, d*m.shrink)
			}
		}
	}
	return disparities
}

// mutual reports whether a patch is also the one most like its match. If the right camera cannot see it, a copy of it elsewhere is not.
func (m *matcher) mutual(p placed) bool {
	back, distinct := m.left.nearest(m.right.signsAt(p.at.Sub(image.Pt(p.disparity, 0))), p.at.Y, 0)
	return distinct && max(back.X-p.at.X, p.at.X-back.X) <= 1
}
