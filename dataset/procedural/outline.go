package procedural

import (
	"slices"

	"github.com/liftcrf/liftcrf/disparity"
)

// widen lets each surface reach one pixel further where it stands well before another. A laser scanner's beam is wider than a pixel,
// and the nearer surface answers. Exact outlines beside such truth teach a network to miss the rims of cars, poles and leaves.
// Unknown pixels stay so.
func widen(m *disparity.Map) {
	const step = 3 // the least difference in disparity
	before := slices.Clone(m.Pix)
	for y := range m.Height {
		for x := range m.Width {
			own := before[y*m.Width+x]
			for row := max(y-1, 0); row < min(y+2, m.Height); row++ {
				for _, d := range before[row*m.Width+max(x-1, 0) : row*m.Width+min(x+2, m.Width)] {
					if d > own+step && d > m.Pix[y*m.Width+x] {
						m.Pix[y*m.Width+x] = d
					}
				}
			}
		}
	}
}
