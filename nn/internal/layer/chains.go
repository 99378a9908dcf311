package layer

import (
	"unsafe"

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
	chain               *kernel.Chain
	first, count, nodes int
}

// eachBundle loads the unaries, labels and costs of each bundle, and calls do, on all threads.
func (c Chains) eachBundle(s *Workspace, backward bool, do func(b bundle)) {
	chains, nodes := c.Unaries.Width, c.Unaries.height()
	if c.Across {
		chains, nodes = nodes, chains
	}
	scratches := s.Scratches()
	parallel.For(ceil(chains, kernel.Chains), func(worker, i int) {
		b := bundle{c, &scratches[worker].chain, i * kernel.Chains, min(kernel.Chains, chains-i*kernel.Chains), nodes}
		b.chain.Resize(nodes, c.Unaries.Count, c.Labels != nil, backward)
		b.load(b.list(b.chain.Unaries), c.Unaries.Data)
		b.load(b.costs(&b.chain.Costs[0].Value), c.Costs)
		if c.Labels != nil {
			b.load(b.list(b.chain.Labels), c.Labels)
		}
		do(b)
	})
}

// MinMarginals writes each node's unaries plus the messages from both sides.
func (c Chains) MinMarginals(s *Workspace, dst []float32) {
	c.eachBundle(s, false, func(b bundle) {
		b.chain.MinMarginals()
		b.store(dst, b.list(b.chain.Beliefs))
	})
}

// Backward takes the gradient of MinMarginals back to the unaries and the costs.
func (c Chains) Backward(s *Workspace, dUnaries, dCosts, dOut []float32) {
	c.eachBundle(s, true, func(b bundle) {
		b.load(b.list(b.chain.Upstream), dOut)
		b.chain.Backward()
		b.store(dUnaries, b.list(b.chain.Gradients))
		b.store(dCosts, b.costs(&b.chain.Costs[0].Gradient))
	})
}

// A field is a lane for each node and plane of a bundle: that of node n and plane k starts at data[(n*planes+k)*step].
type field struct {
	data         []float32
	planes, step int
}

func (b bundle) list(lanes []kernel.Lane) field {
	return b.field(&lanes[0], b.Unaries.Count, kernel.Chains)
}

func (b bundle) costs(first *kernel.Lane) field { return b.field(first, 3, 2*kernel.Chains) }

func (b bundle) field(first *kernel.Lane, planes, step int) field {
	return field{unsafe.Slice(&first[0], (b.nodes*planes-1)*step+kernel.Chains), planes, step}
}

// load fills a field from the bundle's part of some planes. The lanes of a last bundle that have no chain get those of the bundle before, or zeros.
func (b bundle) load(f field, src []float32) {
	width, first, count := b.Unaries.Width, b.first-b.before(), b.count+b.before()
	if count < kernel.Chains {
		clear(f.data)
	}
	if !b.Across {
		kernel.CopyRows(f.data, f.step, src[first:], width, b.nodes*f.planes, count)
		return
	}
	for k := range f.planes {
		kernel.Transpose(f.data[k*f.step:], f.planes*f.step, src[(first*f.planes+k)*width:], f.planes*width, count, width)
	}
}

// before returns how many lanes hold chains of the bundle before.
func (b bundle) before() int { return min(b.first, kernel.Chains-b.count) }

// store undoes load, unless dst is nil.
func (b bundle) store(dst []float32, f field) {
	switch width, own := b.Unaries.Width, f.data[b.before():]; {
	case dst == nil:
	case b.Across:
		for k := range f.planes {
			kernel.Transpose(dst[(b.first*f.planes+k)*width:], f.planes*width, own[k*f.step:], f.planes*f.step, width, b.count)
		}
	default:
		kernel.CopyRows(dst[b.first:], width, own, f.step, b.nodes*f.planes, b.count)
	}
}
