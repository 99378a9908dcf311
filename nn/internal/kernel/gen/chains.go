package main

import "fmt"

// The fields of a kernel.Slot and of a kernel.Cost, in bytes.
const (
	unary = laneBytes * iota
	label
	belief
	marginal
	upstream
	carried
	gradient
	slotBytes

	costGradient = laneBytes
	laneBytes    = 64
)

// far is more than any sum of costs, and stays finite when those are added to it.
const far = 1e30

// chains defines the routines of a kernel.Chain.
func (f *file) chains() string {
	define := func(name string, body func(link)) string {
		return f.define(name, "(from, to, rise, fall, limit *float32, slotStep, costStep, labels, count int)", func(r *routine) { r.eachLink(body) })
	}
	return fmt.Sprintf("s.send[0], s.send[1] = %s, %s\ns.sendBack[0], s.sendBack[1] = %s, %s\n",
		define("sendAll", link.sendAll), define("sendActive", link.sendActive), define("sendAllBack", link.sendAllBack), define("sendActiveBack", link.sendActiveBack))
}

// A link is one edge of as many chains as a vector has lanes.
type link struct {
	*routine
	from, to          integer
	costs             [3]integer
	rise, fall, limit vector
	least             vector // of the beliefs at from
}

func (r *routine) eachLink(body func(link)) {
	l := link{routine: r, from: r.arg("from"), to: r.arg("to"), costs: [3]integer{r.arg("rise"), r.arg("fall"), r.arg("limit")}}
	pointers := []integer{l.from, l.to, l.costs[0], l.costs[1], l.costs[2]}
	r.repeat(r.arg("count"), func() {
		parts := r.zero()
		r.step(parts, laneBytes/r.bytes())
		r.repeat(parts, func() {
			l.rise, l.fall, l.limit = r.read(at(l.costs[0], 0)), r.read(at(l.costs[1], 0)), r.read(at(l.costs[2], 0))
			l.least = r.variable(far)
			l.each(r.zero(), 1, func(k integer) { r.operate(minimum, l.least, l.least, r.read(l.source(k, belief))) })
			body(l)
			for _, p := range pointers {
				r.step(p, r.bytes())
			}
		})
		for i, step := range []string{"slotStep", "slotStep", "costStep", "costStep", "costStep"} {
			r.locate(pointers[i], address{pointers[i], r.arg(step), 1, -laneBytes})
		}
	})
}

// each runs body for all slots from the offset k on, in a direction. It returns the offset of the last.
func (l link) each(k integer, direction int, body func(k integer)) integer {
	l.repeat(l.arg("labels"), func() {
		body(k)
		l.step(k, direction*slotBytes)
	})
	l.step(k, -direction*slotBytes)
	return k
}

func (l link) source(k integer, field int) address { return address{l.from, k, 1, field} }
func (l link) target(k integer, field int) address { return address{l.to, k, 1, field} }

func (l link) addTo(place address, v vector) { l.store(place, l.do(add, l.read(place), v)) }

// deliver turns the cheapest way to reach a slot into its message.
func (l link) deliver(k integer, cost vector) {
	message := l.do(minimum, l.limit, l.do(subtract, cost, l.least))
	l.store(l.target(k, belief), l.do(add, l.read(l.target(k, unary)), message))
	l.addTo(l.target(k, marginal), message)
}

// uncapped returns the gradient of a slot's message where the cap did not decide it. Elsewhere it gives it to the cap.
func (l link) uncapped(k integer, cost vector) vector {
	all := l.do(add, l.read(l.target(k, upstream)), l.read(l.target(k, carried)))
	own := l.do(wherePositive, l.do(subtract, l.limit, l.do(subtract, cost, l.least)), all)
	l.addTo(at(l.costs[2], costGradient), l.do(subtract, all, own))
	return own
}

// finishBack takes the total from the first of the least beliefs, since each message has that subtracted, and sums the gradients.
func (l link) finishBack(total vector) {
	l.each(l.zero(), 1, func(k integer) {
		left := l.do(wherePositive, l.do(subtract, l.read(l.source(k, belief)), l.least), total)
		own := l.do(subtract, l.read(l.source(k, carried)), l.do(subtract, total, left))
		l.operate(move, total, left, left)
		l.store(l.source(k, carried), own)
		l.addTo(l.source(k, gradient), own)
	})
}

// transform is the distance transform of the beliefs: a pass up the labels, which it leaves in the target's beliefs, and one down.
// It hands over each result, and returns the offset of the first slot.
func (l link) transform(use func(k integer, cost vector)) integer {
	cost := l.variable(far)
	last := l.each(l.zero(), 1, func(k integer) {
		l.operate(minimum, cost, l.do(add, cost, l.rise), l.read(l.source(k, belief)))
		l.store(l.target(k, belief), cost)
	})
	return l.each(last, -1, func(k integer) {
		l.operate(minimum, cost, l.do(add, cost, l.fall), l.read(l.target(k, belief)))
		use(k, cost)
	})
}

func (l link) sendAll() { l.transform(l.deliver) }

// sendAllBack undoes both passes. Where a pass has lowered a slot's cost, the gradient moves on to the slot that it came from.
func (l link) sendAllBack() {
	first := l.transform(func(k integer, cost vector) { l.store(l.target(k, label), cost) })
	total, moving := l.variable(0), l.variable(0)
	undo := func(own vector, before, after, stays address, cost integer) {
		sum := l.do(add, own, moving)
		l.operate(wherePositive, moving, l.do(subtract, l.read(before), l.read(after)), sum)
		l.addTo(at(cost, costGradient), moving)
		l.store(stays, l.do(subtract, sum, moving))
	}
	last := l.each(first, 1, func(k integer) {
		own := l.uncapped(k, l.read(l.target(k, label)))
		l.operate(add, total, total, own)
		undo(own, l.target(k, belief), l.target(k, label), l.target(k, carried), l.costs[1])
	})
	l.each(last, -1, func(k integer) {
		undo(l.read(l.target(k, carried)), l.source(k, belief), l.target(k, belief), l.source(k, carried), l.costs[0])
	})
	l.finishBack(total)
}

// cheapest returns the least cost of reaching a slot from an active label. It calls each before that takes in a label's.
func (l link) cheapest(k integer, each func(least, cost, from vector)) vector {
	own, least := l.read(l.target(k, label)), l.variable(far)
	l.each(l.zero(), 1, func(j integer) {
		from, start := l.read(l.source(j, label)), l.read(l.source(j, belief))
		jump := l.do(subtract, own, from)
		cost := l.do(maximum, l.fused(accumulate, start, l.rise, jump), l.fused(deduct, start, l.fall, jump))
		each(least, cost, from)
		l.operate(minimum, least, least, cost)
	})
	return least
}

func (l link) sendActive() {
	l.each(l.zero(), 1, func(k integer) { l.deliver(k, l.cheapest(k, func(_, _, _ vector) {})) })
}

// sendActiveBack first notes each message's gradient and the label that it came from, and then lets each of those labels collect its own.
func (l link) sendActiveBack() {
	total := l.variable(0)
	l.each(l.zero(), 1, func(k integer) {
		origin := l.variable(0)
		own := l.uncapped(k, l.cheapest(k, func(least, cost, from vector) { l.operate(whereNegative, origin, l.do(subtract, cost, least), from) }))
		jump := l.do(subtract, l.read(l.target(k, label)), origin)
		rise := l.do(maximum, jump, l.number(0))
		l.addTo(at(l.costs[0], costGradient), l.do(multiply, own, rise))
		l.addTo(at(l.costs[1], costGradient), l.do(multiply, own, l.do(subtract, rise, jump)))
		l.operate(add, total, total, own)
		l.store(l.target(k, carried), own)
		l.store(l.target(k, belief), origin)
	})
	half := l.variable(0.5)
	l.each(l.zero(), 1, func(j integer) {
		own, sum := l.read(l.source(j, label)), l.variable(0)
		l.each(l.zero(), 1, func(k integer) {
			apart := l.do(subtract, l.read(l.target(k, belief)), own)
			l.operate(add, sum, sum, l.do(wherePositive, l.fused(deduct, half, apart, apart), l.read(l.target(k, carried))))
		})
		l.store(l.source(j, carried), sum)
	})
	l.finishBack(total)
}
