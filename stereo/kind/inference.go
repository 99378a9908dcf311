package kind

import (
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
)

// Solving says how a model's CRF is solved.
type Solving struct {
	Solver     string `toml:"solver" json:"solver"`         // as for [schedules.NewSolver]; empty if the kind has no choice
	Iterations int    `toml:"iterations" json:"iterations"` // 0 runs until the energy stops falling
	Level      string `toml:"level" json:"level"`           // as for [schedules.Solvers.Level]
}

// Inference says how a model is applied.
type Inference struct {
	Labels int `toml:"labels" json:"labels"` // disparities are 0 to Labels-1; 0 leaves the search to the kind
	Solving
	Pairwise Pairwise `toml:"pairwise" json:"pairwise"`

	// The steps after the solver. Detail and Vote run only if the model has those parts.
	Subpixel   bool `toml:"subpixel" json:"subpixel"`       // gives disparities between the labels
	CrossCheck bool `toml:"cross_check" json:"cross_check"` // fills what the right camera cannot see from the background
	Vote       bool `toml:"vote" json:"vote"`               // corrects the map by a second network
	Detail     bool `toml:"detail" json:"detail"`           // places depth edges to the pixel

	Fast  bool  `toml:"fast" json:"fast"` // trades accuracy for time, in the kind's own way
	Scale Scale `toml:"-" json:"scale"`

	// Steady makes all pairs of one size take the same time, as a stream needs.
	Steady bool `toml:"-" json:"-"`

	// Arithmetic and Device are given to the network, unless they are empty. A model's smaller networks stay on the CPU.
	// With no arithmetic, a cascade on the CPU takes [nn.Int8] if that was shown to lose nothing.
	Arithmetic nn.Arithmetic `toml:"arithmetic" json:"arithmetic,omitempty"`
	Device     nn.Device     `toml:"device" json:"device,omitempty"`

	// Memory, if not 0, is the most that the process may take. A container's limit holds too.
	// A pair that needs more is solved in overlapping bands of rows. See [memory.Bytes.Enforce] for the garbage.
	Memory memory.Bytes `toml:"memory" json:"-"`

	// Levels holds the user's own levels by name.
	Levels map[string]schedules.Level `toml:"-" json:"-"`
}

// A Prediction holds maps of the left image's size.
type Prediction struct {
	Disparity  *disparity.Map
	Network    *disparity.Map // each pixel's best label, before the CRF; it may be nil unless [Job.Validating]
	Confidence *disparity.Map // that the disparity is right, from 0 to 1

	// Further holds maps for the kind's own later steps. [Job.Match] returns them only at [FullSize].
	Further []*disparity.Map

	// Warnings say what looks wrong, such as too few labels. [dataset.Pair.Notes] has the doubts that hold for any model.
	Warnings []string

	First  int   // the disparity of the first label, in [dataset.Pair.Unshifted]. It and Warnings are set after [Kind.Predict]
	Labels int   // that were searched, in pixels of the pair; 0 if the search had no such bound
	Chosen bool  // whether the kind chose that number for this pair
	Scale  Scale // at which that was done; the greater, if there were two
}

func (p *Prediction) maps() []*disparity.Map {
	return append([]*disparity.Map{p.Disparity, p.Network, p.Confidence}, p.Further...)
}
