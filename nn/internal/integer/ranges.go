package integer

import (
	"math"

	"github.com/liftcrf/liftcrf/nn/internal/kernel"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A Range holds nearly all the values of a channel, and 0.
type Range struct{ Low, High float32 }

// Ranges has one for each input channel of each convolution, by the name of its filter.
type Ranges map[string][]Range

// Measuring returns a program that also widens the ranges to hold all that its convolutions read.
func Measuring(p *op.Program, ranges Ranges) *op.Program {
	measuring := &op.Program{}
	for _, s := range p.Steps {
		if _, is := s.Kind.(op.Convolution); is && suits(s) {
			name, channels := s.In[1].Parameter, s.In[0].Shape[2]
			measure := op.Host{Forward: func(c *op.Call) error {
				if ranges[name] == nil {
					ranges[name] = make([]Range, channels)
				}
				widen(ranges[name], c.In[0])
				return nil
			}}
			measuring.Steps = append(measuring.Steps, op.Step{Op: &op.Op{Kind: measure}, In: s.In[:1]})
		}
		measuring.Steps = append(measuring.Steps, s)
	}
	return measuring
}

func widen(ranges []Range, pixels []float32) {
	for ; len(pixels) > 0; pixels = pixels[len(ranges):] {
		for c, x := range pixels[:len(ranges)] {
			if r := &ranges[c]; x < r.Low {
				r.Low = x
			} else if x > r.High {
				r.High = x
			}
		}
	}
}

// levels are the values of a channel's bytes: step·(byte - zero).
type levels struct {
	step float32
	zero int8
}

// smallest stands in for a range or a weight of 0, by which nothing can be divided.
const smallest = 1e-12

// levelsOf repeats the last channel's to fill a group.
func levelsOf(ranges []Range) (all []levels) {
	for i := range groups(len(ranges)) * kernel.Group {
		r := ranges[min(i, len(ranges)-1)]
		step := max(r.High-r.Low, smallest) / kernel.GreatestByte
		all = append(all, levels{step, int8(math.Round(float64(-r.Low / step)))})
	}
	return all
}

func (l levels) toByte() op.Line  { return op.Line{Slope: 1 / l.step, Offset: float32(l.zero)} }
func (l levels) toValue() op.Line { return op.Line{Slope: l.step, Offset: -l.step * float32(l.zero)} }

func lines(all []levels, line func(levels) op.Line) (result []op.Line) {
	for _, l := range all {
		result = append(result, line(l))
	}
	return result
}
