package stereo

import (
	"cmp"
	"image"

	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/nn"
)

// Copies returns the predictor and up to most-1 copies of it, for as many goroutines. They give the same maps,
// and together keep to the limit on memory for pairs up to a size.
func (p *Predictor) Copies(size Size, most int) ([]*Predictor, error) {
	j, err := p.job()
	if err != nil {
		return nil, err
	}
	scaled, labels := image.Pt(j.Scale.Of(size.Width), j.Scale.Of(size.Height)), j.Scale.Of(j.Labels)
	network, err := j.Kind.NetworkMemory(j.Model, scaled, labels, false)
	if err != nil {
		return nil, err
	}
	const perPixel, spare = 256, 2 // bytes for the images and the maps; and for wider labels and the garbage between collections
	each := spare * (network + j.Kind.CRFMemory(j.Model, scaled, labels) + memory.Bytes(perPixel*scaled.X*scaled.Y))
	most = min(most, int((cmp.Or(j.Limit, memory.Default)-memory.Program)/max(each, 1)))
	copies := []*Predictor{p}
	for len(copies) < most {
		model, ok := p.Model.copy()
		if !ok {
			break
		}
		copies = append(copies, &Predictor{Model: model, Inference: p.Inference, Reserved: p.Reserved})
	}
	return copies, nil
}

// copy reports whether all the model's networks have an [nn.Network.Copy].
func (m Model) copy() (_ *Model, ok bool) {
	ok = true
	copied := func(n *nn.Network) *nn.Network {
		if n != nil {
			n = n.Copy()
			ok = ok && n != nil
		}
		return n
	}
	m.Network, m.Edges = copied(m.Network), copied(m.Edges)
	for name, network := range m.Networks {
		m.SetNetwork(name, copied(network))
	}
	return &m, ok
}
