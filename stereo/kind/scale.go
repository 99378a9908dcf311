package kind

import (
	"fmt"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// A Scale is the size at which a [Job] works. Its labels follow, and its maps have the pair's own size.
type Scale int

// Each doubling takes up to eight times as long.
const (
	FullSize   Scale = iota
	HalfSize         // trades accuracy for time
	DoubleSize       // keeps structures that are small beside the network's reach
)

// Of returns what becomes of a number of pixels or labels.
func (s Scale) Of(n int) int {
	switch s {
	case HalfSize:
		return (n + 1) / 2
	case DoubleSize:
		return 2 * n
	}
	return n
}

// String returns "full", "half" or "double".
func (s Scale) String() string { return scaleNames[s] }

var scaleNames = []string{FullSize: "full", HalfSize: "half", DoubleSize: "double"}

// MarshalText implements [encoding.TextMarshaler].
func (s Scale) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Scale) UnmarshalText(text []byte) error {
	found := slices.Index(scaleNames, string(text))
	if found < 0 {
		return fmt.Errorf("there is no scale %q: choose full, half or double", text)
	}
	*s = Scale(found)
	return nil
}

// step returns the disparity between two labels, in pixels of the pair.
func (s Scale) step() float32 { return 2 / float32(s.Of(2)) }

func (s Scale) apply(pair *dataset.Pair) *dataset.Pair {
	switch s {
	case HalfSize:
		return pair.Halved()
	case DoubleSize:
		return pair.Zoomed(2)
	}
	return pair
}

// undo returns a prediction at the size that its pair had before apply.
func (s Scale) undo(p *Prediction, width, height int) *Prediction {
	if s == FullSize {
		return p
	}
	resized := func(m *disparity.Map, gain float32) *disparity.Map {
		switch {
		case m == nil:
			return nil
		case s == HalfSize:
			return Enlarged(m, width, height, 2, gain)
		}
		return reduced(m, gain)
	}
	return &Prediction{Disparity: resized(p.Disparity, s.step()), Network: resized(p.Network, s.step()), Confidence: resized(p.Confidence, 1)}
}

// reduced returns a map of a doubled pair at the pair's own size, with its values times gain.
// It takes one value of each four, since their mean could lie between two surfaces.
func reduced(double *disparity.Map, gain float32) *disparity.Map {
	whole := disparity.New(double.Width/2, double.Height/2)
	for i := range whole.Pix {
		whole.Pix[i] = gain * double.Pix[2*(i/whole.Width*double.Width+i%whole.Width)]
	}
	return whole
}

// Enlarged returns a map that is larger by a factor, with its values times gain.
// It interpolates only between values that lie within one of the nearest, so that edges stay sharp.
func Enlarged(small *disparity.Map, width, height, factor int, gain float32) *disparity.Map {
	// second returns the second nearest position of the small map, and its weight.
	second := func(i, size int) (int, float32) {
		offset := (float32(i%factor)+0.5)/float32(factor) - 0.5
		if offset < 0 {
			return max(i/factor-1, 0), -offset
		}
		return min(i/factor+1, size-1), offset
	}
	own, beside, across := make([]int, width), make([]int, width), make([]float32, width)
	for x := range width {
		own[x] = x / factor
		beside[x], across[x] = second(x, small.Width)
	}
	whole := &disparity.Map{Width: width, Height: height, Pix: make([]float32, width*height)}
	parallel.For(height, func(_, y int) {
		v, down := second(y, small.Height)
		near, far, row := small.Pix[y/factor*small.Width:], small.Pix[v*small.Width:], whole.Pix[y*width:][:width]
		for x := range row {
			nearest := near[own[x]]
			offset := func(v float32) float32 {
				if v -= nearest; v*v <= 1 {
					return v
				}
				return 0
			}
			row[x] = gain * (nearest + (across[x]*(1-down)*offset(near[beside[x]]) + (1-across[x])*down*offset(far[own[x]]) + across[x]*down*offset(far[beside[x]])))
		}
	})
	return whole
}
