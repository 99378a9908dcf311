package vote

import (
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/trainer"
)

// wall returns a flat wall with sparse truth, whose estimate has doubtful holes.
func wall(width, height int, seed uint64) *Example {
	random := rand.New(rand.NewPCG(seed, 0))
	level := 10 + 10*random.Float32()
	filled := func(v float32) *disparity.Map {
		return &disparity.Map{Width: width, Height: height, Pix: slices.Repeat([]float32{v}, width*height)}
	}
	e := &Example{Truth: disparity.New(width, height), Evidence: Evidence{
		Image:     nn.Image{Width: width, Height: height, Channels: colours, Pix: make([]float32, width*height*colours)},
		Disparity: filled(level), Confidence: filled(0.9), Best: filled(level), BestConfidence: filled(0.9),
	}}
	holes := []image.Point{{random.IntN(width), random.IntN(height)}, {random.IntN(width), random.IntN(height)}}
	for i := range e.Truth.Pix {
		e.Image.Pix[i*colours] = random.Float32()
		e.Disparity.Pix[i] += random.Float32() - 0.5
		for _, hole := range holes {
			if image.Pt(i%width, i/width).Sub(hole).In(image.Rect(-6, -6, 6, 6)) {
				e.Disparity.Pix[i], e.Best.Pix[i], e.Confidence.Pix[i] = level-8, level-8, 0.1
			}
		}
		if random.IntN(3) == 0 {
			e.Truth.Pix[i] = level
		}
	}
	return e
}

func newVoter(t testing.TB) *Voter {
	t.Helper()
	v, err := New(1)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestElectionsOnPaper(t *testing.T) {
	for want, votes := range map[float32][]candidate{
		7:  {{7, 1}},
		11: {{50, 0.4}, {12, 0.3}, {10, 0.15}, {10, 0.15}}, // two near candidates beat a heavier one
		20: {{40, 0.45}, {3, 0.45}, {20, 0.1}},             // never a mean of two surfaces
		31: {{33, 0.3}, {2, 0.1}, {30, 0.6}},               // a weighted mean on one
	} {
		var sorted []candidate
		for _, b := range votes {
			sorted = insert(sorted, b)
		}
		if got := combine(sorted); math.Abs(float64(got-want)) > 1e-5 {
			t.Errorf("%v gives %v, want %v", votes, got, want)
		}
	}
}

func TestEachOutputPointsAtItsCandidate(t *testing.T) {
	e := wall(160, 160, 1)
	const x, y = 81, 78
	for i := range e.Disparity.Pix { // each cell has its own disparity
		e.Disparity.Pix[i] = float32(i/160/side*100 + i%160/side)
		e.Best.Pix[i] = 0.5
	}
	e.Best.Pix[y*160+x], e.Best.Pix[y*160+x+4], e.BestConfidence.Pix[y*160+x+4] = 77, 88, 1
	for output, want := range map[int]float32{ownDisparity: 1920, ownBest: 77, firstSurest: 88, firstMedian: 1921, firstMedian + 4*compass + 3: 320} {
		v := newVoter(t)
		weights := v.network.Weights()
		weights[len(weights)-candidates+output] = 30
		_ = v.network.SetWeights(weights)
		if got, err := v.Vote(t.Context(), e.Evidence); err != nil || got.Pix[y*160+x] != want {
			t.Errorf("output %d gives %v, want %v (%v)", output, got.Pix[y*160+x], want, err)
		}
	}
}

func TestAnySizeAndNoOther(t *testing.T) {
	v := newVoter(t)
	for _, size := range []image.Point{{1, 1}, {3, 70}, {70, 2}, {21, 18}} {
		e := wall(size.X, size.Y, 2)
		got, err := v.Vote(t.Context(), e.Evidence)
		if err != nil {
			t.Fatal(err)
		}
		if least, greatest, known := got.Range(); known != size.X*size.Y || least < 2 || greatest > 20.5 {
			t.Errorf("%v gives %d pixels from %v to %v", size, known, least, greatest)
		}
		for seed := range uint64(20) {
			if _, err := (&Task{Voter: v, Training: []*Example{e}}).Sample(0, seed); err != nil {
				t.Errorf("a sample of %v: %v", size, err)
			}
		}
		e.Best = disparity.New(size.X+1, size.Y)
		if _, err := v.Vote(t.Context(), e.Evidence); err == nil {
			t.Error("maps of two sizes pass")
		}
	}
}

func TestTheObjectiveHasTheGradientOfTheLoss(t *testing.T) {
	v, e, random := newVoter(t), wall(40, 24, 3), rand.New(rand.NewPCG(4, 0))
	g, weights := newGrid(e.Evidence), v.network.Weights()
	last := len(weights) - 4*candidates
	for k := last; k < len(weights); k++ {
		weights[k] = random.Float32()
	}
	loss := func() (sum float64) {
		_ = v.network.SetWeights(weights)
		heads, _ := v.network.Heads(t.Context(), nn.Input{Left: g.features})
		scores := heads[nn.Scores].Data
		for i, truth := range e.Truth.Pix {
			x, y := i%40/side, i/40/side
			shared, shares, mean := g.shared(x, y), softmax(scores[(y*g.width+x)*candidates:]), 0.0
			for k, d := range append(shared[:], e.Disparity.Pix[i], e.Best.Pix[i]) {
				mean += float64(shares[k] * merit(d-truth))
			}
			if disparity.Known(truth) {
				sum -= math.Log(mean)
			}
		}
		return sum
	}
	_, _, known := e.Truth.Range()
	want := loss() / float64(known)
	mean, err := objective(t.Context(), &trainer.Step{Network: v.network, Sample: e.sample(), Scale: float32(known)})
	if err != nil || math.Abs(mean-want) > 1e-5 {
		t.Fatalf("the loss is %v, %v; want %v", mean, err, want)
	}
	for k := last; k < len(weights); k += 3 {
		const h = 0.02
		weights[k] += h
		above := loss()
		weights[k] -= 2 * h
		want := (above - loss()) / (2 * h)
		weights[k] += h
		if got := float64(v.network.Gradient()[k]); math.Abs(got-want) > 0.01*math.Abs(want)+2e-3 {
			t.Errorf("weight %d has the derivative %v, and finite differences give %v", k, got, want)
		}
	}
}

func TestTrainingLearnsToFillHoles(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	task := &Task{Voter: newVoter(t)}
	for seed := range uint64(8) {
		task.Training, task.Validation = append(task.Training, wall(64, 48, seed)), append(task.Validation, wall(64, 48, 100+seed))
	}
	run, err := task.NewTrainer(trainer.Config{
		Batch: 1, SamplesPerItem: 1, Optimiser: "muon", PretrainEpochs: 12, PretrainRate: 1e-2, Rate: 1,
		Solvers: schedules.Solvers{Solver: "trws", Pruning: schedules.Pruning{Lambda: 1, Refit: 1}},
	})
	if err == nil {
		err = run.Run(t.Context(), nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	if score := run.Log()[11].Validation; score.Network < 5 || score.CRF > score.Network/3 {
		t.Errorf("bad3 goes from %v to %v", score.Network, score.CRF)
	}
}
