package dataset

import "github.com/liftcrf/liftcrf/internal/parallel"

// Mirrored returns the pair as a mirror shows it, in which the right image takes the left one's place. So its
// disparities are those of p's right image, from right to left.
func (p *Pair) Mirrored() *Pair {
	p.normalise()
	mirrored := &Pair{Name: p.Name, Left: p.Right.mirrored(), Right: p.Left.mirrored(), eightBits: p.eightBits}
	mirrored.measure.Do(func() { mirrored.left, mirrored.right = p.right, p.left })
	if p.Truth != nil {
		mirrored.Truth = p.Truth.Mirrored()
	}
	return mirrored
}

func (m *Image) mirrored() *Image {
	mirrored := &Image{Width: m.Width, Height: m.Height, Pix: make([]uint16, len(m.Pix))}
	parallel.For(m.Height, func(_, y int) {
		from, to := m.span(y, 0, m.Width), mirrored.span(y, 0, m.Width)
		for a, b := 0, len(from)-Channels; b >= 0; a, b = a+Channels, b-Channels {
			*(*[Channels]uint16)(to[a:]) = [Channels]uint16(from[b:])
		}
	})
	return mirrored
}

// Halved returns the images at half their size, rounded up, without the truth.
func (p *Pair) Halved() *Pair {
	return &Pair{Name: p.Name, Left: p.Left.halved(), Right: p.Right.halved(), eightBits: !p.deep()}
}

// Doubled returns the images at twice their size, without the truth.
func (p *Pair) Doubled() *Pair { return p.Zoomed(2) }

// Zoomed returns the images at zoom times their size, without the truth. It does not smooth them, so zoom should be at least a half.
func (p *Pair) Zoomed(zoom float64) *Pair {
	return &Pair{Name: p.Name, Left: p.Left.scaled(zoom), Right: p.Right.scaled(zoom), eightBits: !p.deep()}
}

// halved is scaled(0.5): the mean of each four pixels.
func (m *Image) halved() *Image {
	out := &Image{Width: (m.Width + 1) / 2, Height: (m.Height + 1) / 2}
	out.Pix = make([]uint16, out.Width*out.Height*Channels)
	parallel.For(out.Height, func(_, y int) {
		above, below, to := m.span(2*y, 0, m.Width), m.span(min(2*y+1, m.Height-1), 0, m.Width), out.span(y, 0, out.Width)
		for i := 0; i < len(to); i += Channels {
			a, b := 2*i, min(2*i+Channels, len(above)-Channels)
			for c := range Channels {
				to[i+c] = uint16((uint32(above[a+c]) + uint32(above[b+c]) + uint32(below[a+c]) + uint32(below[b+c]) + 2) / 4)
			}
		}
	})
	return out
}

func (m *Image) scaled(zoom float64) *Image {
	out := &Image{Width: int(float64(m.Width)*zoom + 0.5), Height: int(float64(m.Height)*zoom + 0.5)}
	out.Pix = make([]uint16, out.Width*out.Height*Channels)
	parallel.For(out.Height, func(_, y int) {
		for x := range out.Width {
			for c, v := range m.interpolate((float64(x)+0.5)/zoom-0.5, (float64(y)+0.5)/zoom-0.5) {
				out.Pix[(y*out.Width+x)*Channels+c] = uint16(v + 0.5)
			}
		}
	})
	return out
}

// interpolate returns the colour between pixels, bilinearly. The border's colours go on outside the image.
func (m *Image) interpolate(x, y float64) (rgb [Channels]float32) {
	x, y = min(max(x, 0), float64(m.Width-1)), min(max(y, 0), float64(m.Height-1))
	left, top := int(x), int(y)
	right, bottom := min(left+1, m.Width-1), min(top+1, m.Height-1)
	across, down := float32(x-float64(left)), float32(y-float64(top))
	above, below := m.span(top, 0, m.Width), m.span(bottom, 0, m.Width)
	for c := range rgb {
		a := float32(above[left*Channels+c])*(1-across) + float32(above[right*Channels+c])*across
		b := float32(below[left*Channels+c])*(1-across) + float32(below[right*Channels+c])*across
		rgb[c] = a + (b-a)*down
	}
	return rgb
}
