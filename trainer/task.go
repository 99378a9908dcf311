package trainer

import (
	"context"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/nn"
)

// A Task is a labelling problem to learn. Some settings need further methods:
//
//	// For [Config.Tune] and [Config.Retune]: values that are found by search, and which checkpoints keep. Tune changes nothing.
//	Tune(ctx context.Context) ([]float64, error)
//	SetTuning(values []float64) error
//
//	// For [Config.PairwiseRate]: a copy of the pairwise term's weights, and taking the nearest ones that are allowed.
//	PairwiseWeights() []float32
//	SetPairwiseWeights(weights []float32)
//
//	// On many cores, one goroutine draws samples too slowly. If this is true, several call Sample at once.
//	SamplesConcurrently() bool
type Task interface {
	// Network returns the network to train, the same one each time.
	Network() *nn.Network

	// Items returns the number of training items, such as image pairs.
	Items() int

	// Sample draws a sample, such as a crop, from an item. It depends on the item and the seed alone.
	// It runs beside the step before the sample's own, so it must not use the network; see [Sample.Prepare].
	Sample(item int, seed uint64) (*Sample, error)

	// Validate scores the network as it stands. It returns nil if there is nothing to score it on.
	Validate(ctx context.Context) (*Score, error)
}

type concurrentTask interface{ SamplesConcurrently() bool }

type tunedTask interface {
	Tune(ctx context.Context) ([]float64, error)
	SetTuning(values []float64) error
}

// Unknown marks a node without truth.
const Unknown = -1

// A Sample is one input with its truth. One without any truth is skipped and counted.
type Sample struct {
	Name  string // for error messages
	Input nn.Input

	// Target is stage 1's wanted distribution over the labels, summing to one at each node that has truth.
	Target []nn.Entry

	// Truth is the labelling that stage 2 wants, or Unknown.
	Truth crf.Labelling

	// Loss writes the margin by which each label should lose to the truth, for a node that has truth.
	Loss func(node int, margins []float32)

	// MarginScale is the factor in Loss that a phase's own margin replaces. 0 stands for 1.
	MarginScale float64

	// Prepare, if not nil, does what Model needs and what depends on the weights, which may change after the sample was drawn.
	// It is called just before an objective that has a solver.
	Prepare func(ctx context.Context) error

	// Model returns the CRF around the network's unaries. It shares the slice and has no active lists.
	Model func(unaries []float32) *crf.Model

	// Within, if not nil, is for a network that solves CRFs itself. It returns nil for a level that the network lacks.
	// At any other, the default objective is the network's head [nn.Loss], with a margin of this scale.
	Within func(level string, marginScale float64) *Solved

	// PairwiseGradient returns the derivative of E(truth) - E(solution) by the pairwise weights of a task.
	PairwiseGradient func(truth, solution crf.Labelling) ([]float32, error)

	// Clusters, such as superpixels, are those of the level "clusters", which only a [Hinge] has.
	Clusters *crf.Partition

	// Extra holds whatever else an [Objective] of your own needs to know of the sample.
	Extra map[string]nn.Image
}

// Solved is an input on which a network solves a level's CRFs itself, with what the log shows of them.
type Solved struct {
	Input       nn.Input
	Clusters    int     // the nodes of the last CRF, or 0 if there is none
	ActiveRatio float64 // the share of its labels that are active
	Work        int64   // as in [crf.Result], of all the CRFs
}

func (s *Sample) prepare(ctx context.Context) error {
	if s.Prepare == nil {
		return nil
	}
	return s.Prepare(ctx)
}

// A Score is a validation error: lower is better.
type Score struct {
	Network float64 `json:"network"` // of each node's best label
	CRF     float64 `json:"crf"`     // of the CRF's labelling

	Items []float64 `json:"items,omitempty"` // the CRF's error on each validation item that has truth

	// Further holds other errors of the CRF's labelling, by the names under which a comparison shows them.
	Further map[string]float64 `json:"further,omitempty"`
}
