package dataset

import (
	"image"
	"math"
	"slices"
)

// The search is just good enough to tell a sound pair from a faulty one, in about the time that decoding the pair takes.
const (
	patchSize      = 12
	rowsSearched   = 8    // above and below
	widestSearched = 1400 // wider images are searched at a smaller size
)

// A match finds a patch of the left image in the right one.
type match struct {
	patch           image.Rectangle
	disparity, rows float64 // to the left and down, in pixels
	level           bool    // within a row, at the size that was searched
	distinct        bool    // no other place comes close
}

// matchCorners matches the best corner of each cell of a grid over the left image, within so many rows.
func matchCorners(leftImage, rightImage *Image, rows int) []match {
	shrink := max(1, (leftImage.Width+widestSearched-1)/widestSearched)
	width, height := leftImage.Width/shrink-patchSize, leftImage.Height/shrink-patchSize-2*rowsSearched
	across, down := min(width/patchSize, 14), min(height/patchSize, 6)
	if min(across, down) < 1 || across*down < enoughMatches {
		return nil
	}
	left, right := slopesOf(leftImage, shrink), slopesOf(rightImage, shrink)
	var matches []match
	for j := range down {
		for i := range across {
			cell := image.Rect(i*width/across, j*height/down, (i+1)*width/across, (j+1)*height/down)
			from, found := left.corner(cell.Add(image.Pt(0, rowsSearched)))
			if !found {
				continue
			}
			to, distinct := right.nearest(left, from, rows)
			m := match{level: max(to.Y-from.Y, from.Y-to.Y) <= 1, distinct: distinct}
			m.patch = image.Rectangle{Min: from.Mul(shrink), Max: from.Add(image.Pt(patchSize, patchSize)).Mul(shrink)}
			m.refine(leftImage, rightImage, to.Sub(from).Mul(shrink), shrink)
			matches = append(matches, m)
		}
	}
	return matches
}

// refine sets the match to the peak of the images' correlation near a shift, at full size and between the pixels.
func (m *match) refine(left, right *Image, shift image.Point, reach int) {
	own := left.grey(nil, m.patch)
	score := func(shift image.Point) float64 {
		if window := m.patch.Add(shift); window.In(right.Bounds()) {
			return correlation(own, right.grey(nil, window))
		}
		return math.NaN()
	}
	peak, centre := score(shift), shift
	for y := -reach; y <= reach; y++ {
		for x := -reach; x <= reach; x++ {
			if s := score(centre.Add(image.Pt(x, y))); s > peak {
				peak, shift = s, centre.Add(image.Pt(x, y))
			}
		}
	}
	vertex := func(step image.Point) float64 { // of the parabola through three scores
		before, after := score(shift.Sub(step)), score(shift.Add(step))
		if !(peak > max(before, after)) {
			return 0
		}
		return (after - before) / (2 * (2*peak - before - after))
	}
	m.disparity, m.rows = -float64(shift.X)-vertex(image.Pt(1, 0)), float64(shift.Y)+vertex(image.Pt(0, 1))
	m.distinct = m.distinct && peak > 0.8
}

// correlation is Pearson's. It is NaN if either patch is constant.
func correlation(a, b []float32) float64 {
	var sumA, sumB, aa, ab, bb float64
	for i := range a {
		u, v := float64(a[i]), float64(b[i])
		sumA, sumB, aa, ab, bb = sumA+u, sumB+v, aa+u*u, ab+u*v, bb+v*v
	}
	n := float64(len(a))
	return (n*ab - sumA*sumB) / math.Sqrt((n*aa-sumA*sumA)*(n*bb-sumB*sumB))
}

// slopes are an image's grey gradients, scaled to a mean size of 1, so that the cameras' brightness and gain make no difference.
type slopes struct {
	width, height int
	pix           [][2]float32
}

func slopesOf(m *Image, shrink int) slopes {
	width, height := m.Width/shrink, m.Height/shrink
	grey := m.grey(nil, image.Rect(0, 0, width*shrink, height*shrink))
	if shrink > 1 {
		small := make([]float32, width*height)
		for i, v := range grey {
			small[i/(width*shrink)/shrink*width+i%(width*shrink)/shrink] += v
		}
		grey = small
	}
	s := slopes{width: width, height: height, pix: make([][2]float32, len(grey))}
	total := 0.0
	for y := 1; y < height-1; y++ {
		for i := y*width + 1; i < (y+1)*width-1; i++ {
			s.pix[i] = [2]float32{grey[i+1] - grey[i-1], grey[i+width] - grey[i-width]}
			total += math.Abs(float64(s.pix[i][0])) + math.Abs(float64(s.pix[i][1]))
		}
	}
	gain := float32(float64(len(grey)) / max(total, 1e-9))
	for i, g := range s.pix {
		s.pix[i] = [2]float32{gain * g[0], gain * g[1]}
	}
	return s
}

// row returns row y of the patch whose top left corner is at.
func (s slopes) row(at image.Point, y int) *[patchSize][2]float32 {
	return (*[patchSize][2]float32)(s.pix[(at.Y+y)*s.width+at.X:])
}

// corner returns the patch in the cell whose structure tensor has the greatest lesser eigenvalue (Shi and Tomasi).
func (s slopes) corner(cell image.Rectangle) (corner image.Point, found bool) {
	best := 0.0
	for at := cell.Min; at.Y < cell.Max.Y; at.Y += patchSize / 2 {
		for at.X = cell.Min.X; at.X < cell.Max.X; at.X += patchSize / 2 {
			var xx, xy, yy float32
			for y := range patchSize {
				for _, g := range s.row(at, y) {
					xx, xy, yy = xx+g[0]*g[0], xy+g[0]*g[1], yy+g[1]*g[1]
				}
			}
			if strength := float64(xx+yy) - math.Hypot(float64(xx-yy), float64(2*xy)); strength > best {
				best, corner = strength, at
			}
		}
	}
	return corner, best > 0
}

// energy returns what a patch differs from a blank one by, as nearest sums it.
func (s slopes) energy(at image.Point) (sum float32) {
	for y := range patchSize {
		for _, g := range s.row(at, y) {
			sum += g[0]*g[0] + g[1]*g[1]
		}
	}
	return sum / 2
}

// nearest returns the patch of s that differs least from other's at from, up to half the width to the left and a third
// to the right. It is distinct if all but its neighbours differ by clearly more.
func (s slopes) nearest(other slopes, from image.Point, rows int) (nearest image.Point, distinct bool) {
	const clearly, neighbours = 1.5, 2
	type candidate struct {
		at  image.Point
		sum float32
	}
	var rivals []candidate
	least := float32(math.Inf(1))
	bound, blank := least, other.energy(from)
	for k := range 2*rows + 1 {
		at := image.Pt(0, from.Y+(k+1)/2*(k%2*2-1)) // the likeliest rows first: 0, 1, -1, 2, ...
		for at.X = max(0, from.X-s.width/2); at.X <= min(s.width-patchSize, from.X+s.width/3); at.X++ {
			var sum float32
			for y := 0; y < patchSize && sum <= bound; y++ {
				a, b := other.row(from, y), s.row(at, y)
				for x := y % 2; x < patchSize; x += 2 { // a chequerboard: neighbouring slopes say much the same
					across, down := a[x][0]-b[x][0], a[x][1]-b[x][1]
					sum += across*across + down*down
				}
			}
			if sum <= bound {
				rivals = append(rivals, candidate{at, sum})
			}
			if sum < least {
				nearest, least = at, sum
				bound = max(least, min(clearly*least, blank)) // one that differs more than a blank patch is no rival
			}
		}
	}
	return nearest, clearly*least < blank && !slices.ContainsFunc(rivals, func(c candidate) bool {
		off := c.at.Sub(nearest)
		return c.sum <= clearly*least && max(off.X, -off.X, off.Y, -off.Y) > neighbours
	})
}
