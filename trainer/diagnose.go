package trainer

import (
	"context"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/schedules"
)

// A Diagnosis compares a level with the unpruned CRF on the same samples. Its figures are means over them.
type Diagnosis struct {
	Epoch // of those samples, with the work of one

	Gap    float64 // the [crf.Gap] of the energies, in percent
	Cosine float64 // between the two gradients of the weights
}

// Diagnose shows why levels work or fail, at the network's present weights, which it leaves as they are.
// The first diagnosis is that of "unpruned" itself.
func Diagnose(ctx context.Context, task Task, c Config, levels []string, samples int) ([]Diagnosis, error) {
	c.Pruning.Refit = 0 // a pruner is fitted on sample 0 alone, which is then not counted
	var diagnoses []Diagnosis
	var references []probe
	for _, name := range append([]string{"unpruned"}, levels...) {
		l, err := newLevel(c, schedules.Phase{Level: name}, nil)
		if err != nil {
			return nil, err
		}
		probes := make([]probe, samples+1)
		for k := range probes {
			if probes[k], err = l.probe(ctx, task, k); err != nil {
				return nil, err
			}
		}
		if references == nil {
			references = probes[1:]
		}
		diagnoses = append(diagnoses, diagnose(name, probes[1:], references))
	}
	return diagnoses, nil
}

// A probe is what a level made of one sample.
type probe struct {
	tally
	energy   float64 // of the level's solution
	gradient []float32
	cheapest float64 // the energy of each node's cheapest label
}

func (l *level) probe(ctx context.Context, task Task, k int) (p probe, err error) {
	sample, err := task.Sample(7*k%task.Items(), uint64(k)) // neighbouring items tend to be alike
	if err != nil {
		return p, err
	}
	build := sample.Model
	sample.Model = func(unaries []float32) *crf.Model {
		augmented := build(slices.Clone(unaries))
		sample.Augment(augmented, -1)
		p.cheapest = augmented.Energy(augmented.Cheapest())
		return build(unaries)
	}
	network := task.Network()
	network.ZeroGradient()
	p.tally, err = l.learn(ctx, network, 1, sample)
	p.energy, p.gradient = l.whole.last.Energy, network.Gradient()
	return p, err
}

func diagnose(level string, probes, references []probe) Diagnosis {
	var sums tally
	var energy, reference, cheapest, cosines float64
	for k, p := range probes {
		sums.merge(p.tally)
		energy, reference, cheapest = energy+p.energy, reference+references[k].energy, cheapest+p.cheapest
		cosines += cosine(p.gradient, references[k].gradient)
	}
	mean, n := sums.mean(), int64(max(sums.Samples, 1))
	mean.Level, mean.Work = level, Work{Network: sums.Work.Network / n, Lifting: sums.Work.Lifting / n, Inference: sums.Work.Inference / n}
	return Diagnosis{mean, 100 * crf.Gap(energy, reference, cheapest), cosines / float64(n)}
}

// cosine is 0 if either vector is.
func cosine(a, b []float32) float64 {
	var ab, aa, bb float64
	for k := range min(len(a), len(b)) {
		x, y := float64(a[k]), float64(b[k])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	if ab == 0 {
		return 0
	}
	return ab / math.Sqrt(aa*bb)
}
