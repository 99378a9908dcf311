package dataset

import (
	"math"

	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/internal/raster"
)

// Mirrored returns the pair as a mirror shows it, in which the right image takes the left one's place. So its
// disparities are those of p's right image, from right to left.
func (p *Pair) Mirrored() *Pair {
	p.normalise()
	mirrored := &Pair{Name: p.Name, Left: p.Right.mirrored(), Right: p.Left.mirrored(), EightBits: p.EightBits}
	mirrored.measure.Do(func() { mirrored.left, mirrored.right = p.right, p.left })
	if p.Truth != nil {
		mirrored.Truth = p.Truth.Mirrored()
	}
	return mirrored
}

func (m *Image) mirrored() *Image {
	return (*Image)(m.raster().Gather(m.Bounds().Max, func(y int) (first, step int) { return (y+1)*m.Width - 1, -1 }))
}

// Halved returns the images at half their size, rounded up, without the truth.
func (p *Pair) Halved() *Pair {
	return &Pair{Name: p.Name, Left: p.Left.halved(), Right: p.Right.halved(), EightBits: !p.deep()}
}

// Zoomed returns the images at zoom times their size, without the truth. It does not smooth them, so zoom should be at least a half.
func (p *Pair) Zoomed(zoom float64) *Pair {
	return &Pair{Name: p.Name, Left: p.Left.scaled(zoom), Right: p.Right.scaled(zoom), EightBits: !p.deep()}
}

// halved is scaled(0.5): the mean of each four pixels.
func (m *Image) halved() *Image {
	n, low := m.Channels, m.raster().Lower()
	value := func(i int) uint32 { return uint32(m.Pix[i])<<8 | uint32(low[i]) }
	out := raster.New((m.Width+1)/2, (m.Height+1)/2, n, true)
	parallel.For(out.Height, func(_, y int) {
		above, below := 2*y*m.Width*n, min(2*y+1, m.Height-1)*m.Width*n
		for x := range out.Width {
			a, b := 2*x*n, min(2*x+1, m.Width-1)*n
			for c := range n {
				v, i := (value(above+a+c)+value(above+b+c)+value(below+a+c)+value(below+b+c)+2)/4, (y*out.Width+x)*n+c
				out.Pix[i], out.Low[i] = uint8(v>>8), uint8(v)
			}
		}
	})
	return (*Image)(out)
}

// scaled interpolates bilinearly. The border's colours go on outside the image.
func (m *Image) scaled(zoom float64) *Image {
	source := func(position, size int) (first, second int, share float32) {
		exact := min(max((float64(position)+0.5)/zoom-0.5, 0), float64(size-1))
		return int(exact), min(int(exact)+1, size-1), float32(exact - math.Floor(exact))
	}
	n, low := m.Channels, m.raster().Lower()
	value := func(i int) float32 { return float32(uint16(m.Pix[i])<<8 | uint16(low[i])) }
	out := raster.New(int(float64(m.Width)*zoom+0.5), int(float64(m.Height)*zoom+0.5), n, true)
	parallel.For(out.Height, func(_, y int) {
		top, bottom, down := source(y, m.Height)
		above, below := top*m.Width*n, bottom*m.Width*n
		for x := range out.Width {
			left, right, across := source(x, m.Width)
			for c := range n {
				a := value(above+left*n+c)*(1-across) + value(above+right*n+c)*across
				b := value(below+left*n+c)*(1-across) + value(below+right*n+c)*across
				v, i := uint16(a+(b-a)*down+0.5), (y*out.Width+x)*n+c
				out.Pix[i], out.Low[i] = uint8(v>>8), uint8(v)
			}
		}
	})
	return (*Image)(out)
}
