package kernel

import (
	"math"
	"unsafe"

	"github.com/liftcrf/liftcrf/internal/buffer"
)

// Bundle divides the number of chains that the kernels take side by side.
const Bundle = 16

// Chains are the first Count columns of some planes, which are [node][label][Width]. Edge n joins the nodes n-1 and n.
type Chains struct {
	Nodes, Labels, Width, Count int

	Unaries []float32
	Active  []float32 // the labels; empty if all are active, and the lth is l
	Costs   []float32 // three planes: for a rise by one label, for a fall by one, and the cap on any jump

	Shorts bool // all of those are words, so there are twice as many chains; they have no gradient

	spare [4][]float32 // planes of one node
	kept  [2][]float32 // and of all
}

// MinMarginals writes each node's unaries plus the messages from both sides.
//
//	message(l) = min(cap, min over k of (belief(k) + cost of the jump from k to l) - min over k of belief(k))
func (c *Chains) MinMarginals(dst []float32) {
	c.prepare()
	c.Inwards(1, dst, c.spare[2])
	c.Inwards(-1, dst, c.spare[3])
	c.Outwards(1, dst, c.spare[2])
	c.Outwards(-1, dst, c.spare[3])
}

// Inwards passes messages in a direction, 1 or -1, over the half of the nodes that comes first. It writes their beliefs,
// and copies those of the last to latest, which is planes of one node.
func (c *Chains) Inwards(direction int, dst, latest []float32) {
	if nodes := c.half(direction); nodes > 0 {
		c.send(course{direction: direction, beliefs: dst, beliefStep: c.node()}, nodes)
		CopyRows(latest, c.Width, dst[(c.start(direction)+direction*(nodes-1))*c.node():], c.Width, c.Labels, c.Count)
	}
}

// Outwards goes on from latest over the other half, and adds the messages to the beliefs that Inwards has left there.
func (c *Chains) Outwards(direction int, dst, latest []float32) {
	if nodes := c.half(direction); nodes > 0 {
		c.along(course{direction: direction, beliefs: latest, marginals: dst}, c.start(direction)+direction*(nodes-1), direction, c.Nodes-nodes)
	}
}

// half returns how many nodes come before the middle.
func (c *Chains) half(direction int) int { return (c.Nodes + max(direction, 0)) / 2 }

// Backward adds the gradient of the messages to those of the unaries and the costs. It passes them again, to trace them back.
func (c *Chains) Backward(dUnaries, dCosts, upstream []float32) {
	beliefs, carried := buffer.Resize(c.kept[0], c.Nodes*c.node()), buffer.Resize(c.kept[1], c.Nodes*c.node())
	for _, direction := range [...]int{1, -1} {
		o := course{direction: direction, beliefs: beliefs, beliefStep: c.node()}
		c.send(o, c.Nodes)
		o.upstream, o.carried, o.dUnaries, o.dCosts = upstream, carried, dUnaries, dCosts
		last := c.start(-direction)
		clear(carried[last*c.node():][:c.node()])
		c.along(o, last-direction, -direction, c.Nodes-1)
	}
	c.kept = [...][]float32{beliefs, carried}
}

// A course is a pass in one direction.
type course struct {
	direction  int       // 1 or -1
	beliefs    []float32 // each node's unaries plus the message from the one before
	beliefStep int       // 0 keeps only the latest
	marginals  []float32 // if not nil, each message is added to these

	// Only a backward pass has these gradients: of the messages, of the beliefs, and its results.
	upstream, carried, dUnaries, dCosts []float32
}

// node returns the distance between two.
func (c *Chains) node() int { return c.Labels * c.Width }

func (c *Chains) prepare() {
	for i := range c.spare {
		c.spare[i] = buffer.Resize(c.spare[i], c.node())
	}
}

func (c *Chains) start(direction int) int {
	if direction < 0 {
		return c.Nodes - 1
	}
	return 0
}

func (c *Chains) send(o course, nodes int) {
	first := c.start(o.direction)
	CopyRows(o.beliefs[first*o.beliefStep:], c.Width, c.Unaries[first*c.node():], c.Width, c.Labels, c.Count)
	c.along(o, first, o.direction, nodes-1)
}

// edge returns where the costs from a node to the next start.
func (c *Chains) edge(node, direction int) (rise, fall, limit int) {
	first := 3 * max(node, node+direction) * c.Width
	if direction < 0 {
		return first + c.Width, first, first + 2*c.Width
	}
	return first, first + c.Width, first + 2*c.Width
}

// along takes so many edges from a node to the next, beginning with one node, in steps of 1 or -1.
func (c *Chains) along(o course, node, step, count int) {
	c.prepare()
	if active == nil || count == 0 {
		send := c.sendGo
		if c.Shorts {
			send = c.sendShortsGo
		}
		for i := range count * c.Count {
			send(o, node+i/c.Count*step, i%c.Count)
		}
		return
	}
	last, rest := (c.Nodes*c.Labels-1)*c.Width+c.Count-1, c.Count*floatBytes
	_, _ = c.Unaries[last], c.Costs[(3*c.Nodes-1)*c.Width+c.Count-1]
	at := func(x []float32, i int) *float32 {
		if len(x) == 0 {
			return unsafe.SliceData(x)
		}
		return &x[i]
	}
	own := node * c.node()
	rise, fall, limit := c.edge(node, o.direction)
	arrays := [...]*float32{
		at(c.Unaries, own), at(c.Active, own), at(o.marginals, own), at(o.upstream, own), at(o.carried, own), at(o.dUnaries, own),
		at(o.beliefs, node*o.beliefStep), at(o.beliefs, (node+o.direction)*o.beliefStep), at(c.spare[0], 0), at(c.spare[1], 0),
		at(c.Costs, rise), at(c.Costs, fall), at(c.Costs, limit), at(o.dCosts, rise), at(o.dCosts, fall), at(o.dCosts, limit),
	}
	routines := active.send
	if o.upstream != nil {
		routines = active.sendBack
	} else if c.Shorts {
		routines = active.sendShorts
	}
	const cached = 1 << 21 // numbers in each array, up to which prefetching costs more than it saves
	step *= floatBytes
	routines[min(len(c.Active), 1)](&arrays[0], o.direction*c.node()*floatBytes, step*c.node()-rest, step*o.beliefStep-rest, step*3*c.Width-rest,
		c.Width*floatBytes, c.Labels, active.vectors(c.Count), count, len(o.marginals)-1, c.Nodes*c.node()-cached)
}

// sendGo passes the messages from one node of the ith chain, or takes their gradient back.
func (c *Chains) sendGo(o course, from, i int) {
	to, beliefs, best := from+o.direction, c.spare[0][:c.Labels], 0
	place := func(node, label int) int { return node*c.node() + label*c.Width + i }
	for k := range beliefs {
		if beliefs[k] = o.beliefs[from*o.beliefStep+place(0, k)]; beliefs[k] < beliefs[best] {
			best = k
		}
		if o.upstream != nil {
			o.carried[place(from, k)] = 0
		}
	}
	rise, fall, limit := c.edge(from, o.direction)
	use := func(k, source int, jump, cost float32) {
		cost -= beliefs[best]
		if message := min(cost, c.Costs[limit+i]); o.upstream == nil {
			o.beliefs[to*o.beliefStep+place(0, k)] = c.Unaries[place(to, k)] + message
			if o.marginals != nil {
				o.marginals[place(to, k)] += message
			}
			return
		}
		gradient := o.upstream[place(to, k)] + o.carried[place(to, k)]
		if cost >= c.Costs[limit+i] {
			o.dCosts[limit+i] += gradient
			return
		}
		o.dCosts[rise+i] += gradient * max(jump, 0)
		o.dCosts[fall+i] += gradient * max(-jump, 0)
		o.carried[place(from, source)] += gradient
		o.carried[place(from, best)] -= gradient
	}
	if len(c.Active) == 0 {
		c.cheapestOfAll(beliefs, c.Costs[rise+i], c.Costs[fall+i], use)
	} else {
		c.cheapestOfActive(beliefs, c.Active[place(from, 0):], c.Active[place(to, 0):], c.Costs[rise+i], c.Costs[fall+i], use)
	}
	for k := 0; k < c.Labels && o.upstream != nil; k++ {
		o.dUnaries[place(from, k)] += o.carried[place(from, k)]
	}
}

// cheapestOfActive calls use for each label k, with the one from which that is reached at the least cost before the cap.
// It rounds as the assembly does.
func (c *Chains) cheapestOfActive(beliefs, sources, targets []float32, rise, fall float32, use func(k, source int, jump, cost float32)) {
	for k := range beliefs {
		own, source, least := targets[k*c.Width]-targets[0], 0, float32(math.MaxFloat32)
		for j, belief := range beliefs {
			label := sources[j*c.Width] - targets[0]
			if cost := max(fused(-rise, label, belief)+float32((rise+fall)*own), fused(fall, label, belief)); cost < least {
				source, least = j, cost
			}
		}
		use(k, source, targets[k*c.Width]-sources[source*c.Width], fused(-fall, own, least))
	}
}

// cheapestOfAll does that by a distance transform, with one pass up the labels and one down.
func (c *Chains) cheapestOfAll(beliefs []float32, rise, fall float32, use func(k, source int, jump, cost float32)) {
	risen, sources := c.spare[1], c.spare[1][c.Labels:]
	cost, source := float32(math.MaxFloat32/2), 0
	for k, belief := range beliefs {
		cost += rise
		if belief <= cost {
			cost, source = belief, k
		}
		risen[k], sources[k] = cost, float32(source)
	}
	for k := c.Labels - 1; k >= 0; k-- {
		cost += fall
		if risen[k] <= cost {
			cost, source = risen[k], int(sources[k])
		}
		use(k, source, float32(k-source), cost)
	}
}
