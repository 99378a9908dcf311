package gpu

import (
	"cmp"
	"context"
	"math"
)

// A Rule is how an update changes the weights. The optimisers of package nn define them.
type Rule struct {
	Method   Method
	Momentum float32 // of SGD and Muon

	Beta1, Beta2, Epsilon float32    // of Adam, which Muon uses beside its filters
	NewtonSchulz          [3]float32 // Muon's coefficients,
	Rounds                int        // how often it applies them,
	Size                  float32    // and the factor on its steps
}

// A Method is an optimiser's, the decay of the filters, or the clipping of the gradient.
type Method int

// The methods.
const (
	Decay Method = iota
	Clip
	SGD
	Adam
	Muon
)

// Rates are the numbers that change from one update to the next.
type Rates struct {
	Rate             float32 // or the share of a decay, or the norm to clip to
	AdamRate, Unbias float32 // Adam's rate and its factor on the root of the second moment, with their corrections
}

// tinySum is added to a sum of squares, and keeps zeros as they are.
const tinySum = 1e-30

type update struct {
	*executable
	rates Rates
}

// Update applies a rule. An optimiser's also zeroes the gradient.
func (m *Machine) Update(rule Rule, rates Rates) error {
	if m.updates[rule] == nil {
		m.updates[rule] = m.newUpdate(rule)
	}
	m.updates[rule].rates = rates
	if err := m.updates[rule].Run(context.Background(), 0); err != nil {
		m.failure = cmp.Or(m.failure, err) // also if it only lacks memory, since a decay's caller does not stop
	}
	if rule.Method != Decay && rule.Method != Clip {
		m.zero, m.finite = true, true
	}
	return m.failure
}

func (m *Machine) newUpdate(rule Rule) *update {
	b, u := newBuilder(), &update{}
	given := &array{value: &value{size: 3}, shape: []int{3}}
	b.callHost([]*array{given}, nil, func() error {
		copy(given.copy, []float32{u.rates.Rate, u.rates.AdamRate, u.rates.Unbias})
		return nil
	})
	rate, adamRate, unbias := b.window(given, 0, 0, 1), b.window(given, 0, 1, 1), b.window(given, 0, 2, 1)
	if rule.Method == Clip {
		gradient := m.inState(Gradient, 0, []int{m.weights})
		factor := b.times(b.apply("INVERSE_ROOT", b.sum(b.times(gradient, gradient), 0), tinySum, 0), rate)
		b.store(gradient, b.times(gradient, b.apply("CLAMP", factor, 0, 1)))
	}
	for _, name := range m.order {
		p := m.parameters[name]
		direction := func(o opcode, order int, first float32) *array {
			moments := m.inState(Moments, order*p.first, p.weights.shape)
			arguments := []int{order, bits(first), bits(rule.Beta2), bits(rule.Epsilon)}
			return b.compute(o, p.weights.shape, 1, []*array{moments, p.gradient, unbias}, arguments...)
		}
		switch filter := p.isFilter; {
		case rule.Method == SGD:
			b.descend(p.weights, direction("MOMENTUM", 1, rule.Momentum), rate)
		case rule.Method == Muon && filter:
			b.descend(p.weights, b.orthogonalised(direction("NESTEROV", 2, rule.Momentum), rule), rate)
		case rule.Method == Adam || rule.Method == Muon:
			b.descend(p.weights, direction("ADAM", 2, rule.Beta1), adamRate)
		case rule.Method == Decay && filter:
			b.descend(p.weights, p.weights, rate)
		}
	}
	u.executable = m.assemble(b)
	u.staging = &staging{} // so that the next step need not wait before it loads its crops
	return u
}

// descend takes rate times a direction from some weights.
func (b *builder) descend(weights, direction, rate *array) {
	steps := b.compute("TIMES", weights.shape, 1, []*array{direction, rate}, weights.size, 1, 0, 0)
	b.store(weights, b.minus(weights, steps))
}

// orthogonalised returns Muon's step for a filter. It iterates Y ← a·Y + Y·(b·G + c·G²) on the transpose, with G = YᵀY.
func (b *builder) orthogonalised(x *array, rule Rule) *array {
	outputs, inputs := x.shape[0], x.size/x.shape[0]
	x = x.as(outputs, inputs)
	norm := b.apply("INVERSE_ROOT", b.sum(b.sum(b.times(x, x), 1), 0), tinySum, 0)
	x = b.compute("TIMES", x.shape, 1, []*array{x, norm}, x.size, 1, 0, 0)
	y := b.vectors(b.transpose(x.as(1, outputs, inputs)))
	for range rule.Rounds {
		gram, _ := b.filterGradient(pointwise(inputs), y, y)
		square := b.product(pointwise(gram.shape[1]), gram, gram, nil, "").as(gram.shape...)
		factor := b.plus(b.scale(gram, rule.NewtonSchulz[1]), b.scale(square, rule.NewtonSchulz[2]))
		y = b.plus(b.scale(y, rule.NewtonSchulz[0]), b.product(pointwise(inputs), y, factor, nil, "").as(y.shape...))
	}
	return b.scale(b.transpose(b.window(y, 2, 0, outputs)), rule.Size*float32(math.Sqrt(float64(max(outputs, inputs)))))
}
