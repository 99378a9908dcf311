package report

import (
	"encoding/csv"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/liftcrf/liftcrf/trainer"
)

// armOf has a run for each list of pair scores.
func armOf(scores ...[]float64) *Arm {
	arm := &Arm{}
	for seed, items := range scores {
		arm.Runs = append(arm.Runs, Run{Seed: uint64(seed), Log: []trainer.Epoch{{Validation: &trainer.Score{CRF: stat.Mean(items, nil), Items: items}}}})
	}
	return arm
}

// Student's sleep data: R's t.test(paired = TRUE) gives -1.58, from -2.4598858 to -0.7001142.
func TestEqualSeedsGiveThePairedTTestAndOneSeedNoInterval(t *testing.T) {
	first := []float64{0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0}
	second := []float64{1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4}
	pixels := slices.Repeat([]int{7}, 10)
	if d := difference(armOf(first), armOf(second, second), pixels); d.Low.Valid() || d.Verdict == better {
		t.Errorf("one seed gives %+v", *d)
	}
	d := difference(armOf(first, first), armOf(second, second), pixels)
	if math.Abs(d.Mean+1.58)+math.Abs(float64(d.Low)+2.4598858)+math.Abs(float64(d.High)+0.7001142) > 1e-6 || d.Verdict != "better" {
		t.Errorf("got %+v", *d)
	}
}

func TestEqualArmsRarelyDiffer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	zero, called := make([]float64, 8), 0
	for range 1000 {
		pairEffects, scores := make([]float64, 8), make([][]float64, 3)
		for p := range pairEffects {
			pairEffects[p] = random.NormFloat64()
		}
		for s := range scores {
			seedEffect := 0.5 * random.NormFloat64()
			for _, pairEffect := range pairEffects {
				scores[s] = append(scores[s], seedEffect+pairEffect+0.5*random.NormFloat64())
			}
		}
		if difference(armOf(scores...), armOf(zero, zero, zero), []int{9, 12, 10, 11, 8, 14, 10, 9}).Verdict != "no clear difference" {
			called++
		}
	}
	if called < 10 || called > 65 {
		t.Errorf("%d of 1000 differences are called clear, want at most about 50", called)
	}
}

// Each pair's score is the epoch's plus a small offset, which differs from arm to arm.
func timedArm(offset float64, epochs ...trainer.Epoch) *Arm {
	log := append([]trainer.Epoch{{Stage: 1, Seconds: trainer.Seconds{Inference: 7}, Validation: &trainer.Score{CRF: 12}}}, epochs...)
	for _, epoch := range log {
		bad3 := epoch.Validation.CRF
		epoch.Validation.Items = []float64{bad3 - offset, bad3, bad3 + offset}
	}
	return &Arm{Runs: []Run{{Log: log}, {Seed: 1, Log: log}}}
}

func TestTimesWorkAndAdviceOnPaper(t *testing.T) {
	epoch := func(level string, seconds, bad3 float64) trainer.Epoch {
		return trainer.Epoch{Stage: 2, Level: level, Steps: 10, Seconds: trainer.Seconds{Inference: seconds, Validation: 99}, Validation: &trainer.Score{CRF: bad3}}
	}
	for want, c := range map[string]struct{ end, control, spread float64 }{
		"Use “lifted”. It takes 18% of the time of the most accurate schedule, “baseline”": {8.1, 9.5, 0.3},
		"It beats stopping early":                    {8.1, 9.5, 0.3},
		"It is not shown to beat stopping early":     {8.1, 8.2, 0.3},
		"But stopping early at the same cost does":   {8.1, 7, 0.3},
		"Use “baseline”. It has the least bad3":      {8.1, 9.5, 0.01}, // a small loss, but a clear one
		"Use “baseline”. It has the least bad3, 8.0": {8.4, 9.5, 3},    // a large loss, though not a clear one
	} {
		baseline := timedArm(0, epoch("unpruned", 50, 10), epoch("unpruned", 50, 8.3), epoch("unpruned", 50, 8.1), epoch("unpruned", 50, 8))
		lifted := timedArm(c.spread, epoch("top1", 5, 9), epoch("ground", 15, 8.4), epoch("ground", 16, c.end))
		control := timedArm(0, epoch("unpruned", 50, c.control))
		baseline.Name, lifted.Name, lifted.EqualCost, control.Control = "baseline", "lifted", control, true
		for k := range 2 {
			baseline.Runs[k].Costs, lifted.Runs[k].Costs = []float64{0, 10, 10, 10, 10}, []float64{0, 1, 4, 5}
		}
		r := &Results{Setting: Setting{PairPixels: []int{1, 1, 1}}, Arms: []*Arm{baseline, lifted, control}}
		r.Summarise()
		if got, own := lifted.TimeToTarget, baseline.TimeToTarget; got.Target != 8.4 || got.Seconds != 20 || got.SpeedUp != 5 || own.Seconds != 100 {
			t.Errorf("got %+v, and the baseline has %+v", *got, *own)
		}
		if advice := strings.Join(r.Advice, " "); !strings.Contains(advice, want) || lifted.Work != 25 || lifted.Curve[2].Work != 12.5 {
			t.Errorf("the work is %v, and the advice %q lacks %q", lifted.Work, advice, want)
		}
	}
	losing := &Results{Arms: []*Arm{timedArm(0, epoch("unary", 1, 13))}}
	if losing.Summarise(); losing.Arms[0].TimeToTarget != nil {
		t.Error("there is a time to the target for a loss")
	}
}

func TestTheBestControlHasNoCRFInItsLoss(t *testing.T) {
	ending := func(name string, bad3 float64) *Arm {
		arm := timedArm(0, trainer.Epoch{Stage: 2, Steps: 1, Validation: &trainer.Score{CRF: bad3}})
		arm.Name, arm.Control = name, name != "schedule"
		return arm
	}
	arms := []*Arm{ending("schedule", 8), ending("equal cost", 8), ending("unary", 11), ending("tuned", 10)}
	arms[0].EqualCost, arms[1].Schedule = arms[1], "unpruned:1steps"
	(&Results{Setting: Setting{PairPixels: []int{1, 1, 1}}, Arms: arms}).Summarise()
	if d := arms[0].AgainstBestControl; d.Against != "tuned" || math.Abs(d.Mean+2) > 1e-9 {
		t.Errorf("got %+v", *d)
	}
}

func TestRowsWithFewerSeedsDrawACaveat(t *testing.T) {
	end := trainer.Epoch{Stage: 2, Level: "unpruned", Steps: 1, Validation: &trainer.Score{CRF: 9}}
	r := &Results{Setting: Setting{PairPixels: []int{1, 1, 1}}, Arms: []*Arm{timedArm(0, end), timedArm(0, end)}}
	for _, differ := range []bool{false, true} {
		var latex strings.Builder
		if r.Summarise(); r.writeLaTeX(&latex) != nil || strings.Contains(latex.String(), "differ in their seeds") != differ || strings.Contains(r.String(), "differ in their seeds") != differ {
			t.Errorf("with %d and 2 seeds: %v%s", r.Arms[0].Seeds(), r, &latex)
		}
		r.Arms[0].Runs = append(r.Arms[0].Runs, Run{Seed: 2, Log: r.Arms[0].Runs[0].Log})
	}
}

func TestASpeedUpsIntervalAndTheRowsOfEachSeed(t *testing.T) {
	arm := func(name string, bad3 float64, seconds ...float64) *Arm {
		a := &Arm{Name: name}
		for seed, s := range seconds {
			end := trainer.Epoch{Stage: 2, Level: "unpruned", Steps: 1, Seconds: trainer.Seconds{Inference: s}, Validation: &trainer.Score{CRF: bad3}}
			a.Runs = append(a.Runs, Run{Seed: uint64(seed + 1), Log: timedArm(0, end).Runs[0].Log})
		}
		return a
	}
	uneven := arm("uneven", 7, 2, 2, 2)
	uneven.Runs[2] = arm("", 9, 2, 2, 2).Runs[2]
	r := &Results{Setting: Setting{PairPixels: []int{1, 1, 1}}, Arms: []*Arm{
		arm("first", 8, 2, 4, 8), arm("three", 8, 1, 1, 1), arm("two", 8, 1, 1), arm("one", 8, 1), uneven,
	}}
	r.Summarise()

	// The seeds' speed-ups are 2, 4 and 8, so their logarithms deviate by ln 2. Student's quantile is 4.302653.
	factor := math.Exp(4.302653 * math.Ln2 / math.Sqrt(3))
	three, two := r.Arms[1].TimeToTarget, r.Arms[2].TimeToTarget
	if math.Abs(float64(three.Low)-4/factor)+math.Abs(float64(three.High)-14./3*factor) > 1e-3 || !(two.Low < three.Low && two.High > three.High) {
		t.Errorf("three seeds give %v, and two %v", three, two)
	}
	if one, missed := r.Arms[3].TimeToTarget, uneven.TimeToTarget; one.Low.Valid() || missed.Low.Valid() || !missed.SpeedUp.Valid() {
		t.Errorf("one seed gives %v, and a seed that misses the target %v", one, missed)
	}

	var text strings.Builder
	if err := r.writeCSV(&text); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, row := range rows {
		if row[0] == "three" || row[0] == "one" {
			got = append(got, row[0]+" "+row[slices.Index(rows[0], "seed")]+" "+row[slices.Index(rows[0], "speed_up")])
		}
	}
	if want := []string{"three mean 4.66667", "one mean 4.66667", "three 1 2", "one 1 2", "three 2 4", "three 3 8"}; !slices.Equal(got, want) {
		t.Errorf("the rows are %q, want %q", got, want)
	}
}
