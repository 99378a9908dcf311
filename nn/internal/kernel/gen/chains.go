package main

import "fmt"

// far is more than any sum of costs, and stays finite when those are added to it.
const far = 1e30

// The arrays in the argument w, in order. Each starts at the first node that sends, or at its edge.
const (
	unaries = iota
	labels
	marginals
	upstream
	carried
	gradients
	beliefs
	newBeliefs // of the first target
	firstSpare
	secondSpare
	rises
	falls
	limits
)

// ofGradient leads from one of the three costs to its gradient.
const ofGradient = 3

// chains defines the routines of kernel.Chains.
func (f *file) chains() string {
	define := func(name string, body func(link)) string {
		return f.define(name, "(w **float32, towards, nodeStep, beliefStep, costStep, labelStep, labels, vectors, count, add, ahead int)", func(r *routine) { r.eachLink(body) })
	}
	return fmt.Sprintf("s.send[0], s.send[1] = %s, %s\ns.sendBack[0], s.sendBack[1] = %s, %s\ns.sendShorts[0], s.sendShorts[1] = %s, %s\n",
		define("sendAll", link.sendAll), define("sendActive", link.sendActive), define("sendAllBack", link.sendAllBack), define("sendActiveBack", link.sendActiveBack),
		define("sendAllShorts", link.sendAllShorts), define("sendActiveShorts", link.sendActiveShorts))
}

// A link is one edge of as many chains as a vector has lanes.
type link struct {
	*routine
	from, held, edge  integer // offsets: of the node that sends, of its beliefs, and of the costs
	stride            integer // from one label to the next
	rise, fall, limit vector
	least             vector // of the beliefs at from, once those have been read
}

func (r *routine) eachLink(body func(link)) {
	l := link{routine: r, from: r.zero(), held: r.zero(), edge: r.zero(), stride: r.arg("labelStep")}
	r.repeat(r.arg("count"), func() {
		r.along(func() {
			l.rise, l.fall, l.limit = r.read(l.cost(rises)), r.read(l.cost(falls)), r.read(l.cost(limits))
			l.least = r.variable(far)
			body(l)
		}, l.from, l.held, l.edge)
		r.advance(l.from, r.arg("nodeStep"))
		r.advance(l.held, r.arg("beliefStep"))
		r.advance(l.edge, r.arg("costStep"))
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

func (l link) cost(field int) address { return l.list(field)(l.edge) }

// each runs body for all labels, with the offset of each. It returns the offset after the last.
func (l link) each(body func(k integer)) integer {
	k := l.zero()
	l.repeat(l.arg("labels"), func() {
		body(k)
		l.advance(k, l.stride)
	})
	return k
}

// eachBack goes back over them from there.
func (l link) eachBack(k integer, body func(k integer)) {
	l.repeat(l.arg("labels"), func() {
		l.retreat(k, l.stride)
		body(k)
	})
}

func (l link) addTo(place address, v vector) { l.store(place, l.do(add, l.read(place), v)) }

// deliverer returns the function that turns the cheapest way to reach a label into its message.
func (l link) deliverer() func(k integer, cost vector) {
	unary, belief, marginal := l.target(unaries), l.list(newBeliefs, l.held), l.target(marginals)
	return func(k integer, cost vector) {
		message := l.do(minimum, l.limit, l.do(subtract, cost, l.least))
		l.store(belief(k), l.do(add, l.read(unary(k)), message))
		l.unlessNegative(l.arg("add"), func() { l.addTo(marginal(k), message) })
	}
}

// uncapped returns the gradient of a label's message where the cap did not decide it. Elsewhere it gives it to the cap.
func (l link) uncapped(k integer, cost vector) vector {
	all := l.do(add, l.read(l.target(upstream)(k)), l.read(l.target(carried)(k)))
	own := l.do(wherePositive, l.do(subtract, l.read(l.cost(limits)), l.do(subtract, cost, l.least)), all)
	l.addTo(l.cost(limits+ofGradient), l.do(subtract, all, own))
	return own
}

// finishBack takes the total from the first of the least beliefs, since each message has that subtracted, and sums the gradients.
func (l link) finishBack(total vector) {
	belief, own, sum := l.list(beliefs, l.held), l.source(carried), l.source(gradients)
	l.each(func(k integer) {
		left := l.do(wherePositive, l.do(subtract, l.read(belief(k)), l.least), total)
		gradient := l.do(subtract, l.read(own(k)), l.do(subtract, total, left))
		l.operate(move, total, left, left)
		l.store(own(k), gradient)
		l.addTo(sum(k), gradient)
	})
}

// transform is the distance transform of the beliefs: a pass up the labels, which it leaves in the first spare, and one down.
// It hands over each result.
func (l link) transform(use func(k integer, cost vector)) {
	belief, risen, cost := l.list(beliefs, l.held), l.list(firstSpare), l.variable(far)
	last := l.each(func(k integer) {
		own := l.read(belief(k))
		l.operate(minimum, l.least, l.least, own)
		l.operate(minimum, cost, l.do(add, cost, l.rise), own)
		l.store(risen(k), cost)
	})
	l.eachBack(last, func(k integer) {
		l.operate(minimum, cost, l.do(add, cost, l.fall), l.read(risen(k)))
		use(k, cost)
	})
}

// prefetchNext asks for some arrays at the node after the target, if the argument "ahead" is not negative.
// In wide planes each label is a stream of its own, and the processor follows too few of those.
func (l link) prefetchNext(fields ...int) {
	l.unlessNegative(l.arg("ahead"), func() {
		next := []list{l.list(newBeliefs, l.held, l.arg("towards"))}
		for _, field := range fields {
			next = append(next, l.list(field, l.from, l.arg("towards"), l.arg("towards")))
		}
		l.each(func(k integer) {
			for _, place := range next {
				l.prefetch(l.pointer(place(k)))
			}
		})
	})
}

func (l link) sendAll() {
	l.prefetchNext(unaries, marginals)
	l.transform(l.deliverer())
}

// sendAllBack undoes both passes. Where a pass has lowered a label's cost, the gradient moves on to the label that it came from.
func (l link) sendAllBack() {
	fallen := l.list(secondSpare)
	l.transform(func(k integer, cost vector) { l.store(fallen(k), cost) })
	risen, between := l.list(firstSpare), l.target(carried)
	total, moving := l.variable(0), l.variable(0)
	undo := func(own vector, before, after, stays address, cost int) {
		sum := l.do(add, own, moving)
		l.operate(wherePositive, moving, l.do(subtract, l.read(before), l.read(after)), sum)
		l.addTo(l.cost(cost+ofGradient), moving)
		l.store(stays, l.do(subtract, sum, moving))
	}
	last := l.each(func(k integer) {
		own := l.uncapped(k, l.read(fallen(k)))
		l.operate(add, total, total, own)
		undo(own, risen(k), fallen(k), between(k), falls)
	})
	belief, result := l.list(beliefs, l.held), l.source(carried)
	l.eachBack(last, func(k integer) { undo(l.read(between(k)), belief(k), risen(k), result(k), rises) })
	l.finishBack(total)
}

// cheapest calls use with the least cost of reaching each active label, and if traced with the label from which that is.
// With b the belief at the label i, and both labels counted from the target's first, the cost of reaching k is
//
//	max((b - rise·i) + (rise + fall)·k, b + fall·i) - fall·k
//
// in which only one sum and the maximum depend on both.
func (l link) cheapest(traced bool, use func(k integer, cost, origin vector)) {
	rising, falling, k := l.list(firstSpare), l.list(secondSpare), l.zero()
	first, belief, label := l.read(l.target(labels)(k)), l.list(beliefs, l.held), l.source(labels)
	l.each(func(j integer) {
		own, from := l.read(belief(j)), l.do(subtract, l.read(label(j)), first)
		l.operate(minimum, l.least, l.least, own)
		l.store(rising(j), l.fused(deduct, own, l.rise, from))
		l.store(falling(j), l.fused(accumulate, own, l.fall, from))
	})
	l.inBlocks("labels", func(n int) {
		next := l.pointer(at(k, 0))
		to := func(k integer) vector { return l.do(subtract, l.read(l.target(labels)(k)), first) }
		lifts := several(n, func(int) vector {
			defer l.advance(next, l.stride)
			return l.do(multiply, l.do(add, l.rise, l.fall), to(next))
		})
		least := several(n, func(int) vector { return l.variable(far) })
		origins := least
		if traced {
			origins = several(n, func(int) vector { return l.variable(0) })
		}
		rising, falling, label := l.list(firstSpare), l.list(secondSpare), l.source(labels)
		l.each(func(j integer) {
			up, down := l.read(rising(j)), l.read(falling(j))
			for i, lift := range lifts {
				cost := l.do(maximum, l.do(add, up, lift), down)
				if traced {
					l.whereGreater(origins[i], least[i], cost, l.read(label(j)))
				}
				l.operate(minimum, least[i], least[i], cost)
			}
		})
		for i := range n {
			use(k, l.fused(deduct, least[i], l.fall, to(k)), origins[i])
			l.advance(k, l.stride)
		}
	})
}

func (l link) sendActive() {
	l.prefetchNext(unaries, marginals, labels)
	l.cheapest(false, func(k integer, cost, _ vector) { l.deliverer()(k, cost) })
}

// sendActiveBack first notes each message's gradient and the label that it came from, and then lets each of those labels collect its own.
func (l link) sendActiveBack() {
	total := l.variable(0)
	l.cheapest(true, func(k integer, cost, origin vector) {
		own := l.uncapped(k, cost)
		jump := l.do(subtract, l.read(l.target(labels)(k)), origin)
		rise := l.do(maximum, jump, l.number(0))
		l.addTo(l.cost(rises+ofGradient), l.do(multiply, own, rise))
		l.addTo(l.cost(falls+ofGradient), l.do(multiply, own, l.do(subtract, rise, jump)))
		l.operate(add, total, total, own)
		l.store(l.target(carried)(k), own)
		l.store(l.list(newBeliefs, l.held)(k), origin)
	})
	label := l.source(labels)
	half, origins, messages, result := l.variable(0.5), l.list(newBeliefs, l.held), l.target(carried), l.source(carried)
	l.each(func(j integer) {
		own, sum := l.read(label(j)), l.variable(0)
		l.each(func(k integer) {
			apart := l.do(subtract, l.read(origins(k)), own)
			l.operate(add, sum, sum, l.do(wherePositive, l.fused(deduct, half, apart, apart), l.read(messages(k))))
		})
		l.store(result(j), sum)
	})
	l.finishBack(total)
}
