package op

// These kinds serve prediction in integers, and have no gradient. They work on planes. An array of the type [Words]
// has one plane for each four channels.
type (
	// Filter is a convolution of all its inputs' planes. It gives four planes for each group of channels, or one of words.
	Filter struct {
		Kernel, Stride, Dilation, Lead int
		Weights                        []float32 // as in a kernel.Filter, with the taps by row, by plane and by column
		Outside                        []float32 // what each plane has beyond its edges
	}

	// Quantise takes each plane through its line, to the nearest byte.
	Quantise struct{ Lines []Line }

	// Dequantise takes each channel's bytes through its line.
	Dequantise struct{ Lines []Line }

	// AddEnlarged is [AddRepeated] with the factor 2.
	AddEnlarged struct{}

	// ShortSweep is a whole sweep, with messages of 16 bits. It takes unaries, the costs across and down, and the active labels unless all are.
	ShortSweep struct{}
)

// A Line is the function Slope·x + Offset.
type Line = struct{ Slope, Offset float32 }

// Traits implements [Kind].
func (Filter) Traits() Traits { return Traits{} }

// Traits implements [Kind].
func (Quantise) Traits() Traits { return Traits{} }

// Traits implements [Kind].
func (Dequantise) Traits() Traits { return Traits{} }

// Traits implements [Kind].
func (AddEnlarged) Traits() Traits { return Traits{InPlace: true} }

// Traits implements [Kind].
func (ShortSweep) Traits() Traits { return Traits{InPlace: true} }
