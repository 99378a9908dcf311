package dataset

import (
	"image"

	"github.com/liftcrf/liftcrf/disparity"
)

// Shifted returns the pair with its right image moved so that the disparity least becomes 0, and with its truth and hints
// lowered to match. For a negative least, both images gain as many columns, so that no pixel loses its match.
// [Pair.Unshifted] and [Pair.Restore] lead back.
func (p *Pair) Shifted(least int) *Pair {
	if least == 0 {
		return p
	}
	added := max(-least, 0) // on the left of the left image
	window := image.Rect(-added, 0, p.Left.Width, p.Left.Height)
	lowered := func(m *disparity.Map) *disparity.Map { return padded(m, added, float32(-least)) }
	shifted := &Pair{
		Name: p.Name, Left: p.Left.crop(window), Right: p.Right.crop(window.Sub(image.Pt(least, 0))),
		Truth: lowered(p.Truth), Hints: lowered(p.Hints), Notes: p.Notes, EightBits: p.EightBits, unshifted: p, least: least,
	}
	if p.unaligned != nil {
		shifted.unaligned = p.unaligned.crop(window.Sub(image.Pt(least, 0)))
	}
	for _, part := range p.Parts {
		shifted.Parts = append(shifted.Parts, Part{part.Name, lowered(part.Truth)})
	}
	p.normalise() // without the added columns
	shifted.measure.Do(func() { shifted.left, shifted.right = p.left, p.right })
	return shifted
}

// padded returns a copy of a map with unknown columns on its left, and with an offset on its values.
func padded(m *disparity.Map, columns int, offset float32) *disparity.Map {
	if m == nil {
		return nil
	}
	wide := disparity.New(m.Width+columns, m.Height)
	for i, d := range m.Pix {
		wide.Pix[i+(i/m.Width+1)*columns] = d + offset
	}
	return wide
}

// ShiftMaps takes the disparities and the confidence of [Pair.Unshifted], and returns those of p. It undoes [Pair.Restore] and [Pair.Trim].
func (p *Pair) ShiftMaps(disparities, confidence *disparity.Map) (*disparity.Map, *disparity.Map) {
	if p.least == 0 {
		return disparities, confidence
	}
	added := max(-p.least, 0)
	return padded(disparities, added, float32(-p.least)), padded(confidence, added, 0)
}

// Unshifted returns the pair that p was shifted from for [Capture.MinDisparity], or else p.
func (p *Pair) Unshifted() *Pair {
	if p.unshifted == nil {
		return p
	}
	return p.unshifted
}

// Shift returns the disparity of [Pair.Unshifted] that is 0 in p.
func (p *Pair) Shift() int { return p.least }

// Restore takes the disparities that were found for p, and returns those of [Pair.Unshifted]. Pixels outside either
// camera's view become unknown. It may change the map.
func (p *Pair) Restore(found *disparity.Map) *disparity.Map {
	if found = p.Trim(found); p.least != 0 {
		for i := range found.Pix {
			found.Pix[i] += float32(p.least)
		}
	}
	p.Unshifted().Rig.DropUnseen(found)
	return found
}

// Trim returns any map of p's left image without the columns that a negative [Capture.MinDisparity] has added.
func (p *Pair) Trim(m *disparity.Map) *disparity.Map {
	if p.least >= 0 {
		return m
	}
	window := p.Left.Bounds()
	window.Min.X = -p.least
	return m.Crop(window)
}
