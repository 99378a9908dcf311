// Package stereo trains and applies models that find the disparities of rectified pairs.
//
// A [Model] is a network with a pairwise term. A [Task] trains one through package trainer, and a [Predictor]
// applies it. Both leave to the network's kind whatever depends on it; see package kind.
// [Classical] gives the energies that need no network.
package stereo

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// A Model is all that prediction needs, with the fields of [kind.Model]. Like its network, it serves one goroutine at a time.
type Model kind.Model

func (m *Model) data() *kind.Model { return (*kind.Model)(m) }

func (m *Model) kind() kind.Kind { return kindOf(m.Network.Design()) }

// NewModel returns an untrained model.
func NewModel(c Config) (*Model, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	network, err := nn.NewNetwork(c.design(), c.Seed)
	if err != nil {
		return nil, err
	}
	if c.IdentityStart {
		network.StartNearIdentity()
	}
	m := &Model{Network: network, Labels: c.Labels, Pairwise: c.Pairwise}
	m.Solving = m.kind().Traits().Inference.Solving
	m.Solving.Solver = cmp.Or(strings.ToLower(c.ValidationSolver), m.Solving.Solver)
	if level := lastLevel(c.Schedule); slices.Contains(m.kind().Traits().Levels, level) {
		m.Solving.Level = level // no other suits a network that has learnt its CRFs there
	}
	if c.EdgeNetwork || c.PairwiseRate > 0 {
		explicit, ok := m.kind().(kind.Explicit)
		if !ok {
			return nil, errors.New("this kind of network has no edge network: leave out `edge_network` and `pairwise_rate`")
		}
		if m.Edges, err = explicit.NewEdges(c.Seed); err != nil {
			return nil, err
		}
	}
	_, err = NewPredictor(m).InEffect()
	return m, errors.Join(err, network.SetArithmetic(c.Arithmetic))
}

// lastLevel returns that at which a schedule ends, or "" if that has no CRF.
func lastLevel(s schedules.Schedule) string {
	if len(s) == 0 {
		return ""
	}
	level := strings.ToLower(s[len(s)-1].Level)
	if level == "unary" || level == schedules.CrossEntropy {
		return ""
	}
	return level
}

// check reports the values that cannot work.
func (m *Model) check() error {
	err := errors.Join(checkLabels(m.Labels), m.Pairwise.Check(), checkDesign(m.Network.Design()), m.kind().Check(m.data()))
	if m.Temperature != 0 && !(m.Temperature >= 1e-3 && m.Temperature <= 1e3) {
		err = errors.Join(err, errors.New("the temperature must be from 0.001 to 1000"))
	}
	return err
}

// CRF returns the CRF of a whole pair, if the model's kind is [kind.Explicit].
func (m *Model) CRF(ctx context.Context, pair *dataset.Pair) (*crf.Model, error) {
	explicit, ok := m.kind().(kind.Explicit)
	if !ok {
		return nil, errors.New("this kind of network keeps its CRFs to itself: use a pyramid or a chain")
	}
	if err := errors.Join(m.check(), pair.Check()); err != nil {
		return nil, err
	}
	return explicit.CRF(ctx, m.data(), pair)
}
