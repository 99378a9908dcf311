package op

// The method of nn.Graph that makes each of these kinds defines what it computes.
type (
	// Convolution takes an image or a volume, a filter and a bias.
	Convolution struct {
		Kernel, Stride, Dilation int
		Lead                     int // taps before the centre
		Offset                   int // rows at the top of the input that have no output
		Activation               Activation
	}

	// GroupNorm takes an array, a scale and a shift.
	GroupNorm struct {
		Groups     int
		Activation Activation
	}

	// UnitLength normalises the last axis.
	UnitLength struct{}

	// Softmax works along the last axis.
	Softmax struct{}

	// Activate applies an activation.
	Activate struct{ Activation Activation }

	// Slope takes an activation's output and the gradient of that, and gives the gradient of its input.
	Slope struct{ Activation Activation }

	// Map applies a function, which has up to two constants, to each number.
	Map struct {
		Function Function
		A, B     float32
	}

	// Combine takes two arrays, number by number. If Repeated, the second has size 1 along the axis before the last.
	Combine struct {
		Operation Operation
		Repeated  bool
	}

	// Sum adds along an axis.
	Sum struct{ Axis int }

	// View gives its input's memory another shape. If Constant, no gradient passes.
	View struct{ Constant bool }

	// Concat joins its inputs along an axis.
	Concat struct{ Axis int }

	// Window starts at the position From of an axis. Beyond the input it has zeros, or if Extend the nearest position.
	Window struct {
		Axis, From int
		Extend     bool
	}

	// Resample gives an axis new positions, each a blend of the old ones.
	Resample struct {
		Axis   int
		Blends []Blend
	}

	// MaxPool keeps the maximum of each run of Factor positions.
	MaxPool struct{ Axis, Factor int }

	// AddRepeated adds its second input, with each pixel repeated by a factor, to its first.
	AddRepeated struct{ Factor int }

	// Correlate scores each label at each pixel. Its inputs are the left features, the right ones if Paired, and a prior if it has Blends.
	Correlate struct {
		Paired          bool // otherwise the left features are the scores
		Labels, Outside int
		Blends          []Blend // make each column of the scores from those of the prior
	}

	// PoolScores pools the scores of a correlation, whose inputs it takes.
	PoolScores struct {
		Correlate
		Factor int
	}
)

// A Blend is a weighted sum of consecutive positions on an axis.
type Blend struct {
	First   int
	Weights []float32
}

// A Function is that of a [Map].
type Function string

// The functions of x.
const (
	Affine     Function = "affine"     // A·x + B
	Clamp      Function = "clamp"      // min(max(x, A), B)
	Inside     Function = "inside"     // 1 where A < x < B, and otherwise 0
	Exp        Function = "exp"        // of x from -30 to 80, and beyond that of the nearer of those
	Log        Function = "log"        // of x + A, which is positive
	Reciprocal Function = "reciprocal" // 1/(x + A)
)

// An Operation is that of a [Combine].
type Operation string

// The operations.
const (
	Plus  Operation = "plus"
	Minus Operation = "minus"
	Times Operation = "times"
)

// Traits implements [Kind].
func (k Convolution) Traits() Traits {
	return Traits{Varying: All, NeedsInputs: true, GradientInPlace: true, TakesSlopes: true, Activation: k.Activation}
}

// Traits implements [Kind].
func (k GroupNorm) Traits() Traits {
	return Traits{Varying: All, NeedsInputs: true, InPlace: true, GradientInPlace: true, Activation: k.Activation}
}

// Traits implements [Kind].
func (UnitLength) Traits() Traits {
	return Traits{Varying: All, NeedsInputs: true, InPlace: true, GradientInPlace: true}
}

// Traits implements [Kind].
func (Softmax) Traits() Traits { return Traits{Varying: All, NeedsOutputs: true, InPlace: true} }

// Traits implements [Kind].
func (k Activate) Traits() Traits {
	return Traits{Varying: All, Passes: 1, InPlace: true, Activation: k.Activation}
}

// Traits implements [Kind].
func (Slope) Traits() Traits { return Traits{InPlace: true} }

// Traits implements [Kind].
func (k Map) Traits() Traits {
	if k.Function == Inside {
		return Traits{InPlace: true}
	}
	return Traits{Varying: All, NeedsInputs: k.Function != Affine, InPlace: true, GradientInPlace: k.Function != Affine}
}

// Traits implements [Kind].
func (k Combine) Traits() Traits {
	switch {
	case k.Operation == Times:
		return Traits{Varying: All, NeedsInputs: true, InPlace: true}
	case k.Operation == Plus && !k.Repeated:
		return Traits{Varying: All, Passes: 2, InPlace: true}
	}
	return Traits{Varying: All, Passes: 1, InPlace: true}
}

// Traits implements [Kind].
func (k View) Traits() Traits {
	if k.Constant {
		return Traits{}
	}
	return linear
}

// linear are the traits of an op whose gradient depends on neither its inputs nor its output.
var linear = Traits{Varying: All}

// Traits implements [Kind].
func (Sum) Traits() Traits { return linear }

// Traits implements [Kind].
func (Concat) Traits() Traits { return linear }

// Traits implements [Kind].
func (Window) Traits() Traits { return linear }

// Traits implements [Kind].
func (Resample) Traits() Traits { return linear }

// Traits implements [Kind].
func (MaxPool) Traits() Traits { return Traits{Varying: All, NeedsInputs: true, GradientInPlace: true} }

// Traits implements [Kind].
func (AddRepeated) Traits() Traits { return Traits{Varying: All, Passes: 1, InPlace: true} }

// Traits implements [Kind].
func (Correlate) Traits() Traits {
	return Traits{Varying: All, NeedsInputs: true, GradientInPlace: true, TakesSlopes: true}
}
