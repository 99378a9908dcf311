// Package kind is the contract between package stereo and each kind of network.
//
// A [Kind] owns its geometry, its training samples, and its way from a pair to a map. All else is shared: the model's file,
// the run, half and double size, bands of rows, and the limits on memory. A design names its kind by being a [Design].
// A new kind may embed that of the chain or the pyramid, from stereo.GridKind.
package kind

import (
	"context"
	"image"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/trainer"
)

// A Design is a network that brings its kind.
type Design interface {
	nn.Design

	// Kind returns a new value for each predictor, so a kind may keep memory from one pair to the next.
	Kind() Kind
}

// A Kind trains and applies the models of some designs. Where it is given a number of labels, 0 leaves the search to it.
type Kind interface {
	Traits() Traits

	// Check refuses a model whose parts are damaged, or are of no use to the kind.
	Check(m *Model) error

	// Resolve returns the settings as they apply to a model, or refuses them. Given its own result, it changes nothing.
	Resolve(m *Model, s Inference) (Inference, error)

	// Predict finds a pair's disparities, usually through [Job.Match] and [View.InBands].
	Predict(ctx context.Context, j *Job, pair *dataset.Pair) (*Prediction, error)

	// Warnings says that a prediction has too few labels. Where they may be widened, the pair is then matched once more.
	Warnings(pair *dataset.Pair, p *Prediction) []string

	// CRFMemory returns what the CRFs of a band or a crop take with their solver. It must be quick.
	CRFMemory(m *Model, size image.Point, labels int) memory.Bytes

	// NetworkMemory returns what the network takes besides. It is asked only under a limit on the process.
	NetworkMemory(m *Model, size image.Point, labels int, training bool) (memory.Bytes, error)

	// Sample draws a crop, usually through [Training.Draw]. Several calls may run beside a step, so it reads nothing that steps change.
	Sample(t *Training, item int, seed uint64) (*trainer.Sample, error)

	// Tune returns the best pairwise weight and temperature for the network as it stands, and changes nothing.
	Tune(ctx context.Context, t *Training) (weight, temperature float64, err error)

	// Fit gives a trained model the [Parts] that only prediction needs, and may change its [Solving].
	Fit(ctx context.Context, t *Training) error
}

// Traits are a kind's constants.
type Traits struct {
	Preset    string    // that suits it
	Inference Inference // the defaults; a new model stores their Solving
	Search    string    // says what Labels = 0 means, such as "every disparity"

	// Levels are those whose CRFs the network solves within its own graph, and for which training so calls no solver.
	Levels []string

	// Integers says that Predict applies the arithmetic [nn.Int8] itself. Any other kind refuses it.
	Integers bool

	// A band shares Overlap rows with each neighbour, and starts at a multiple of Block. Overlap is one too.
	Overlap, Block int

	// BandMemory bounds a band's CRFs if the user gives no limit. 0 stands for [memory.Default].
	BandMemory memory.Bytes

	// FitCrop is the size of the crops that Fit keeps in memory. It is zero if there are none.
	FitCrop image.Point
}

// Explicit is a [Kind] that builds a [crf.Model] from the model's [Pairwise] term, which stage 2 can learn.
type Explicit interface {
	Kind

	// CRF returns the CRF of a whole pair.
	CRF(ctx context.Context, m *Model, pair *dataset.Pair) (*crf.Model, error)

	// NewEdges returns an untrained network for [Model.Edges].
	NewEdges(seed uint64) (*nn.Network, error)

	// These are as in [trainer.Task].
	PairwiseWeights(m *Model) []float32
	SetPairwiseWeights(m *Model, weights []float32)
}
