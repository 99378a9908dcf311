package nn

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// assorted has each form that the rewriting for integers treats in its own way.
type assorted struct{ stride, dilation int }

func (d assorted) Build(g *Graph) {
	channels := 3
	if g.Grey() {
		channels = 1
	}
	first := g.Conv("first", g.Extend(g.Image(Left, channels), 2, 0, 3), Conv{Channels: 7, Kernel: 3, Activation: Tanh})
	smaller := g.Conv("smaller", first, Conv{Channels: 7, Kernel: 2 + d.dilation, Stride: 2, Activation: ReLU})
	sum := g.AddUpsampled(first, g.Conv("up", smaller, Conv{Channels: 7, Kernel: 1, Activation: ReLU}), Nearest, 2)
	cues := g.Transpose(g.LogSoftmax(g.Transpose(g.Window(first, 2, 1, 6))))
	joined := g.Conv("joined", g.Concat(sum, cues), Conv{Channels: 9, Kernel: 3, Stride: d.stride, Dilation: d.dilation})
	g.Head("image", g.Conv("last", joined, Conv{Channels: 2, Kernel: 1, Activation: ReLU}))
	g.Head("planes", g.Reshape(g.Transpose(joined), sizeOf(joined.Shape())))
}

func TestIntegersStayCloseToFloats(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 40 {
		n := must(NewNetwork(assorted{stride: 1 + trial%3, dilation: 1 + trial%2}, uint64(trial)))
		im := Image{Width: 5 + random.IntN(70), Height: 5 + random.IntN(9), Channels: 1 + trial%4/2*2}
		for range im.Width * im.Height * im.Channels {
			im.Pix = append(im.Pix, float32(random.NormFloat64()))
		}
		in := Input{Left: im}
		got := must(n.InIntegers(must(n.Calibrate(t.Context(), [][]Input{{in}}))).Heads(t.Context(), in))
		for name, head := range must(n.Heads(t.Context(), in)) {
			least := 0.2 * math.Sqrt(float64(len(head.Data))) // ReLU may leave a head nearly all zeros
			if off := floats.Distance(widen(got[name].Data), widen(head.Data), 2); !(off < 0.05*max(floats.Norm(widen(head.Data), 2), least)) {
				t.Errorf("trial %d: the head %s is off by %g in %g", trial, name, off, floats.Norm(widen(head.Data), 2))
			}
		}
	}
}

func TestACalibrationServesEachKindOfInput(t *testing.T) {
	random, n := rand.New(rand.NewPCG(3, 4)), must(NewNetwork(assorted{stride: 1, dilation: 1}, 1))
	strong := Input{Left: Image{Width: 40, Height: 9, Channels: 1}}
	faint := strong
	for range 40 * 9 {
		v := float32(random.NormFloat64())
		strong.Left.Pix, faint.Left.Pix = append(strong.Left.Pix, v), append(faint.Left.Pix, v/50)
	}
	want := widen(must(n.Heads(t.Context(), strong))["planes"].Data)
	off := func(kinds ...[]Input) float64 {
		got := must(n.InIntegers(must(n.Calibrate(t.Context(), kinds))).Heads(t.Context(), strong))
		return floats.Distance(widen(got["planes"].Data), want, 2) / floats.Norm(want, 2)
	}
	if alone, both := off([]Input{faint}), off([]Input{faint, faint, faint}, []Input{strong}); both > 0.05 || alone < 0.2 {
		t.Errorf("a strong input is off by %.2f with a calibration on faint ones, and by %.2f with one on both", alone, both)
	}
}
