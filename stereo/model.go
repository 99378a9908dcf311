// Package stereo turns rectified pairs into CRFs whose labels are disparities, and labellings back into maps.
//
// A [Model] is a network with a pairwise term. A [Task] trains one through package trainer, and a [Predictor]
// applies it. [Classical] gives the energies that need no network.
package stereo

import (
	"context"
	"errors"
	"fmt"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/internal/detail"
	"github.com/liftcrf/liftcrf/stereo/vote"
)

// A Model is all that prediction needs. Like its network, it serves one goroutine at a time.
type Model struct {
	Network  *nn.Network `json:"-"`
	Labels   int         `json:"labels"` // disparities are 0 to Labels-1; the network works with any number
	Pairwise Pairwise    `json:"pairwise"`

	// Temperature, if not 0, divides the scores before their softmax.
	Temperature float64 `json:"temperature,omitempty"`

	// Detail, if not nil, holds the weights of a [Strided] model's full-size CRF; see [Task.FitDetail].
	Detail []float32 `json:"detail,omitempty"`

	// Edges, if not nil, reads the left image. Its two outputs at a pixel scale the weight of the edge to the right,
	// and of the edge below, by exp(1.5 tanh(output/1.5)).
	Edges *nn.Network `json:"-"`

	// Pruner, if not nil, was fitted on this model's unaries.
	Pruner *ibyl.Pruner `json:"pruner,omitempty"`

	// Voter, if not nil, has learnt to correct this model's predictions.
	Voter *vote.Voter `json:"-"`

	// TrainedOn holds the [dataset.Pair.Fingerprint] of each pair that this model, or one that it started from, trained on.
	TrainedOn []string `json:"trained_on"`
}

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
	if c.EdgeNetwork || c.PairwiseRate > 0 {
		m.Edges, err = newEdgeNetwork(c.Seed)
	}
	return m, errors.Join(err, network.SetArithmetic(c.Arithmetic))
}

// Check reports the first setting that cannot work.
func (m *Model) Check() error {
	err := errors.Join(checkLabels(m.Labels), m.Pairwise.check(), checkDesign(m.Network.Design()))
	if m.Detail != nil {
		err = errors.Join(err, detail.Weights(m.Detail).Check())
	}
	if m.Temperature != 0 && !(m.Temperature >= 1e-3 && m.Temperature <= 1e3) {
		err = errors.Join(err, errors.New("the temperature must be from 0.001 to 1000"))
	}
	return err
}

// CRF returns the CRF of a whole pair.
func (m *Model) CRF(ctx context.Context, pair *dataset.Pair) (*crf.Model, error) {
	if err := errors.Join(m.Check(), pair.Check()); err != nil {
		return nil, err
	}
	return m.crfOf(ctx, m.crop(pair, pair.Left.Bounds()), nil)
}

// unaries returns those of a crop, in dst's memory if there is enough.
func (m *Model) unaries(ctx context.Context, crop *dataset.Crop, dst []float32) ([]float32, error) {
	in := m.input(crop)
	unaries, err := m.Network.Unaries(ctx, in, dst)
	if width, height := ceil(crop.Width, m.stride()), ceil(crop.Height, m.stride()); err == nil && len(unaries) != width*height*in.Labels {
		return nil, fmt.Errorf("the network's head %q has %d pixels, and must have %dx%d", nn.Scores, len(unaries)/in.Labels, width, height)
	}
	return unaries, err
}

// crfOf returns the CRF of a crop, in the memory of unaries if there is enough.
func (m *Model) crfOf(ctx context.Context, crop *dataset.Crop, unaries []float32) (*crf.Model, error) {
	unaries, err := m.unaries(ctx, crop, unaries)
	if err != nil {
		return nil, err
	}
	return m.crfAround(ctx, crop, unaries)
}

func (m *Model) crfAround(ctx context.Context, crop *dataset.Crop, unaries []float32) (*crf.Model, error) {
	cells := m.cells(crop)
	edges, _, err := m.edges(ctx, cells)
	if err != nil {
		return nil, err
	}
	return m.Pairwise.model(cells, unaries, edges), nil
}

func leftOf(crop *dataset.Crop) nn.Image {
	return nn.Image{Width: crop.Width, Height: crop.Height, Channels: dataset.Channels, Pix: crop.Left}
}

func (m *Model) input(crop *dataset.Crop) nn.Input {
	return nn.Input{
		Left:   leftOf(crop),
		Right:  nn.Image{Width: len(crop.Right) / crop.Height / dataset.Channels, Height: crop.Height, Channels: dataset.Channels, Pix: crop.Right},
		Labels: ceil(m.Labels, m.stride()), Outside: crop.Outside, Temperature: m.Temperature,
	}
}
