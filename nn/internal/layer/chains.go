package layer

import (
	"unsafe"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// Chains are the rows of a CRF if Across, and otherwise its columns.
type Chains struct {
	Unaries Planes
	Costs   []float32 // three planes: the rise, fall and cap of the edge before each node
	Labels  []float32 // the active ones, or nil
	Across  bool
}

// A bundle is as many neighbouring chains as the kernels take together.
type bundle struct {
	Chains
	*scratch
	first, count, nodes int
}

// eachBundle loads the unaries, labels and costs of each bundle, and calls do, on all threads.
func (c Chains) eachBundle(s *Workspace, do func(b bundle)) {
	chains, nodes := c.Unaries.Width, c.Unaries.Height
	if c.Across {
		chains, nodes = nodes, chains
	}
	s.scratches = perThread(s.scratches)
	parallel.For(ceil(chains, kernel.Chains), func(worker, i int) {
		b := bundle{c, s.scratches[worker], i * kernel.Chains, min(kernel.Chains, chains-i*kernel.Chains), nodes}
		b.chain = kernel.Chain{
			Slots: buffer.Resize(b.chain.Slots, nodes*c.Unaries.Count), Costs: buffer.Resize(b.chain.Costs, 3*nodes),
			Labels: c.Unaries.Count, Pruned: c.Labels != nil,
		}
		if b.count < kernel.Chains { // the spare lanes must hold ordinary numbers
			clear(b.chain.Slots)
			clear(b.chain.Costs)
		}
		b.load(b.slots(&b.chain.Slots[0].Unary), c.Unaries.Data)
		b.load(b.costs(&b.chain.Costs[0].Value), c.Costs)
		if c.Labels != nil {
			b.load(b.slots(&b.chain.Slots[0].Label), c.Labels)
		}
		do(b)
	})
}

// MinMarginals writes each node's unaries plus the messages from both sides.
func (c Chains) MinMarginals(s *Workspace, dst []float32) {
	c.eachBundle(s, func(b bundle) {
		marginals := b.slots(&b.chain.Slots[0].Marginal)
		marginals.copy(b.slots(&b.chain.Slots[0].Unary))
		b.chain.Send(1)
		b.chain.Send(-1)
		b.store(dst, marginals)
	})
}

// Backward takes the gradient of MinMarginals back to the unaries and the costs. It passes the messages again, to trace them back.
func (c Chains) Backward(s *Workspace, dUnaries, dCosts, dOut []float32) {
	c.eachBundle(s, func(b bundle) {
		slot := &b.chain.Slots[0]
		for i := range b.chain.Costs {
			b.chain.Costs[i].Gradient = kernel.Lane{}
		}
		b.load(b.slots(&slot.Upstream), dOut)
		b.slots(&slot.Gradient).copy(b.slots(&slot.Upstream))
		for _, direction := range [...]int{1, -1} {
			b.chain.Send(direction)
			b.chain.SendBack(direction)
		}
		b.store(dUnaries, b.slots(&slot.Gradient))
		b.store(dCosts, b.costs(&b.chain.Costs[0].Gradient))
	})
}

// A field is one lane of each of a bundle's slots, or of its costs: that of node n and plane k starts at data[(n*planes+k)*step].
type field struct {
	data         []float32
	planes, step int
}

func (b bundle) slots(first *kernel.Lane) field {
	return b.field(first, b.chain.Labels, unsafe.Sizeof(kernel.Slot{}))
}

func (b bundle) costs(first *kernel.Lane) field {
	return b.field(first, 3, unsafe.Sizeof(kernel.Cost{}))
}

func (b bundle) field(first *kernel.Lane, planes int, bytes uintptr) field {
	step := int(bytes / unsafe.Sizeof(first[0]))
	return field{unsafe.Slice(&first[0], (b.nodes*planes-1)*step+kernel.Chains), planes, step}
}

func (f field) copy(src field) {
	copyRows(f.data, f.step, src.data, f.step, len(f.data)/f.step+1, kernel.Chains)
}

// load fills a field from the bundle's part of some planes.
func (b bundle) load(f field, src []float32) {
	width := b.Unaries.Width
	if !b.Across {
		copyRows(f.data, f.step, src[b.first:], width, b.nodes*f.planes, b.count)
		return
	}
	for k := range f.planes {
		kernel.Gather(f.data[k*f.step:], f.planes*f.step, src[(b.first*f.planes+k)*width:], width, 1, b.count, f.planes*width)
	}
}

// store undoes load, unless dst is nil.
func (b bundle) store(dst []float32, f field) {
	switch width := b.Unaries.Width; {
	case dst == nil:
	case b.Across:
		for k := range f.planes {
			b.transpose(dst[(b.first*f.planes+k)*width:], f.planes*width, f.data[k*f.step:], f.planes*f.step, b.count, width)
		}
	default:
		copyRows(dst[b.first:], width, f.data, f.step, b.nodes*f.planes, b.count)
	}
}
