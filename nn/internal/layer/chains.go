package layer

import (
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

func (c Chains) size() (chains, nodes int) {
	if c.Across {
		return c.Unaries.height(), c.Unaries.Width
	}
	return c.Unaries.Width, c.Unaries.height()
}

// MinMarginals writes each node's unaries plus the messages from both sides.
func (c Chains) MinMarginals(s *Workspace, dst []float32) {
	chains, _ := c.size()
	done, scratches := 0, s.Scratches()
	if !c.Across {
		done = chains / kernel.Bundle
		c.inPlace(s, dst, done)
	}
	parallel.Spread(ceil(chains, kernel.Bundle)-done, func(worker, i int) {
		b := c.bundle(scratches[worker], done+i)
		result := b.room(c.Unaries.Count)
		b.chains.MinMarginals(result)
		b.store(dst, result)
	})
}

// inPlace is MinMarginals for the first bundles of columns, which need no copy. A thread keeps to the upper or the lower half
// of a wide strip, since the layers before and after give it the same rows.
func (c Chains) inPlace(s *Workspace, dst []float32, bundles int) {
	strips, node, scratches := min(bundles, ceil(parallel.Workers(), 2)), c.Unaries.Count*c.Unaries.Width, s.Scratches()
	s.latest = buffer.Resize(s.latest, 2*node)
	for phase, pass := range []func(*kernel.Chains, int, []float32, []float32){(*kernel.Chains).Inwards, (*kernel.Chains).Outwards} {
		parallel.Spread(2*strips, func(worker, i int) {
			upwards, strip := i/strips^phase, i%strips
			k, first := &scratches[worker].chains, strip*bundles/strips*kernel.Bundle
			k.Nodes, k.Labels, k.Width, k.Count = c.Unaries.height(), c.Unaries.Count, c.Unaries.Width, (strip+1)*bundles/strips*kernel.Bundle-first
			k.Unaries, k.Costs, k.Active = c.Unaries.Data[first:], c.Costs[first:], c.Labels[min(first, len(c.Labels)):]
			pass(k, 1-2*upwards, dst[first:], s.latest[upwards*node+first:])
		})
	}
}

// Backward takes the gradient of MinMarginals back to the unaries and the costs.
func (c Chains) Backward(s *Workspace, dUnaries, dCosts, dOut []float32) {
	chains, _ := c.size()
	scratches := s.Scratches()
	parallel.Spread(ceil(chains, kernel.Bundle), func(worker, i int) {
		b := c.bundle(scratches[worker], i)
		upstream, byUnaries, byCosts := b.load(dOut), b.room(c.Unaries.Count), b.room(3)
		copy(byUnaries, upstream)
		clear(byCosts)
		b.chains.Backward(byUnaries, byCosts, upstream)
		b.store(dUnaries, byUnaries)
		b.store(dCosts, byCosts)
	})
}

// A bundle is a copy of as many neighbouring chains as the kernels take together.
type bundle struct {
	Chains
	*Scratch
	first, count int
	before       int // lanes that a last bundle fills with chains of the one before
	taken        int // of the scratch's lists
}

// bundle returns the ith, with its unaries, labels and costs.
func (c Chains) bundle(w *Scratch, i int) *bundle {
	chains, nodes := c.size()
	b := &bundle{Chains: c, Scratch: w, first: i * kernel.Bundle, count: min(kernel.Bundle, chains-i*kernel.Bundle)}
	b.before = min(b.first, kernel.Bundle-b.count)
	k := &w.chains
	k.Nodes, k.Labels, k.Width, k.Count = nodes, c.Unaries.Count, kernel.Bundle, kernel.Bundle
	k.Unaries, k.Costs, k.Active = b.load(c.Unaries.Data), b.load(c.Costs), b.load(c.Labels)
	return b
}

// room returns memory for so many planes.
func (b *bundle) room(planes int) []float32 {
	list := &b.lists[b.taken]
	b.taken++
	*list = buffer.Resize(*list, b.chains.Nodes*planes*kernel.Bundle)
	return *list
}

// load returns the bundle's part of some planes. Lanes with no chain get zeros.
func (b *bundle) load(src []float32) []float32 {
	width, first, count := b.Unaries.Width, b.first-b.before, b.count+b.before
	planes := len(src) / width / b.Unaries.height()
	own := b.room(planes)
	if count < kernel.Bundle {
		clear(own)
	}
	if !b.Across && planes > 0 {
		kernel.CopyRows(own, kernel.Bundle, src[first:], width, b.chains.Nodes*planes, count)
	}
	for k := 0; k < planes && b.Across; k++ {
		kernel.Transpose(own[k*kernel.Bundle:], planes*kernel.Bundle, src[(first*planes+k)*width:], planes*width, count, width)
	}
	return own
}

// store undoes load, unless dst is nil.
func (b *bundle) store(dst, own []float32) {
	width, planes := b.Unaries.Width, len(own)/b.chains.Nodes/kernel.Bundle
	switch own = own[b.before:]; {
	case dst == nil:
	case b.Across:
		for k := range planes {
			kernel.Transpose(dst[(b.first*planes+k)*width:], planes*width, own[k*kernel.Bundle:], planes*kernel.Bundle, width, b.count)
		}
	default:
		kernel.CopyRows(dst[b.first:], width, own, kernel.Bundle, b.chains.Nodes*planes, b.count)
	}
}
