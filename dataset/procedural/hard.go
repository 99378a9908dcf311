package procedural

import "math"

// This file adds what models get wrong unless they see much of it: the sky, glass, shade, thin and small things, and poor cameras.

// lookUp returns a low horizon, and lets the street go on below the image, which then shows its roofs and the sky.
func (b *builder) lookUp() (horizon float32) {
	horizon = b.height * b.between(0.6, 1.2)
	b.height = horizon + 0.7*b.height
	return horizon
}

// hardStreet adds bare trees, shrubs, wire fences and near vehicles to ground whose disparity reaches nearest.
func (b *builder) hardStreet(ground linear, nearest float32) {
	stand := func(thing func(x, foot, disparity, scale float32), d float32) {
		x := b.width * b.Float32()
		thing(x, (d-ground.at(x, 0))/ground.y, d, d/ground.y)
	}
	if b.chance(0.35) {
		stand(b.branches, b.spread(0.1, 0.8)*nearest)
	}
	if b.chance(0.45) {
		stand(b.shrub, b.between(0.2, 1)*nearest)
	}
	if b.chance(0.15) {
		stand(b.wireFence, b.between(0.3, 0.9)*nearest)
	}
	parked := func(x, foot, disparity, scale float32) {
		b.shadow(ground, x, foot, scale)
		b.vehicle(x, foot, disparity, scale)
	}
	for b.chance(0.45) {
		stand(parked, b.between(0.3, 1.1)*nearest)
	}
}

// shadow darkens the ground below a vehicle.
func (b *builder) shadow(ground linear, x, foot, scale float32) {
	s := b.shape(x, foot-0.05*scale, scale*b.between(0.6, 1.3), scale*b.between(0.06, 0.15), b.within(0.08), finish{plain: 0.7})
	s.plane, s.rounding, s.material.base = ground, 0.05*scale, s.material.base.times(b.spread(0.03, 0.2))
	s.plane.constant += 0.05
	b.add(s)
}

// shrub adds layers of leaves, with gaps that show the darker ones behind.
func (b *builder) shrub(x, foot, disparity, scale float32) {
	radius := least(scale*b.spread(0.5, 1.5), 0.4*b.width)
	leaf, slope := b.spread(0.15, 0.6), b.within(0.3)*disparity/radius
	for light := float32(1); light > 0.3; light *= b.between(0.4, 0.7) {
		s := b.shape(x+b.within(0.3)*radius, foot-radius*b.between(0.5, 0.9), radius*b.between(0.7, 1.3), radius, 0, finish{shadowed: 0.4})
		s.plane, s.rounding = through(x, foot, disparity, slope, 0), 0.7*radius
		s.ragged, s.gaps = radius*b.spread(0.05, 0.2), b.within(0.7)+light-1
		s.bumps, s.relief = newLayer(b.dice, smoothly.pick(b.dice), leaf, 1, b.within(math.Pi)), disparity*b.spread(0.005, 0.03)
		s.material.base, s.material.roughness = s.material.base.times(light), b.between(0.15, 0.35)
		b.add(s)
		disparity *= b.between(0.8, 0.96)
	}
}

// wireFence adds a mesh that is too fine to see, and its posts.
func (b *builder) wireFence(x, foot, disparity, scale float32) {
	length, height := least(scale*b.between(0.7, 2), 0.5*b.width), scale*b.between(0.7, 1.4)
	s := b.shape(x, foot-height/2, length, height/2, b.within(0.15), finish{plain: 0.3, upright: true})
	s.plane, s.clarity = through(x, foot, disparity, b.within(least(0.3*disparity/length, 0.15)), 0), b.between(0.3, 0.49)
	b.add(s)
	for range 2 + b.IntN(3) {
		post := x + b.within(length)
		b.pole(post, foot, height, most(scale*b.spread(0.01, 0.03), 0.7), s.plane.at(post, foot)+0.2)
	}
}

// hardRoom adds furniture and clutter.
func (b *builder) hardRoom(far, near float32) {
	for range b.count(0.3, 3) {
		b.furniture(b.between(0, 1.1)*b.width, b.Float32()*b.height, b.spread(20, 110), b.between(far, near))
	}
	b.scatter(b.count(1, 20), far, near)
}

// harden gives a scene a true sky, and now and then deep shade, or something small that is far in front of the rest.
func (b *builder) harden() {
	if b.chance(0.4) {
		shaded, light := b.between(0.2, 0.7), b.spread(0.05, 0.4)
		for i := range b.surfaces {
			if m := &b.surfaces[i].material; b.chance(shaded) {
				m.base, m.gloss = m.base.times(light), m.gloss*sqrt(light)
			}
		}
	}
	b.surfaces[0].material = b.sky()
	if b.chance(0.15) {
		b.add(b.object(b.width*b.Float32(), b.height*b.Float32(), b.spread(6, 25), b.between(0.5, 1)*b.nearest))
	}
}

// sky is white, grey or blue, often with clouds, and mostly brighter than what stands before it.
func (b *builder) sky() material {
	m := newMaterial(b.dice, finish{plain: 1}, 0, 0.1)
	blue := b.spread(0.02, 0.5)
	m.base, m.roughness = colour{1 - blue, 1 - blue/2, 1}.times(b.spread(0.6, 2.5)), 0
	m.pattern, m.contrast = newLayer(b.dice, smoothly.pick(b.dice), b.spread(1, 5), b.spread(1, 4), math.Pi/2), b.spread(0.002, 0.15)
	return m
}

// furniture adds a board that recedes, as a table, a seat or a shelf does, with thin legs below its front edge.
func (b *builder) furniture(x, y, size, disparity float32) {
	depth, turn := size*b.spread(0.05, 0.4), b.within(0.3)
	board := b.shape(x, y-depth, size, depth, turn, finish{plain: 0.5, glossy: 0.3, shadowed: 0.2, upright: true})
	board.plane = through(x, y, disparity, b.within(0.1)*disparity/size, least(0.12*disparity/depth, 0.4))
	b.add(board)
	sin, cos := sincos(turn)
	length, radius := size*b.between(0.5, 2), b.spread(0.7, 5)
	for range 2 + b.IntN(4) {
		along := b.within(size)
		legX, top := x+along*cos, y+along*sin
		b.pole(legX, top+length, length, radius, board.plane.at(legX, top-2*depth*b.Float32()))
	}
}

// branches adds a tree without leaves.
func (b *builder) branches(x, foot, disparity, scale float32) {
	height, radius := scale*b.between(1.5, 4), most(scale*b.spread(0.02, 0.1), 0.7)
	b.pole(x, foot, height, radius, disparity)
	for range 3 + b.IntN(8) {
		angle, reach := b.within(1.2)-math.Pi/2, height*b.between(0.1, 0.3)
		sin, cos := sincos(angle)
		s := b.shape(x+reach*cos, foot-height*b.between(0.4, 1)+reach*sin, reach, most(radius*b.spread(0.15, 0.6), 0.5), angle, finish{plain: 0.5})
		s.plane, s.material.base = through(x, s.y, disparity, b.within(0.03), 0), s.material.base.times(0.5)
		b.add(s)
	}
}

// spoil makes a few pairs of cameras dim, or out of line.
func spoil(cameras *[2]camera, r dice) {
	if r.chance(0.1) {
		light, noise := r.spread(0.1, 0.5), r.spread(0.003, 0.02)
		for i, c := range cameras {
			cameras[i].exposure, cameras[i].noise = c.exposure.times(light), noise
		}
	}
	if r.chance(0.08) {
		cameras[1].drop.constant += r.within(2)
	}
}
