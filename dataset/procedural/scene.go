package procedural

import "math"

// A scene is surfaces. The first is the sky, which lies behind the others.
type scene struct {
	surfaces []surface
	nearest  float32 // no disparity is greater
	indoors  bool
}

// A builder draws a scene. The image is a window of a wider view, so the horizon may lie outside it.
type builder struct {
	dice
	scene
	width, height float32
	saturation    float32
	plain         float32 // the chance that a surface has next to no texture
	crowd         float32 // scales the number of objects with the image's area
	hard          bool    // the scene has the things of hard.go
}

func newScene(width, height, labels int, r dice, hard bool) *scene {
	b := &builder{dice: r, hard: hard, width: float32(width), height: float32(height), saturation: r.between(0.15, 0.9), plain: r.between(0.05, 0.45)}
	b.nearest, b.crowd = float32(labels-1), sqrt(b.width*b.height/(384*160))
	if r.chance(0.22) { // a short baseline
		b.nearest *= r.spread(0.1, 0.5)
	}
	sky := newMaterial(r, finish{plain: 0.7}, 0, 0.3)
	sky.base = colour{0.8, 0.9, 1}.times(r.spread(0.3, 1.6))
	b.add(surface{material: sky})
	switch kind := r.Float32(); {
	case kind < 0.4:
		b.street()
	case kind < 0.75:
		b.indoors = true
		b.room()
	default:
		b.cloud()
	}
	if hard {
		b.harden()
	}
	return &b.scene
}

func (b *builder) count(low, high float32) int { return int(b.crowd*b.spread(low, high) + b.Float32()) }

func (b *builder) add(s surface) { b.surfaces = append(b.surfaces, s) }

// addPlane adds a surface without end. Its material has its own size at (x, y).
func (b *builder) addPlane(x, y, disparity, slopeX, slopeY float32, f finish) *surface {
	b.add(surface{x: x, y: y, plane: through(x, y, disparity, slopeX, slopeY), material: newMaterial(b.dice, f, 0, b.saturation)})
	s := &b.surfaces[len(b.surfaces)-1]
	if slope := sqrt(slopeX*slopeX + slopeY*slopeY); slope > 1e-3 { // it ends at its horizon
		s.sides = []linear{through(x, y, (disparity+1)/slope, slopeX/slope, slopeY/slope)}
	}
	return s
}

// street is ground with house fronts, vehicles, trees, poles and fences on it. Their sizes are in heights of the camera.
func (b *builder) street() {
	horizon, vanishing := b.height*b.between(-0.45, 0.85), b.width*b.between(-0.7, 1.7)
	if b.hard && b.chance(0.35) {
		horizon = b.lookUp()
	}
	slope := least(b.spread(0.15, 0.55), 0.9*b.nearest/(b.height-horizon)) // the baseline over the camera's height
	roll, own := b.within(0.06)*slope, b.between(0.4, 1)*(b.height-horizon)
	ground := b.addPlane(b.width/2, horizon+own, slope*own, roll, slope, finish{plain: b.plain, glossy: 0.08, shadowed: 0.5, upright: true})
	if b.chance(0.5) {
		b.roughen(ground, b.spread(0.05, 0.5))
	}
	floor := ground.plane
	for range b.count(1, 6) { // markings, pavements and verges
		x, y := b.width*b.Float32(), b.between(most(horizon, 0), b.height)
		strip := b.shape(x, y, b.spread(30, 400), b.spread(1, 40), float32(math.Atan2(float64(y-horizon), float64(x-vanishing)))+b.within(0.1), finish{plain: b.plain, shadowed: 0.3, upright: true})
		lift := 1 + b.spread(0.002, 0.07)
		strip.plane = linear{floor.x * lift, floor.y * lift, floor.constant * lift}
		b.add(strip)
	}
	for _, side := range []float32{-1, 1} {
		if b.chance(0.65) {
			b.houseFront(vanishing, horizon, side*slope/b.spread(1.5, 12), slope)
		}
	}
	distant := b.spread(1, 2+0.15*b.nearest)
	far := b.addPlane(b.width/2, horizon, distant, b.within(distant)/b.width, 0, finish{plain: b.plain, shadowed: 0.3, upright: true})
	if b.chance(0.6) || b.hard && b.chance(0.6) { // it ends below the sky
		far.sides, far.ragged = []linear{through(0, horizon-b.spread(10, 300), 0, 0, 1)}, b.spread(1, 20)
		b.roughen(far, distant*b.spread(0.01, 0.1))
	}
	for range b.count(3, 16) {
		x, d := b.between(-0.1, 1.2)*b.width, b.spread(1+0.03*b.nearest, least(1.5*slope*(b.height-horizon)+10, 0.8*b.nearest))
		foot, scale := (d-floor.at(x, 0))/floor.y, d/slope
		switch kind := b.Float32(); {
		case kind < 0.3:
			b.vehicle(x, foot, d, scale)
		case kind < 0.55:
			b.tree(x, foot, d, scale)
		case kind < 0.75:
			height := scale * b.between(0.5, 4)
			b.pole(x, foot, height, most(scale*b.spread(0.015, 0.1), 0.7), d)
			if b.chance(0.4) {
				b.add(b.object(x, foot-height, scale*b.between(0.1, 0.35), d+0.2))
			}
		case kind < 0.83:
			height := scale * b.between(0.25, 0.7)
			fence := b.shape(x, foot-height, scale*b.between(0.5, 3), height, b.within(0.1), finish{plain: 0.5})
			fence.plane = through(x, foot, d, b.within(0.1), 0)
			b.cutBars(&fence, b.within(0.05))
			b.add(fence)
		default:
			size := scale * b.spread(0.15, 1.2)
			b.add(b.object(x, foot-0.7*size, size, d))
		}
	}
	if b.hard {
		b.hardStreet(floor, slope*(b.height-horizon))
	}
}

// houseFront adds a wall along the street, whose disparity changes by slope with each column.
func (b *builder) houseFront(vanishing, horizon, slope, groundSlope float32) {
	x := vanishing + slope/abs(slope)*b.between(150, 500)
	wall := b.addPlane(x, horizon, slope*(x-vanishing), slope, b.within(0.01), finish{plain: b.plain, glossy: 0.1, shadowed: 0.3, upright: true})
	rise := slope / groundSlope * b.between(-0.6, 5) // of its top, which runs to the vanishing point
	norm := sqrt(1 + rise*rise)
	wall.sides = append(wall.sides, through(vanishing, horizon, 0, rise/norm, 1/norm))
	if b.chance(0.4) { // a hedge
		wall.ragged = b.spread(2, 15)
		b.roughen(wall, b.spread(0.2, 1.5))
	}
}

// vehicle adds a glossy body with dark windows above it, and wheels below.
func (b *builder) vehicle(x, foot, disparity, scale float32) {
	length, height := scale*b.between(0.5, 1.4), scale*b.between(0.22, 0.4)
	body := b.shape(x, foot-1.35*height, length, height, b.within(0.08), finish{plain: 0.75, upright: true})
	body.plane, body.rounding = through(x, foot, disparity, b.within(0.03), b.between(0, 0.04)), height*b.between(0.3, 0.9)
	body.bulge = disparity * b.between(0.01, 0.06)
	turn := b.sign()
	body.creases = []crease{{through(x+b.within(0.6)*length, foot, 0, turn, 0), -least(b.spread(0.02, 0.25), 0.3*disparity/length), b.within(0.4)}}
	body.material.polish(b.dice, b.spread(0.03, 0.35))
	if b.hard && b.chance(0.35) { // black paint shows little but what it reflects
		body.material.base = body.material.base.times(b.spread(0.04, 0.3))
	}

	cabin := b.shape(x+b.within(0.15)*length, foot-2.6*height, 0.75*length, 0.8*height, b.within(0.08), finish{plain: 0.8})
	cabin.plane = through(x, foot-2.2*height, disparity, body.plane.x, least(b.between(0.02, 0.15), 0.1*disparity/height))
	cabin.rounding, cabin.creases, cabin.material.base = 0.5*height, body.creases, cabin.material.base.times(0.3)
	cabin.material.polish(b.dice, b.spread(0.02, 0.3))
	frame := cabin
	frame.hollow, frame.material, frame.plane.constant = most(0.15*height, 1.5), body.material, cabin.plane.constant+0.1
	if b.hard && b.chance(0.6) {
		cabin.clarity = b.between(0.1, 0.49)
	}
	if b.hard && b.chance(0.7) {
		body.sheen, frame.sheen = height*b.spread(0.1, 0.6), frame.hollow
	}
	b.surfaces = append(b.surfaces, body, cabin, frame)
	for range 2 + b.IntN(4) { // wheels, lamps and plates
		size := height * b.between(0.15, 0.45)
		part := b.shape(x+b.within(0.75)*length, foot-b.between(0.4, 1.7)*height, size*b.between(0.7, 1.8), size, 0, finish{plain: 0.3, upright: true})
		part.plane, part.rounding, part.creases = body.plane, size*b.Float32(), body.creases
		part.plane.constant += 0.75 * body.bulge
		b.add(part)
	}
}

// tree adds a bush, or a crown on a trunk.
func (b *builder) tree(x, foot, disparity, scale float32) {
	radius, trunk := scale*b.spread(0.3, 1.6), float32(0)
	if b.chance(0.5) {
		trunk = scale * b.between(0.7, 2)
		b.pole(x, foot, trunk+radius, most(scale*b.spread(0.03, 0.15), 0.7), disparity)
	}
	crown := b.shape(x, foot-trunk-0.7*radius, radius*b.between(0.8, 1.5), radius, 0, finish{shadowed: 0.5})
	crown.plane, crown.rounding, crown.bulge = through(x, foot, disparity, b.within(0.03), b.within(0.03)), 0.8*radius, disparity*b.between(0.02, 0.12)
	crown.ragged, crown.material.roughness = radius*b.spread(0.05, 0.4), b.between(0.15, 0.35)
	crown.bumps, crown.relief = newLayer(b.dice, smoothly.pick(b.dice), b.spread(0.15, 0.8), 1, b.within(math.Pi)), disparity*b.spread(0.003, 0.025)
	b.add(crown)
}

func (b *builder) pole(x, foot, height, radius, disparity float32) {
	s := b.shape(x, foot-height/2, radius, height/2, b.within(0.06), finish{plain: 0.5, upright: true})
	s.plane, s.rounding, s.bulge = through(x, foot, disparity, 0, b.within(0.005)), radius, least(0.1*radius, 1)
	b.add(s)
}

// room is walls, a floor and perhaps a ceiling, with things on the walls and in front of them.
func (b *builder) room() {
	near := b.between(0.15, 0.95) * b.nearest
	far := near * b.between(0.1, 0.7)
	f := finish{plain: 1.4 * b.plain, glossy: 0.1, shadowed: 0.2, upright: true}
	wall := b.addPlane(b.width/2, b.height/2, far, b.within(0.6)*far/b.width, b.within(0.3)*far/b.width, f).plane
	for range b.count(0.5, 6) { // pictures, doors and shelves
		s := b.shape(b.between(0, 1.1)*b.width, b.Float32()*b.height, b.spread(4, 90), b.spread(4, 90), b.within(0.08), f)
		s.plane = wall
		s.plane.constant += b.spread(0.02, 1+far/20)
		b.add(s)
	}
	for _, side := range []struct{ x, y, chance float32 }{{0, 1, 0.65}, {0, -1, 0.15}, {1, 0, 0.3}, {-1, 0, 0.3}} {
		if b.chance(side.chance) {
			extent, share := abs(side.x)*b.width+abs(side.y)*b.height, b.between(0.15, 1) // of the image that it fills
			slope := least((near-far)*b.between(0.4, 1)/(share*extent), 0.45)
			x, y := b.width*(0.5+side.x*(0.5-share/2)), b.height*(0.5+side.y*(0.5-share/2))
			b.addPlane(x, y, far+slope*share*extent/2, slope*(side.x+b.within(0.15)*side.y), slope*(side.y+b.within(0.15)*side.x), f)
		}
	}
	b.scatter(b.count(2, 22), far, near)
	if b.hard {
		b.hardRoom(far, near)
	}
}

// cloud is objects at any angle before an uneven background.
func (b *builder) cloud() {
	near := b.between(0.1, 0.95) * b.nearest
	far := near * b.spread(0.05, 0.7)
	ground := b.addPlane(b.width/2, b.height/2, far, b.within(0.9)*far/b.width, b.within(0.7)*far/b.height, finish{plain: b.plain / 2, shadowed: 0.3})
	if b.chance(0.6) {
		b.roughen(ground, far*b.spread(0.01, 0.1))
	}
	b.scatter(b.count(6, 40), far, near)
}

// scatter adds objects, some of them in groups at about one depth.
func (b *builder) scatter(objects int, far, near float32) {
	var x, y, d float32
	for i := range objects {
		size := b.spread(6, 100)
		if i == 0 || b.chance(0.6) {
			x, y, d = b.between(0, b.width+near/2), b.Float32()*b.height, b.between(far, near)
		} else {
			x, y, d = x+b.within(40), y+b.within(40), clamp(d*(1+b.within(0.08)), far, near)
		}
		b.add(b.object(x, y, size, d))
	}
}
