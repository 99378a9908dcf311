package cascade

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/procedural"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/trainer"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// newTraining has a narrow cascade, whose outputs do not start as zeros, and rendered scenes.
func newTraining(d Design, width, height int) *kind.Training {
	network, random := must(nn.NewNetwork(d, 1)), rand.New(rand.NewPCG(1, 2))
	weights := network.Weights()
	for i := range weights {
		weights[i] += 0.02 * float32(random.NormFloat64())
	}
	_ = network.SetWeights(weights)
	return &kind.Training{
		Model: &kind.Model{Network: network, Labels: 32, Pairwise: kind.Pairwise{Weight: 1}, Solving: kind.Solving{Level: "ground"}},
		Crop:  kind.Size{Width: width, Height: height}, Margin: kind.Margin{Scale: 1.2, Limit: 2.5},
		Pairs: procedural.New(1, 1, dataset.Options{}).Entries,
	}
}

func draw(t *kind.Training) *trainer.Sample { return must(new(cascade).Sample(t, 0, 3)) }

// learners returns the parameters that have a gradient after a step at a level.
func learners(t *testing.T, training *kind.Training, level string) (names []string) {
	network := training.Model.Network
	network.ZeroGradient()
	must(network.Minimise(t.Context(), 1, draw(training).Within(level, 1.2).Input))
	for _, p := range network.Parameters() {
		if slices.ContainsFunc(p.Gradient, func(g float32) bool { return g != 0 }) {
			names = append(names, p.Name)
		}
	}
	return names
}

func TestOnlyAFifthOfTheTruthWithoutAMatchIsKept(t *testing.T) {
	for d, want := range map[float32]int{-4: 400, 0: 400, 20: 200 + 200/5, 1e4: 400} {
		truth := &disparity.Map{Width: 40, Height: 10, Pix: slices.Repeat([]float32{d}, 400)}
		thinUnmatched(truth)
		if _, _, known := truth.Range(); known != want {
			t.Errorf("at the disparity %v, %d pixels keep their truth, and not %d", d, known, want)
		}
	}
}

func TestALiftedLevelStopsAtItsScale(t *testing.T) {
	training := newTraining(Design{Width: 4}, 70, 35)
	var before int64
	for i, level := range []string{"blocks4", "blocks2", "ground"} {
		names := strings.Join(learners(t, training, level), " ")
		for k, scale := range []string{"crf8.", "crf4.", "crf2."} {
			if strings.Contains(names, scale) != (k <= i) {
				t.Errorf("the level %s trains %s", level, names)
			}
		}
		work := must(training.Model.Network.Multiplications(draw(training).Within(level, 1).Input))
		if work <= before {
			t.Errorf("the level %s takes %d multiplications, and the one before %d", level, work, before)
		}
		before = work
	}
	if got, all := learners(t, training, "ground"), training.Model.Network.Parameters(); len(got) != len(all) {
		t.Errorf("the ground level trains only %v", got)
	}
}

func TestOnlyALevelWithCRFsLearnsTheEdges(t *testing.T) {
	for _, c := range []struct {
		level        string
		fixed, learn bool
	}{{"ground", false, true}, {"unpruned", false, true}, {"ground", true, false}, {"unary", false, false}, {"cross-entropy", false, false}} {
		training := newTraining(Design{Width: 4, FixedEdges: c.fixed}, 64, 32)
		learners(t, training, c.level)
		for _, p := range training.Model.Network.Parameters() {
			if strings.HasSuffix(p.Name, ".factors.bias") && slices.Equal(p.Gradient[edgeFactors:][:6], make([]float32, 6)) == c.learn {
				t.Errorf("%+v: %s has the gradient %v", c, p.Name, p.Gradient)
			}
		}
	}
}

// Nothing before these parameters' outputs is held constant, so their gradient is the loss's true slope.
func TestTheLossMatchesFiniteDifferences(t *testing.T) {
	for level, name := range map[string]string{"blocks4": "crf8.factors.bias", "blocks2": "crf4.factors.bias", "ground": "refine.shares.bias"} {
		training := newTraining(Design{Width: 4}, 64, 32)
		network, in := training.Model.Network, draw(training).Within(level, 1.2).Input
		must(network.Minimise(t.Context(), 1, in))
		weights, first := network.Weights(), 0
		var got, want []float64
		for _, p := range network.Parameters() {
			for i := 0; p.Name == name && i < len(p.Values); i++ {
				at := func(step float32) float64 {
					moved := slices.Clone(weights)
					moved[first+i] += step
					_ = network.SetWeights(moved)
					return floats.Sum(widen(must(network.Heads(t.Context(), in, nn.Loss))[nn.Loss].Data))
				}
				own, nearest := float64(p.Gradient[i]), math.Inf(1)
				for _, step := range []float32{3e-2, -3e-2, 2e-3, -2e-3, 4e-4, -4e-4} { // long steps cross a change of best label, and short ones drown in rounding
					if slope := (at(step) - at(0)) / float64(step); math.Abs(slope-own) < math.Abs(nearest-own) {
						nearest = slope
					}
				}
				got, want = append(got, own), append(want, nearest)
			}
			first += len(p.Values)
		}
		if size := floats.Norm(want, 2); size == 0 || floats.Distance(got, want, 2) > 0.05*size {
			t.Errorf("at the level %s, %s has the gradient %.3f, and finite differences give %.3f", level, name, got, want)
		}
	}
}

func widen(x []float32) (wide []float64) {
	for _, v := range x {
		wide = append(wide, float64(v))
	}
	return wide
}

func TestAnyNumberOfThreadsGivesTheSameGradient(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	training := newTraining(Design{Width: 16}, 200, 70)
	var batch []nn.Input
	for seed := range uint64(3) {
		batch = append(batch, must(new(cascade).Sample(training, 0, seed)).Within("ground", 1).Input)
	}
	var want []float32
	for threads := 1; threads <= 3; threads++ {
		runtime.GOMAXPROCS(threads)
		training.Model.Network.ZeroGradient()
		must(training.Model.Network.Minimise(t.Context(), 1, batch...))
		if got := training.Model.Network.Gradient(); threads == 1 {
			want = got
		} else if !slices.Equal(got, want) {
			t.Errorf("%d threads give another gradient than one", threads)
		}
	}
}

func TestActiveLabelsAreFewDistinctAndWithinTheSearch(t *testing.T) {
	training := newTraining(Design{Width: 4}, 128, 16)
	in := draw(training).Within("ground", 1).Input
	active := must(training.Model.Network.Heads(t.Context(), in, labelsHead))[labelsHead]
	count, width := active.Shape[1], active.Shape[2]
	for cell := range active.Shape[0] * width {
		own := map[float32]bool{}
		for k := range count {
			label := active.Data[(cell/width*count+k)*width+cell%width]
			if label == float32(int(label)) && label >= float32(4*in.FirstLabel) && label < float32(4*(in.FirstLabel+in.Labels)) {
				own[label] = true
			}
		}
		if len(own) != 8 {
			t.Fatalf("cell %d has the labels %v", cell, own)
		}
	}
}

func predictWith(t *testing.T, m *kind.Model, pair *dataset.Pair, s kind.Inference) *kind.Prediction {
	k := m.Network.Design().(Design).Kind()
	s.Pairwise = m.Pairwise
	return must(k.Predict(t.Context(), &kind.Job{Kind: k, Model: m, Inference: must(k.Resolve(m, s))}, pair))
}

func TestMapsHaveThePairsSizeAtEveryLevel(t *testing.T) {
	training := newTraining(Design{Width: 2}, 0, 0)
	for _, size := range [][2]int{{1, 1}, {37, 23}, {65, 9}, {5, 70}} {
		pair := training.Pairs[0].Draw(size[0], size[1], 8, 1)
		for _, level := range []string{"blocks4", "blocks2", "ground", "unpruned", "unary"} {
			p := predictWith(t, training.Model, pair, kind.Inference{Solving: kind.Solving{Level: level}, Labels: size[1] % 2 * 3})
			for i, d := range p.Disparity.Pix {
				if c := p.Confidence.Pix[i]; len(p.Disparity.Pix) != size[0]*size[1] || d != float32(math.Round(float64(d))) || !(c >= 0 && c <= 1.001) {
					t.Fatalf("%v at the level %s: pixel %d has the disparity %v and the confidence %v", size, level, i, d, c)
				}
			}
		}
	}
}

// An untrained network matches badly, so a right map can only come from the hints.
func TestHintsReachEveryScale(t *testing.T) {
	training := newTraining(Design{Width: 2}, 0, 0)
	pair := training.Pairs[0].Draw(128, 32, 8, 1)
	for _, hinted := range []float32{-21, 75} {
		pair.Hints = pair.Truth.Crop(pair.Left.Bounds())
		for i := range pair.Hints.Pix {
			pair.Hints.Pix[i] = hinted
		}
		p := predictWith(t, training.Model, pair, kind.Inference{Solving: kind.Solving{Level: "ground"}, Subpixel: true})
		if least, greatest, _ := p.Disparity.Range(); least < hinted-1.5 || greatest > hinted+1.5 {
			t.Errorf("hints of %v give disparities from %v to %v", hinted, least, greatest)
		}
	}
}

func TestStepsThatACascadeLacksAreRefused(t *testing.T) {
	ground := kind.Solving{Level: "ground"}
	for word, s := range map[string]kind.Inference{
		"vote":       {Solving: ground, Vote: true},
		"solver":     {Solving: kind.Solving{Level: "ground", Solver: "trws"}},
		"iterations": {Solving: kind.Solving{Level: "ground", Iterations: 3}},
		"top1":       {Solving: kind.Solving{Level: "top1"}},
		"fast":       {Solving: kind.Solving{Level: "unpruned"}, Fast: true},
		"weight":     {Solving: ground, Pairwise: kind.Pairwise{Weight: 1, Contrast: 20}},
	} {
		if _, err := new(cascade).Resolve(newTraining(Design{Width: 1}, 1, 1).Model, s); err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%s: %v", word, err)
		}
	}
}
