package procedural

import "math"

// A surface is described as the left camera sees it: by its outline in the image, and its disparity within that.
type surface struct {
	x, y  float32 // the centre, where the material has its own size
	plane linear  // of the disparity

	sides    []linear // each is the distance in pixels from one side, positive within; without sides, the surface has no end
	rounding float32  // the radius of the corners
	ragged   float32  // how many pixels the bumps move the outline
	gaps     float32  // if not 0, the surface has a gap wherever its bumps, whose variance is 1, are lower than this
	hollow   float32  // if not 0, only a rim of this width remains
	bars     []bars   // if there are any, only they remain
	clarity  float32  // the share of the light from behind that passes, as through glass; under a half
	sheen    float32  // within this distance of its upper outline, a glossy surface reflects more and more, as a car's roof does

	bulge   float32 // the disparity that the surface gains within the rounding
	relief  float32 // the disparity that the bumps add
	bumps   layer
	creases []crease

	material material
}

// bars are parallel strips, as in a fence.
type bars struct {
	across        linear // in periods
	period, width float32
}

// A crease folds a surface along a line, as between two faces of a box.
type crease struct {
	beyond       linear  // the distance past the line
	slope, shade float32 // what the disparity gains with each pixel of it, and the change of brightness
}

// A point of a surface.
type point struct {
	x, disparity float32
	inside       float32 // the distance to the outline, negative outside it
	shade        float32 // a factor on the material's colour
}

// span returns the columns of a row, among those from 0 to last, beyond which the surface has no part.
func (s *surface) span(y float32, last int) (from, to int) {
	low, high, margin := float32(-1), float32(last), 2*s.ragged+2
	for _, side := range s.sides {
		switch reach := side.at(0, y) + margin; {
		case side.x > 1e-6:
			low = most(low, -reach/side.x)
		case side.x < -1e-6:
			high = least(high, -reach/side.x)
		case reach < 0:
			return 0, -1
		}
	}
	if low > high {
		return 0, -1
	}
	return floor(low), floor(high) + 1
}

func (s *surface) at(x, y float32) point {
	p := point{x: x, disparity: s.plane.at(x, y), inside: math.MaxInt16, shade: 1}
	var corner float32
	for _, side := range s.sides {
		distance := side.at(x, y)
		within := most(s.rounding-distance, 0)
		p.inside, corner = least(p.inside, distance), corner+within*within
	}
	if corner > 0 {
		p.inside = s.rounding - sqrt(corner)
	}
	if s.bulge != 0 {
		height := 1 - least(corner/(s.rounding*s.rounding), 1)
		height = sqrt(height+0.1) - 0.316 // nearly a sphere's, with a finite slope at the rim
		p.disparity, p.shade = p.disparity+s.bulge*height, 0.75+0.4*height
	}
	if s.bumps.texture != nil {
		bumps := s.bumps.at(x, y, 1)
		outline, height := bumps.channel(0), bumps.channel(1)
		p.inside, p.disparity = p.inside+s.ragged*clamp(outline, -2, 2), p.disparity+s.relief*height
		if s.gaps != 0 {
			const steepness = 4 // about the pixels in which the bumps change by 1
			p.inside = least(p.inside, steepness*(outline-s.gaps))
		}
		p.shade *= 1 + least(0.1*s.relief, 0.15)*height
	}
	if s.hollow > 0 {
		p.inside = least(p.inside, s.hollow-p.inside)
	}
	if len(s.bars) > 0 {
		nearest := float32(math.MinInt16)
		for _, b := range s.bars {
			phase := b.across.at(x, y)
			nearest = most(nearest, b.width/2-b.period*abs(phase-float32(floor(phase))-0.5))
		}
		p.inside = least(p.inside, nearest)
	}
	if s.clarity > 0 { // glass covers each pixel in part, as an outline does
		p.inside = least(p.inside, 0.5-s.clarity)
	}
	for _, c := range s.creases {
		if beyond := c.beyond.at(x, y); beyond > -0.5 {
			p.disparity, p.shade = p.disparity+c.slope*most(beyond, 0), p.shade*(1+c.shade*least(beyond+0.5, 1))
		}
	}
	return p
}

// radiance returns the light that a point sends to the left camera, 0, or to the right one, 1.
func (s *surface) radiance(p point, y, camera float32) colour {
	const far = 2 // keeps the texture finite at the horizon
	shrink := (most(s.plane.at(s.x, s.y), 0) + far) / (most(s.plane.at(p.x, y), 0) + far)
	m := &s.material
	c := m.matt((p.x-s.x)*shrink, (y-s.y)*shrink, shrink*sqrt(shrink)).times(p.shade)
	if m.gloss > 0 {
		seen := most(m.reflection.at(p.x-camera*p.disparity*(1-m.reflected), y, 1).channel(0)+0.5, 0)
		if s.sheen > 0 && p.inside < s.sheen && y < s.y {
			const grazing = 4
			seen += (seen + 0.5) * grazing * (1 - p.inside/s.sheen)
		}
		c = c.plus(colour{0.9, 1, 1.1}.times(m.gloss * seen))
	}
	return c
}
