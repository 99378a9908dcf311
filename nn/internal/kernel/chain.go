package kernel

import (
	"math"
	"unsafe"
)

// Chains is how many chains the kernels take side by side.
const Chains = 16

// A Lane holds a number for each chain.
type Lane = [Chains]float32

// A Slot is one label of one node.
type Slot struct {
	Unary, Label Lane // Label is read only if the labels are pruned
	Belief       Lane // the unary plus the message from the node before
	Marginal     Lane // collects the messages

	// The gradients of the marginal, of the belief, and of the unary.
	Upstream, Carried, Gradient Lane
}

// A Cost is one of an edge's three: for a rise by one label, for a fall by one, and the cap on any jump.
type Cost struct{ Value, Gradient Lane }

// A Chain is [Chains] chains of one length. Edge n joins the nodes n-1 and n.
type Chain struct {
	Slots  []Slot // [node][label]
	Costs  []Cost // [node][3]
	Labels int
	Pruned bool // otherwise slot l has the label l
}

// A link is an edge as a message crosses it.
type link struct {
	from, to          []Slot
	rise, fall, limit *Cost
}

// link returns the edge from a node to the next in a direction, which is 1 or -1.
func (c *Chain) link(node, direction int) link {
	costs := c.Costs[3*max(node, node+direction):][:3]
	l := link{c.Slots[node*c.Labels:][:c.Labels], c.Slots[(node+direction)*c.Labels:][:c.Labels], &costs[0], &costs[1], &costs[2]}
	if direction < 0 {
		l.rise, l.fall = l.fall, l.rise
	}
	return l
}

// ends returns the first and last node in a direction.
func (c *Chain) ends(direction int) (first, last int) {
	if direction < 0 {
		return len(c.Costs)/3 - 1, 0
	}
	return 0, len(c.Costs)/3 - 1
}

// Send passes messages from end to end in a direction. It leaves each node's beliefs, and adds each message to the marginals:
//
//	message(l) = min(cap, min over k of (belief(k) + cost of the jump from k to l) - min over k of belief(k))
func (c *Chain) Send(direction int) {
	first, _ := c.ends(direction)
	for i := first * c.Labels; i < (first+1)*c.Labels; i++ {
		c.Slots[i].Belief = c.Slots[i].Unary
	}
	c.along(first, direction, direction, false)
}

// SendBack takes the gradient of the messages that Send has just passed back to the unaries and the costs, and adds it to theirs.
func (c *Chain) SendBack(direction int) {
	_, last := c.ends(direction)
	for i := last * c.Labels; i < (last+1)*c.Labels; i++ {
		c.Slots[i].Carried = Lane{}
	}
	c.along(last-direction, direction, -direction, true)
}

// along handles all links in a direction, from that of a node on, in steps of 1 or -1.
func (c *Chain) along(node, direction, step int, backward bool) {
	count := len(c.Costs)/3 - 1
	if count == 0 {
		return
	}
	if active == nil {
		for i := range count {
			c.link(node+i*step, direction).sendGo(c.Pruned, backward)
		}
		return
	}
	routines := active.send
	if backward {
		routines = active.sendBack
	}
	routine, l := routines[0], c.link(node, direction)
	if c.Pruned {
		routine = routines[1]
	}
	_ = c.Slots[(count+1)*c.Labels-1]
	routine(&l.from[0].Unary[0], &l.to[0].Unary[0], &l.rise.Value[0], &l.fall.Value[0], &l.limit.Value[0],
		step*c.Labels*int(unsafe.Sizeof(Slot{})), step*3*int(unsafe.Sizeof(Cost{})), c.Labels, count)
}

// sendGo passes one link's messages, or their gradient. With all labels, the assembly gets the same in two passes over them.
func (l link) sendGo(pruned, backward bool) {
	for i := range Chains {
		best := 0
		for k := range l.from {
			if l.from[k].Belief[i] < l.from[best].Belief[i] {
				best = k
			}
			l.from[k].Carried[i] = 0
		}
		for k := range l.to {
			to := &l.to[k]
			source, jump, cost := l.cheapest(i, k, pruned)
			cost -= l.from[best].Belief[i]
			if !backward {
				message := min(cost, l.limit.Value[i])
				to.Belief[i] = to.Unary[i] + message
				to.Marginal[i] += message
				continue
			}
			gradient := to.Upstream[i] + to.Carried[i]
			if cost >= l.limit.Value[i] {
				l.limit.Gradient[i] += gradient
				continue
			}
			l.rise.Gradient[i] += gradient * max(jump, 0)
			l.fall.Gradient[i] += gradient * max(-jump, 0)
			l.from[source].Carried[i] += gradient
			l.from[best].Carried[i] -= gradient
		}
		for k := range l.from {
			l.from[k].Gradient[i] += l.from[k].Carried[i]
		}
	}
}

// cheapest returns the slot from which the kth of the ith chain is reached at the least cost, before the cap.
func (l link) cheapest(i, k int, pruned bool) (source int, jump, cost float32) {
	cost = math.MaxFloat32
	for j := range l.from {
		own := float32(k - j)
		if pruned {
			own = l.to[k].Label[i] - l.from[j].Label[i]
		}
		if sum := l.from[j].Belief[i] + max(l.rise.Value[i]*own, -l.fall.Value[i]*own); sum < cost {
			source, jump, cost = j, own, sum
		}
	}
	return source, jump, cost
}
