package main

// Registers are virtual: a routine takes as many as it likes, and each machine fits them into its own.
type (
	integer int // a pointer, an offset or a count
	vector  int // of float32, or of other 32 bits
)

// An address is base + index*scale + offset, in bytes. A scale of 0 means no index.
type address struct {
	base, index   integer
	scale, offset int
}

func at(base integer, offset int) address { return address{base: base, offset: offset} }

// An operation sets each lane of dst from those of a and b.
type operation int

const (
	add operation = iota
	subtract
	multiply
	divide
	minimum       // a NaN in b comes through
	maximum       // likewise
	accumulate    // dst += a·b
	deduct        // dst -= a·b
	wherePositive // b where a > 0, and otherwise 0
	move          // a
	toFloat       // the number that a's bits are as an integer
	toInteger     // the nearest to a, and of two the even one
	root          // √a
	and
	or

	// These take integers. The bytes of a are from 0 to 127, and those of b from -127 to 127.
	dotBytes         // dst += the dot product of four bytes; not every processor has it
	dotPairs         // each 16 bits of dst = the dot product of two bytes
	addHalves        // each 16 bits apart
	accumulateHalves // dst += both halves of a

	// These take two signed integers of 16 bits in each lane. Sums and differences saturate.
	addShorts
	subtractShorts
	multiplyShorts
	minimumShorts
	minimumUnsigned // these two take them without a sign
	maximumUnsigned
)

// A mix takes half of the lanes of two vectors a and b, and the same mix with second set takes the other half.
type mix struct {
	kind     mixKind
	distance int
	second   bool
}

type mixKind int

const (
	trade mixKind = iota // runs of so many lanes, from a and b in turn: the even runs of each, or the odd ones
	zip                  // lanes from a and b in turn: the lower half of each, or the upper one
	unzip                // the even lanes of a and then of b, or the odd ones
)

// source returns where a lane comes from, among a's lanes and then b's.
func (m mix) source(lane, lanes int) int {
	second := 0
	if m.second {
		second = 1
	}
	switch m.kind {
	case zip:
		return lane%2*lanes + second*lanes/2 + lane/2
	case unzip:
		return 2*lane + second
	}
	return lane/m.distance%2*lanes + lane&^m.distance + second*m.distance
}

// A machine is the little that the kernels need of a processor.
type machine interface {
	begin(name, signature string)
	end()
	argument(dst integer, name string)
	floatArgument(dst vector, name string) // to all lanes
	result(name string, src vector)        // from the first lane

	loadInteger(dst integer, src address)
	loadOffset(dst integer, src address) // of 32 bits, with a sign
	locate(dst integer, a address)       // dst = the address itself
	retreat(p, by integer)               // p -= by
	prefetch(p integer)
	clear(dst integer)
	repeat(count integer, body func()) // count is positive, and is used up
	unlessNegative(x integer, body func())
	untilNegative(x integer, body func())

	constant(dst vector, x float32)
	load(dst vector, src address)
	broadcast(dst vector, src address)
	store(dst address, src vector)
	operate(o operation, dst, a, b vector)
	whereGreater(dst, a, b, value vector) // dst = value where a > b; elsewhere it stays
	shift(dst, src vector, bits int)      // to the left, or to the right if bits is negative
	mix(m mix, dst, a, b vector)
	exchange(dst, src vector, distance int) // lane i of dst = lane i XOR distance of src
}

// A target is an instruction set.
type target struct {
	name             string // as in package isa
	lanes, registers int
	filterWidth      int  // the most vectors of pixels for which a filter has registers
	dotBytes         bool // whether some of its processors have that operation
}

// A routine writes assembly for a target, in expressions.
type routine struct {
	machine
	target
	taken   int
	hoisted map[float32]vector
}

func (r *routine) bytes() int { return 4 * r.lanes }

func (r *routine) integer() integer { r.taken++; return integer(r.taken) }
func (r *routine) vector() vector   { r.taken++; return vector(r.taken) }

func (r *routine) arg(name string) integer {
	x := r.integer()
	r.argument(x, name)
	return x
}

// floatArg returns a float argument in all lanes.
func (r *routine) floatArg(name string) vector {
	v := r.vector()
	r.floatArgument(v, name)
	return v
}

func (r *routine) zero() integer {
	x := r.integer()
	r.clear(x)
	return x
}

func (r *routine) pointer(a address) integer {
	p := r.integer()
	r.locate(p, a)
	return p
}

func (r *routine) advance(p, by integer)     { r.locate(p, address{p, by, 1, 0}) }
func (r *routine) step(p integer, bytes int) { r.locate(p, at(p, bytes)) }

// inBlocks calls body for as many items as an argument says: for so many at a time that their sums hide each other's latency, and then for single ones.
func (r *routine) inBlocks(count string, body func(items int)) {
	size, left := r.registers/8, r.arg(count)
	r.step(left, -size)
	r.untilNegative(left, func() {
		body(size)
		r.step(left, -size)
	})
	r.step(left, size-1)
	r.untilNegative(left, func() {
		body(1)
		r.step(left, -1)
	})
}

// several returns so many results of a function.
func several(n int, of func(i int) vector) (all []vector) {
	for i := range n {
		all = append(all, of(i))
	}
	return all
}

// eachVector runs body as often as the argument "vectors" says, with copies of the pointers that move along.
func (r *routine) eachVector(body func(p []integer), pointers ...integer) {
	moving := make([]integer, len(pointers))
	for i, p := range pointers {
		moving[i] = r.pointer(at(p, 0))
	}
	r.repeat(r.arg("vectors"), func() {
		body(moving)
		for _, p := range moving {
			r.step(p, r.bytes())
		}
	})
}

func (r *routine) read(a address) vector {
	v := r.vector()
	r.load(v, a)
	return v
}

func (r *routine) do(o operation, a, b vector) vector {
	v := r.vector()
	r.operate(o, v, a, b)
	return v
}

func (r *routine) shifted(v vector, bits int) vector {
	result := r.vector()
	r.shift(result, v, bits)
	return result
}

// spread returns a vector with one number from memory in all lanes.
func (r *routine) spread(a address) vector {
	v := r.vector()
	r.broadcast(v, a)
	return v
}

// mixed returns both halves of a mix.
func (r *routine) mixed(kind mixKind, distance int, a, b vector) (first, second vector) {
	first, second = r.vector(), r.vector()
	r.mix(mix{kind, distance, false}, first, a, b)
	r.mix(mix{kind, distance, true}, second, a, b)
	return first, second
}

// variable returns a new vector that starts as x.
func (r *routine) variable(x float32) vector {
	v := r.vector()
	r.constant(v, x)
	return v
}

// number returns a vector of x, which must not be changed.
func (r *routine) number(x float32) vector {
	if v, ok := r.hoisted[x]; ok {
		return v
	}
	return r.variable(x)
}

// hoist keeps x in a register from here on, if the target has enough.
func (r *routine) hoist(x float32) {
	if r.registers >= 32 {
		r.hoisted[x] = r.number(x)
	}
}

// reduce returns a vector in which each lane is the sum, or the maximum, of all of v's.
func (r *routine) reduce(o operation, v vector) vector {
	for distance := r.lanes / 2; distance > 0; distance /= 2 {
		other := r.vector()
		r.exchange(other, v, distance)
		v = r.do(o, v, other)
	}
	return v
}
