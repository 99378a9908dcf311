package kind

import (
	"maps"

	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/nn"
)

// A Model is all that prediction needs. Like its network, it serves one goroutine at a time.
type Model struct {
	Network  *nn.Network `json:"-"`
	Labels   int         `json:"labels"` // it was trained with the disparities 0 to Labels-1; the network works with any number
	Pairwise Pairwise    `json:"pairwise"`
	Edges    *nn.Network `json:"-"` // scales the weight of each edge; may be nil
	Solving  Solving     `json:"solving"`
	Parts

	// TrainedOn holds the [dataset.Pair.Fingerprint] of each pair that this model, or one that it started from, trained on.
	TrainedOn []string `json:"trained_on"`

	// ChosenOn holds those of the validation pairs by whose score this model was chosen among the epochs of its run.
	ChosenOn []string `json:"chosen_on,omitempty"`

	// History lists the runs that made this model and those that it started from, in order.
	History []Run `json:"history,omitempty"`
}

// Parts are what has been fitted to a model's network. Files and checkpoints store them, and fine-tuning starts from them.
type Parts struct {
	Temperature float64      `json:"temperature,omitempty"` // if not 0, it divides the scores before their softmax
	Pruner      *ibyl.Pruner `json:"pruner,omitempty"`      // for the level "ground"

	// Numbers and Networks hold the kind's own parts, under names that it chooses.
	Numbers  map[string][]float32   `json:"numbers,omitempty"`
	Networks map[string]*nn.Network `json:"-"`
}

// SetNumbers adds or replaces a part, and leaves the copies of the model as they are.
func (p *Parts) SetNumbers(name string, numbers []float32) {
	p.Numbers = with(p.Numbers, name, numbers)
}

// SetNetwork is SetNumbers for a network.
func (p *Parts) SetNetwork(name string, network *nn.Network) {
	p.Networks = with(p.Networks, name, network)
}

func with[Part any](parts map[string]Part, name string, part Part) map[string]Part {
	more := map[string]Part{}
	maps.Copy(more, parts)
	more[name] = part
	return more
}

// MaxLabels is the most disparities that a model may tell apart.
const MaxLabels = 4096
