package op

// These kinds work on planes: arrays of height x count x width, such as a score for each label of each pixel.
type (
	// Transpose exchanges the last two axes, and so turns an image into planes and back.
	Transpose struct{}

	// Shuffle turns each four planes into one of twice the height and width, or if Inverse the other way round.
	Shuffle struct{ Inverse bool }

	// Count gives the ith plane the value First + i. It reads only the shape of its input.
	Count struct{ First int }

	// LogSoftmax works across the planes.
	LogSoftmax struct{}

	// Top gives each pixel's greatest numbers in falling order, and as a second output their planes.
	Top struct{}

	// Take reads its first input in the planes that its second names.
	Take struct{}

	// Lookup takes values, their labels and the labels that are wanted. Stencil weighs the 3x3 pixels around each.
	Lookup struct{ Stencil [3][3]float32 }

	// CorrelateAt takes the left and right features, which are images, and planes of labels.
	CorrelateAt struct{}

	// MinMarginals takes unaries, the edges' costs, and the active labels unless all are. Its chains run along Axis.
	MinMarginals struct{ Axis int }
)

// Traits implements [Kind].
func (Transpose) Traits() Traits { return linear }

// Traits implements [Kind].
func (Shuffle) Traits() Traits { return linear }

// Traits implements [Kind].
func (Count) Traits() Traits { return Traits{} }

// Traits implements [Kind].
func (LogSoftmax) Traits() Traits { return Traits{Varying: All, NeedsOutputs: true, InPlace: true} }

// Traits implements [Kind].
func (Top) Traits() Traits { return Traits{Varying: All, NeedsOutputs: true} }

// Traits implements [Kind].
func (Take) Traits() Traits { return Traits{Varying: 1, NeedsInputs: true} }

// Traits implements [Kind].
func (Lookup) Traits() Traits { return Traits{Varying: 1, NeedsInputs: true} }

// Traits implements [Kind].
func (CorrelateAt) Traits() Traits { return Traits{Varying: 2, NeedsInputs: true} }

// Traits implements [Kind].
func (MinMarginals) Traits() Traits { return Traits{Varying: 2, NeedsInputs: true} }
