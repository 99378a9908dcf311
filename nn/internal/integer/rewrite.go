// Package integer rewrites a program that predicts, so that its convolutions multiply bytes.
//
// Each channel that a convolution reads gets 128 levels over its range, and each weight 255. Images become planes, on which
// a vector holds neighbouring pixels. A convolution of a picture's few channels stays in float32, since a camera has more levels.
// All else runs as it is, and conversions go wherever an op needs another form of its input.
package integer

import (
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/kernel"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// Rewrite returns the new program, whose arrays have no places yet.
func Rewrite(p *op.Program, parameters map[string][]float32, ranges Ranges) *op.Program {
	r := rewriter{parameters: parameters, ranges: ranges, values: map[*op.Array]*value{}}
	for _, s := range p.Steps {
		r.rewrite(s)
	}
	return &op.Program{Steps: r.steps}
}

type rewriter struct {
	parameters map[string][]float32
	ranges     Ranges
	values     map[*op.Array]*value // by the old program's arrays
	steps      []op.Step
}

// A value is an array of the old program, in the forms that it has so far.
type value struct {
	op.Format
	own    *op.Array // as it was
	planes *op.Array // with its last two axes exchanged
	words  *words

	// One of these computes it, once its form is known.
	step        *op.Step
	convolution *convolution
}

// words hold an image in bytes.
type words struct {
	array    *op.Array
	channels int
	levels   []levels // for each byte of a pixel
}

func (r *rewriter) rewrite(s op.Step) {
	out := &value{Format: s.Out[0].Format}
	r.values[s.Out[0]] = out
	switch k := s.Kind.(type) {
	case op.Convolution:
		if _, measured := r.ranges[s.In[1].Parameter]; measured && suits(s) {
			out.convolution = r.convolution(k, s)
			return
		}
	case op.Transpose:
		if in := r.value(s.In[0]); in.own != nil {
			out.planes = in.own
		} else {
			out.own = r.planes(in)
		}
		return
	case op.AddRepeated:
		if len(out.Shape) == 3 && k.Factor == 2 {
			small := r.planes(r.value(s.In[1]))
			out.planes = r.emit(op.AddEnlarged{}, transposed(out.Format), r.planes(r.value(s.In[0])), small)
			return
		}
	case op.Concat, op.Window:
		if alongChannels(s) {
			out.step = &s
			return
		}
	case op.Count:
		s.In = nil // it reads only the shape
	}
	r.keep(s)
}

// alongChannels reports whether a step joins or cuts the last axis of what may be an image.
func alongChannels(s op.Step) bool {
	window, isWindow := s.Kind.(op.Window)
	return len(s.Out[0].Shape) == 3 && (s.Kind == op.Concat{Axis: 2} || isWindow && window.Axis == 2)
}

// keep adds a step of the old program as it is.
func (r *rewriter) keep(s op.Step) {
	kept := op.Step{Op: s.Op, Out: s.Out}
	for _, a := range s.In {
		kept.In = append(kept.In, r.own(r.value(a)))
	}
	for _, a := range s.Out {
		if r.values[a] == nil {
			r.values[a] = &value{Format: a.Format}
		}
		r.values[a].own = a
	}
	r.steps = append(r.steps, kept)
}

// value returns that of an array, which may be a parameter or a view.
func (r *rewriter) value(a *op.Array) *value {
	owner := r.values[a.Owner()]
	switch {
	case owner == nil:
		return &value{Format: a.Format, own: a}
	case slices.Equal(owner.Shape, a.Shape):
		return owner
	}
	return &value{Format: a.Format, own: &op.Array{Format: a.Format, Of: r.own(owner).Owner()}}
}

// emit adds a step, and returns its output.
func (r *rewriter) emit(kind op.Kind, result op.Format, inputs ...*op.Array) *op.Array {
	o, out := &op.Op{Kind: kind, Out: []op.Format{result}}, &op.Array{Format: result}
	for _, a := range inputs {
		o.In = append(o.In, a.Format)
	}
	r.steps = append(r.steps, op.Step{Op: o, In: inputs, Out: []*op.Array{out}})
	return out
}

func (r *rewriter) own(v *value) *op.Array {
	switch {
	case v.own != nil:
	case v.step != nil:
		r.keep(*v.step)
	default:
		v.own = r.transpose(r.planes(v))
	}
	return v.own
}

// planes prefers words that exist, which are a quarter as much to keep.
func (r *rewriter) planes(v *value) *op.Array {
	switch {
	case v.words != nil:
		return r.emit(op.Dequantise{Lines: lines(v.words.levels, levels.toValue)}, transposed(v.Format), v.words.array)
	case v.planes != nil:
	case v.convolution != nil:
		v.planes = r.toFloats(v.convolution)
	default:
		v.planes = r.transpose(r.own(v))
	}
	return v.planes
}

// words returns the parts of an image. Those that are not in bytes yet get these ranges.
func (r *rewriter) words(v *value, ranges []Range) (parts []*words) {
	if v.step != nil && v.step.Kind == (op.Concat{Axis: 2}) {
		for _, a := range v.step.In {
			parts = append(parts, r.words(r.value(a), ranges[:a.Shape[2]])...)
			ranges = ranges[a.Shape[2]:]
		}
		return parts
	}
	if v.words == nil {
		w := &words{channels: len(ranges), levels: levelsOf(ranges)}
		if c := v.convolution; c != nil && v.planes == nil && c.endsInBytes() {
			w.array = r.toBytes(c, w.levels)
		} else {
			w.array = r.emit(op.Quantise{Lines: lines(w.levels, levels.toByte)}, inWords(v.Format), r.planes(v))
		}
		v.words = w
	}
	return []*words{v.words}
}

func (r *rewriter) transpose(a *op.Array) *op.Array {
	if a.Shape[1] == 1 || a.Shape[2] == 1 {
		return &op.Array{Format: transposed(a.Format), Parameter: a.Parameter, Of: a.Owner()}
	}
	return r.emit(op.Transpose{}, transposed(a.Format), a)
}

func transposed(f op.Format) op.Format {
	return op.Format{Shape: []int{f.Shape[0], f.Shape[2], f.Shape[1]}, Type: f.Type}
}

func inWords(image op.Format) op.Format {
	return op.Format{Shape: []int{image.Shape[0], groups(image.Shape[2]), image.Shape[1]}, Type: op.Words}
}

func groups(channels int) int { return (channels + kernel.Group - 1) / kernel.Group }
