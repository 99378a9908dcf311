package kernel

import (
	"math"
	"unsafe"

	"github.com/liftcrf/liftcrf/internal/buffer"
)

// Chains is how many chains the kernels take side by side.
const Chains = 16

// A Lane holds a number for each chain.
type Lane = [Chains]float32

// A Cost is one of an edge's three: for a rise by one label, for a fall by one, and the cap on any jump.
type Cost struct{ Value, Gradient Lane }

// A Chain is [Chains] chains of one length. Edge n joins the nodes n-1 and n. Each of its lists is [node][label].
type Chain struct {
	Unaries, Labels []Lane // Labels is empty if all are active, and the lth is l
	Costs           []Cost // [node][3]
	Beliefs         []Lane // the unaries plus the message from the node before

	Upstream, Gradients []Lane // the gradients of the min-marginals, and of the unaries

	labels         int
	carried, spare []Lane // the gradient of the beliefs; two lists for one node
}

// Resize makes room for so many nodes and labels.
func (c *Chain) Resize(nodes, labels int, pruned, backward bool) {
	resize := func(list *[]Lane, needed bool) {
		*list = (*list)[:0]
		if needed {
			*list = buffer.Resize(*list, nodes*labels)
		}
	}
	resize(&c.Unaries, true)
	resize(&c.Beliefs, true)
	resize(&c.Labels, pruned)
	resize(&c.Upstream, backward)
	resize(&c.Gradients, backward)
	resize(&c.carried, backward)
	c.labels, c.Costs, c.spare = labels, buffer.Resize(c.Costs, 3*nodes), buffer.Resize(c.spare, 2*labels)
}

// MinMarginals leaves in the beliefs each node's unaries plus the messages from both sides, and overwrites the unaries.
//
//	message(l) = min(cap, min over k of (belief(k) + cost of the jump from k to l) - min over k of belief(k))
func (c *Chain) MinMarginals() {
	c.send(1, c.Beliefs, nil)
	c.send(-1, c.Unaries, c.Beliefs)
}

// Backward takes Upstream back to the unaries and the costs. It passes the messages again, to trace them back.
func (c *Chain) Backward() {
	copy(c.Gradients, c.Upstream)
	for i := range c.Costs {
		c.Costs[i].Gradient = Lane{}
	}
	for _, direction := range [...]int{1, -1} {
		c.send(direction, c.Beliefs, nil)
		_, last := c.ends(direction)
		clear(c.at(c.carried, last))
		c.along(course{last - direction, direction, -direction, true, c.Beliefs, nil})
	}
}

func (c *Chain) at(list []Lane, node int) []Lane { return list[node*c.labels:][:c.labels] }

// ends returns the first and last node in a direction, which is 1 or -1.
func (c *Chain) ends(direction int) (first, last int) {
	if direction < 0 {
		return len(c.Costs)/3 - 1, 0
	}
	return 0, len(c.Costs)/3 - 1
}

// send passes messages from end to end. It leaves each node's beliefs, and adds each message to the marginals, if there are any.
func (c *Chain) send(direction int, beliefs, marginals []Lane) {
	first, _ := c.ends(direction)
	copy(c.at(beliefs, first), c.at(c.Unaries, first))
	c.along(course{first, direction, direction, false, beliefs, marginals})
}

// A course takes all edges in a direction, from that of a node on, in steps of 1 or -1.
type course struct {
	node, direction, step int
	backward              bool
	beliefs, marginals    []Lane
}

// edge returns the costs from a node to the next in a direction.
func (c *Chain) edge(node, direction int) (rise, fall, limit *Cost) {
	costs := c.Costs[3*max(node, node+direction):][:3]
	if direction < 0 {
		return &costs[1], &costs[0], &costs[2]
	}
	return &costs[0], &costs[1], &costs[2]
}

func (c *Chain) along(o course) {
	count := len(c.Costs)/3 - 1
	if active == nil || count == 0 {
		for i := range count {
			c.sendGo(o, o.node+i*o.step)
		}
		return
	}
	first := func(list []Lane) *float32 { return (*float32)(unsafe.Pointer(unsafe.SliceData(list))) }
	rise, fall, limit := c.edge(o.node, o.direction)
	arrays := [...]*float32{
		first(c.Unaries), first(c.Labels), first(o.beliefs), first(o.marginals), first(c.Upstream), first(c.carried), first(c.Gradients),
		first(c.spare), first(c.spare[c.labels:]), &rise.Value[0], &fall.Value[0], &limit.Value[0],
	}
	routines, node := active.send, c.labels*int(unsafe.Sizeof(Lane{}))
	if o.backward {
		routines = active.sendBack
	}
	routines[min(len(c.Labels), 1)](&arrays[0], o.node*node, o.direction*node, o.step*node, o.step*3*int(unsafe.Sizeof(Cost{})), c.labels, count, len(o.marginals)-1)
}

// sendGo passes the messages from one node, or takes their gradient back.
func (c *Chain) sendGo(o course, from int) {
	to := from + o.direction
	rise, fall, limit := c.edge(from, o.direction)
	beliefs := c.at(o.beliefs, from)
	if o.backward {
		clear(c.at(c.carried, from))
	}
	for i := range Chains {
		best := 0
		for k := range beliefs {
			if beliefs[k][i] < beliefs[best][i] {
				best = k
			}
		}
		c.cheapest(beliefs, from, to, i, rise.Value[i], fall.Value[i], func(k, source int, jump, cost float32) {
			k += to * c.labels
			cost -= beliefs[best][i]
			switch message := min(cost, limit.Value[i]); {
			case !o.backward:
				o.beliefs[k][i] = c.Unaries[k][i] + message
				if o.marginals != nil {
					o.marginals[k][i] += message
				}
			case cost >= limit.Value[i]:
				limit.Gradient[i] += c.Upstream[k][i] + c.carried[k][i]
			default:
				gradient := c.Upstream[k][i] + c.carried[k][i]
				rise.Gradient[i] += gradient * max(jump, 0)
				fall.Gradient[i] += gradient * max(-jump, 0)
				c.at(c.carried, from)[source][i] += gradient
				c.at(c.carried, from)[best][i] -= gradient
			}
		})
		for k := from * c.labels; o.backward && k < (from+1)*c.labels; k++ {
			c.Gradients[k][i] += c.carried[k][i]
		}
	}
}

// cheapest calls use for each label k of the ith chain, with the one from which that is reached at the least cost before the cap.
// It rounds as the assembly does.
func (c *Chain) cheapest(beliefs []Lane, from, to, i int, rise, fall float32, use func(k, source int, jump, cost float32)) {
	if len(c.Labels) == 0 {
		c.transform(beliefs, i, rise, fall, use)
		return
	}
	sources, targets := c.at(c.Labels, from), c.at(c.Labels, to)
	for k := range targets {
		own, source, least := targets[k][i]-targets[0][i], 0, float32(math.MaxFloat32)
		for j := range sources {
			label := sources[j][i] - targets[0][i]
			cost := max(fused(-rise, label, beliefs[j][i])+float32((rise+fall)*own), fused(fall, label, beliefs[j][i]))
			if cost < least {
				source, least = j, cost
			}
		}
		use(k, source, targets[k][i]-sources[source][i], fused(-fall, own, least))
	}
}

// transform is cheapest for all labels: a distance transform, with one pass up the labels and one down.
func (c *Chain) transform(beliefs []Lane, i int, rise, fall float32, use func(k, source int, jump, cost float32)) {
	risen, sources := c.spare[:c.labels], c.spare[c.labels:]
	cost, source := float32(math.MaxFloat32/2), 0
	for k := range beliefs {
		cost += rise
		if beliefs[k][i] <= cost {
			cost, source = beliefs[k][i], k
		}
		risen[k][i], sources[k][i] = cost, float32(source)
	}
	for k := c.labels - 1; k >= 0; k-- {
		cost += fall
		if risen[k][i] <= cost {
			cost, source = risen[k][i], int(sources[k][i])
		}
		use(k, source, float32(k-source), cost)
	}
}
