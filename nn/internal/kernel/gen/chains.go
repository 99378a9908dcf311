package main

import "fmt"

// laneBytes is the size of a kernel.Lane, and where a kernel.Cost has its gradient.
const laneBytes = 64

// far is more than any sum of costs, and stays finite when those are added to it.
const far = 1e30

// The arrays of a kernel.Chain, in the order of the argument w.
const (
	unaries = iota
	labels
	beliefs
	marginals
	upstream
	carried
	gradients
	firstSpare
	secondSpare
	rises
	falls
	limits
)

// chains defines the routines of a kernel.Chain.
func (f *file) chains() string {
	define := func(name string, body func(link)) string {
		return f.define(name, "(w **float32, start, towards, nodeStep, costStep, labels, count, add int)", func(r *routine) { r.eachLink(body) })
	}
	return fmt.Sprintf("s.send[0], s.send[1] = %s, %s\ns.sendBack[0], s.sendBack[1] = %s, %s\n",
		define("sendAll", link.sendAll), define("sendActive", link.sendActive), define("sendAllBack", link.sendAllBack), define("sendActiveBack", link.sendActiveBack))
}

// A link is one edge of as many chains as a vector has lanes.
type link struct {
	*routine
	from, edge        integer // offsets: of the node that sends, and of the costs
	rise, fall, limit vector
	least             vector // of the beliefs at from, once those have been read
}

func (r *routine) eachLink(body func(link)) {
	l := link{routine: r, from: r.arg("start"), edge: r.zero()}
	r.repeat(r.arg("count"), func() {
		parts := r.zero()
		r.step(parts, laneBytes/r.bytes())
		r.repeat(parts, func() {
			l.rise, l.fall, l.limit = r.read(l.cost(rises, 0)), r.read(l.cost(falls, 0)), r.read(l.cost(limits, 0))
			l.least = r.variable(far)
			body(l)
			r.step(l.from, r.bytes())
			r.step(l.edge, r.bytes())
		})
		r.locate(l.from, address{l.from, r.arg("nodeStep"), 1, -laneBytes})
		r.locate(l.edge, address{l.edge, r.arg("costStep"), 1, -laneBytes})
	})
}

// A list gives the address of a label's lane, from its offset.
type list func(k integer) address

func (l link) list(field int, offsets ...integer) list {
	p := l.arg("w")
	l.loadInteger(p, at(p, 8*field))
	for _, offset := range offsets {
		l.advance(p, offset)
	}
	return func(k integer) address { return address{p, k, 1, 0} }
}

func (l link) source(field int) list { return l.list(field, l.from) }
func (l link) target(field int) list { return l.list(field, l.from, l.arg("towards")) }

func (l link) cost(field, offset int) address {
	a := l.list(field)(l.edge)
	a.offset = offset
	return a
}

// each runs body for all labels from the offset k on, in a direction. It returns the offset of the last.
func (l link) each(k integer, direction int, body func(k integer)) integer {
	l.repeat(l.arg("labels"), func() {
		body(k)
		l.step(k, direction*laneBytes)
	})
	l.step(k, -direction*laneBytes)
	return k
}

func (l link) addTo(place address, v vector) { l.store(place, l.do(add, l.read(place), v)) }

// deliverer returns the function that turns the cheapest way to reach a label into its message.
func (l link) deliverer() func(k integer, cost vector) {
	unary, belief, marginal, collect := l.target(unaries), l.target(beliefs), l.target(marginals), l.arg("add")
	return func(k integer, cost vector) {
		message := l.do(minimum, l.limit, l.do(subtract, cost, l.least))
		l.store(belief(k), l.do(add, l.read(unary(k)), message))
		l.unlessNegative(collect, func() { l.addTo(marginal(k), message) })
	}
}

// uncapped returns the gradient of a label's message where the cap did not decide it. Elsewhere it gives it to the cap.
func (l link) uncapped(k integer, cost vector) vector {
	all := l.do(add, l.read(l.target(upstream)(k)), l.read(l.target(carried)(k)))
	own := l.do(wherePositive, l.do(subtract, l.limit, l.do(subtract, cost, l.least)), all)
	l.addTo(l.cost(limits, laneBytes), l.do(subtract, all, own))
	return own
}

// finishBack takes the total from the first of the least beliefs, since each message has that subtracted, and sums the gradients.
func (l link) finishBack(total vector) {
	belief, own, sum := l.source(beliefs), l.source(carried), l.source(gradients)
	l.each(l.zero(), 1, func(k integer) {
		left := l.do(wherePositive, l.do(subtract, l.read(belief(k)), l.least), total)
		gradient := l.do(subtract, l.read(own(k)), l.do(subtract, total, left))
		l.operate(move, total, left, left)
		l.store(own(k), gradient)
		l.addTo(sum(k), gradient)
	})
}

// transform is the distance transform of the beliefs: a pass up the labels, which it leaves in the first spare, and one down.
// It hands over each result, and returns the offset of the first label.
func (l link) transform(use func(k integer, cost vector)) integer {
	belief, risen, cost := l.source(beliefs), l.list(firstSpare), l.variable(far)
	last := l.each(l.zero(), 1, func(k integer) {
		own := l.read(belief(k))
		l.operate(minimum, l.least, l.least, own)
		l.operate(minimum, cost, l.do(add, cost, l.rise), own)
		l.store(risen(k), cost)
	})
	return l.each(last, -1, func(k integer) {
		l.operate(minimum, cost, l.do(add, cost, l.fall), l.read(risen(k)))
		use(k, cost)
	})
}

func (l link) sendAll() { l.transform(l.deliverer()) }

// sendAllBack undoes both passes. Where a pass has lowered a label's cost, the gradient moves on to the label that it came from.
func (l link) sendAllBack() {
	fallen := l.list(secondSpare)
	first := l.transform(func(k integer, cost vector) { l.store(fallen(k), cost) })
	risen, between := l.list(firstSpare), l.target(carried)
	total, moving := l.variable(0), l.variable(0)
	undo := func(own vector, before, after, stays address, cost int) {
		sum := l.do(add, own, moving)
		l.operate(wherePositive, moving, l.do(subtract, l.read(before), l.read(after)), sum)
		l.addTo(l.cost(cost, laneBytes), moving)
		l.store(stays, l.do(subtract, sum, moving))
	}
	last := l.each(first, 1, func(k integer) {
		own := l.uncapped(k, l.read(fallen(k)))
		l.operate(add, total, total, own)
		undo(own, risen(k), fallen(k), between(k), falls)
	})
	belief, result := l.source(beliefs), l.source(carried)
	l.each(last, -1, func(k integer) { undo(l.read(between(k)), belief(k), risen(k), result(k), rises) })
	l.finishBack(total)
}

// cheapest calls use with the least cost of reaching each active label. It calls each before that takes in the cost from the jth.
// With b the belief at the label i, and both labels counted from the target's first, the cost of reaching k is
//
//	max((b - rise·i) + (rise + fall)·k, b + fall·i) - fall·k
//
// in which only one sum and the maximum depend on both.
func (l link) cheapest(each func(j integer, least, cost vector), use func(k integer, cost vector)) {
	rising, falling, zero := l.list(firstSpare), l.list(secondSpare), l.zero()
	origin, belief, label := l.read(l.target(labels)(zero)), l.source(beliefs), l.source(labels)
	l.each(zero, 1, func(j integer) {
		own, from := l.read(belief(j)), l.do(subtract, l.read(label(j)), origin)
		l.operate(minimum, l.least, l.least, own)
		l.store(rising(j), l.fused(deduct, own, l.rise, from))
		l.store(falling(j), l.fused(accumulate, own, l.fall, from))
	})
	both := l.do(add, l.rise, l.fall)
	l.each(l.zero(), 1, func(k integer) {
		to := l.do(subtract, l.read(l.target(labels)(k)), origin)
		lift, least := l.do(multiply, both, to), l.variable(far)
		l.each(l.zero(), 1, func(j integer) {
			cost := l.do(maximum, l.do(add, l.read(rising(j)), lift), l.read(falling(j)))
			each(j, least, cost)
			l.operate(minimum, least, least, cost)
		})
		use(k, l.fused(deduct, least, l.fall, to))
	})
}

func (l link) sendActive() {
	l.cheapest(func(integer, vector, vector) {}, func(k integer, cost vector) { l.deliverer()(k, cost) })
}

// sendActiveBack first notes each message's gradient and the label that it came from, and then lets each of those labels collect its own.
func (l link) sendActiveBack() {
	total, origin, label := l.variable(0), l.variable(0), l.source(labels)
	l.cheapest(func(j integer, least, cost vector) { l.whereGreater(origin, least, cost, l.read(label(j))) }, func(k integer, cost vector) {
		own := l.uncapped(k, cost)
		jump := l.do(subtract, l.read(l.target(labels)(k)), origin)
		rise := l.do(maximum, jump, l.number(0))
		l.addTo(l.cost(rises, laneBytes), l.do(multiply, own, rise))
		l.addTo(l.cost(falls, laneBytes), l.do(multiply, own, l.do(subtract, rise, jump)))
		l.operate(add, total, total, own)
		l.store(l.target(carried)(k), own)
		l.store(l.target(beliefs)(k), origin)
	})
	half, origins, messages, result := l.variable(0.5), l.target(beliefs), l.target(carried), l.source(carried)
	l.each(l.zero(), 1, func(j integer) {
		own, sum := l.read(label(j)), l.variable(0)
		l.each(l.zero(), 1, func(k integer) {
			apart := l.do(subtract, l.read(origins(k)), own)
			l.operate(add, sum, sum, l.do(wherePositive, l.fused(deduct, half, apart, apart), l.read(messages(k))))
		})
		l.store(result(j), sum)
	})
	l.finishBack(total)
}
