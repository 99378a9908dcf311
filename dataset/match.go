package dataset

import (
	"image"
	"math"
)

// The search is just good enough to tell a sound pair from a faulty one, in less time than decoding the pair takes.
const (
	patchSize              = 12
	cellsAcross, cellsDown = 9, 5 // each cell of the image offers its best corner
	rowsSearched           = 8    // above and below
	widestSearched         = 1400 // wider images are searched at a smaller size
)

// A match finds a patch of the left image in the right one, disparity to the left and rows below.
type match struct {
	patch           image.Rectangle
	disparity, rows int // rows count at the size that was searched
}

func matchCorners(leftImage, rightImage *Image) []match {
	shrink := (leftImage.Width + widestSearched - 1) / widestSearched
	left, right := slopesOf(leftImage, shrink), slopesOf(rightImage, shrink)
	width, height := left.width-patchSize, left.height-patchSize-2*rowsSearched
	if width < cellsAcross*patchSize/2 || height < cellsDown*patchSize/2 {
		return nil
	}
	var matches []match
	for j := range cellsDown {
		for i := range cellsAcross {
			cell := image.Rect(i*width/cellsAcross, j*height/cellsDown, (i+1)*width/cellsAcross, (j+1)*height/cellsDown)
			from, found := left.corner(cell.Add(image.Pt(0, rowsSearched)))
			if !found {
				continue
			}
			to := right.nearest(left, from)
			patch := image.Rectangle{Min: from.Mul(shrink), Max: from.Add(image.Pt(patchSize, patchSize)).Mul(shrink)}
			matches = append(matches, match{patch: patch, disparity: (from.X - to.X) * shrink, rows: to.Y - from.Y})
		}
	}
	return matches
}

// slopes are an image's grey gradients, which a difference in brightness between the cameras leaves alone.
type slopes struct {
	width, height int
	pix           [][2]float32
}

func slopesOf(m *Image, shrink int) slopes {
	width, height := m.Width/shrink, m.Height/shrink
	grey := m.grey(image.Rect(0, 0, width*shrink, height*shrink))
	if shrink > 1 {
		small := make([]float32, width*height)
		for i, v := range grey {
			small[i/(width*shrink)/shrink*width+i%(width*shrink)/shrink] += v
		}
		grey = small
	}
	s := slopes{width: width, height: height, pix: make([][2]float32, len(grey))}
	for y := 1; y < height-1; y++ {
		for i := y*width + 1; i < (y+1)*width-1; i++ {
			s.pix[i] = [2]float32{grey[i+1] - grey[i-1], grey[i+width] - grey[i-width]}
		}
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

// nearest returns the patch of s, up to a third of the width to either side, that differs least from other's at from.
func (s slopes) nearest(other slopes, from image.Point) image.Point {
	nearest, least := from, float32(math.Inf(1))
	for k := range 2*rowsSearched + 1 {
		at := image.Pt(0, from.Y+(k+1)/2*(k%2*2-1)) // the likeliest rows first: 0, 1, -1, 2, ...
		for at.X = max(0, from.X-s.width/3); at.X <= min(s.width-patchSize, from.X+s.width/3); at.X++ {
			var sum float32
			for y := 0; y < patchSize && sum < least; y++ {
				a, b := other.row(from, y), s.row(at, y)
				for x := y % 2; x < patchSize; x += 2 { // a chequerboard: neighbouring slopes say much the same
					across, down := a[x][0]-b[x][0], a[x][1]-b[x][1]
					sum += across*across + down*down
				}
			}
			if sum < least {
				nearest, least = at, sum
			}
		}
	}
	return nearest
}
