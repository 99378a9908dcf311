package nn

import (
	"math"
	"math/rand/v2"
	"slices"
)

// referenceProbabilities is the network as its documentation defines it, in float64 and the plainest loops.
func referenceProbabilities(a Architecture, weights []float64, in Input) []float64 {
	left, channels := referenceFeatures(a, weights, in.Left), a.channels(len(a.Layers))
	scores := left
	if in.Right.Width > 0 {
		right := referenceFeatures(a, weights, in.Right)
		scores = make([]float64, pixels(in)*in.Labels)
		for i := range scores {
			pixel, d := i/in.Labels, i%in.Labels
			x := pixel%in.Left.Width + in.Right.Width - in.Left.Width - d
			for c := 0; c < channels && x >= in.Outside; c++ {
				scores[i] += left[pixel*channels+c] * right[(pixel/in.Left.Width*in.Right.Width+x)*channels+c]
			}
		}
	}
	for row := range slices.Chunk(scores, in.Labels) {
		sum := 0.0
		for _, s := range row {
			sum += math.Exp(s)
		}
		for i, s := range row {
			row[i] = math.Exp(s) / sum
		}
	}
	return scores
}

func referenceFeatures(a Architecture, weights []float64, im Image) []float64 {
	in, before := widen(im.Pix), 1
	for i, l := range a.Layers {
		inputs, lead := a.channels(i), l.Kernel/2
		if l.Kernel == 2 {
			before = 1 - before
			lead = before
		}
		out, bias := make([]float64, im.Width*im.Height*l.Channels), weights[l.Channels*a.fanIn(i):]
		for j := range out {
			pixel, o := j/l.Channels, j%l.Channels
			sum := bias[o]
			for tap := range l.Kernel * l.Kernel {
				y, x := pixel/im.Width+(tap/l.Kernel-lead)*l.Dilation, pixel%im.Width+(tap%l.Kernel-lead)*l.Dilation
				for c := 0; c < inputs && y >= 0 && y < im.Height && x >= 0 && x < im.Width; c++ {
					sum += weights[(o*inputs+c)*l.Kernel*l.Kernel+tap] * in[(y*im.Width+x)*inputs+c]
				}
			}
			switch l.Activation {
			case ReLU:
				sum = max(sum, 0)
			case Tanh:
				sum = math.Tanh(sum)
			}
			out[j] = sum
		}
		in, weights = out, bias[l.Channels:]
	}
	return in
}

func pixels(in Input) int { return in.Left.Width * in.Left.Height }

func widen(x []float32) []float64 {
	wide := make([]float64, len(x))
	for i, v := range x {
		wide[i] = float64(v)
	}
	return wide
}

func randomImage(random *rand.Rand, width, height, channels int) Image {
	im := Image{Width: width, Height: height, Channels: channels, Pix: make([]float32, width*height*channels)}
	for i := range im.Pix {
		im.Pix[i] = float32(random.NormFloat64())
	}
	return im
}

// randomEntries gives two entries, which may be for the same label, to a share of the pixels from first on.
func randomEntries(random *rand.Rand, in Input, first int, share float64) (entries []Entry) {
	for pixel := first; pixel < pixels(in); pixel++ {
		if random.Float64() < share || pixel == first {
			for range 2 {
				entries = append(entries, Entry{int32(pixel), random.Int32N(int32(in.Labels)), random.Float32() - 0.25})
			}
		}
	}
	return entries
}
