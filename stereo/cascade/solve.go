package cascade

import (
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/nn"
)

// Labels, scores and probabilities are planes, with one for each active label.

// A start is what a scale takes over from the one before.
type start struct {
	labels node
	pruned bool
	prior  node // the logarithm of the probability that the scale before gives each label; nil at the coarsest

	candidates, ranks node // if pruned: the labels that the classifier has chosen from, and its verdicts
}

// A solution is a scale's CRF with its result.
type solution struct {
	scale
	start
	match, unaries node // scores: of the features alone, and with the prior and the hints
	costs          node // of the edges across, and then of those down
	scores         node // the negated min-marginals
	before, after  belief

	guide      node // features of the left image that know the scores
	classifier node // the weights with which each cell ranks its labels for the next scale
}

// A belief is a distribution over each cell's labels.
type belief struct {
	logs, probabilities node
	disparity, mass     node // the mean of the labels near the best one, and their probability
}

func (b builder) believe(s scale, scores, labels node) belief {
	logs := b.LogSoftmax(scores)
	probabilities := b.Exp(logs)
	_, place := b.Top(scores, 1)
	best := b.Take(labels, place)
	offsets := b.Subtract(labels, best)
	near := b.Multiply(probabilities, b.Inside(offsets, -s.peak, s.peak))
	mass := b.Sum(near, 1)
	return belief{logs, probabilities, b.Add(b.Multiply(b.mean(offsets, near), b.Reciprocal(mass, 0)), best), mass}
}

// mean returns each cell's sum of x times the probabilities.
func (b builder) mean(x, probabilities node) node { return b.Sum(b.Multiply(probabilities, x), 1) }

// allLabels returns those of the whole range, for each cell of some features.
func (b builder) allLabels(s scale, features node) node {
	finer := coarsest / s.cell
	return b.Count(b.Transpose(b.Window(features, 2, 0, 1)), finer*b.FirstLabel(), finer*b.Labels())
}

// cosines compares each left cell with the right one at each of its labels.
func (b builder) cosines(s scale, from start, left, right node) node {
	project := func(x node) node {
		return b.UnitLength(b.Conv(fmt.Sprint("match", s.cell), x, nn.Conv{Channels: min(x.Shape()[2], 2*b.Width), Kernel: 1}))
	}
	return b.CorrelateAt(project(left), project(right), from.labels)
}

// withinImage repeats a gain along a row, and gives 0 to the cells of the padding. They are flat in both images, and would match at any small disparity.
func (b builder) withinImage(s scale, gain node, columns int) node {
	return b.Window(b.Extend(gain, 2, 0, roundUp(b.width, s.cell)/s.cell), 2, 0, columns)
}

// The planes of a guide's output. Each is a positive factor, which starts as 1.
const (
	edgeFactors       = 0 // six: the rise, fall and cap across, and then down
	classifierFactors = 6 // four
	matchFactor       = 10
	sharpnessFactor   = 11
	priorFactor       = 12
	leanFactors       = 13 // two, whose difference favours the labels on one side of the best
	skyFactor         = 15 // favours the disparity 0, which no match could show in a plain sky
	guideFactors      = 16
)

// solve builds a scale's CRF and sweeps it.
func (b builder) solve(s scale, from start, left, right node) solution {
	name, cosines := fmt.Sprint("crf", s.cell), b.cosines(s, from, left, right)
	gain := b.Exp(b.Parameter(name+".match", nn.Constant(float32(math.Log(float64(s.match)))), 1, 1, 1))
	r := solution{scale: s, start: from, match: b.Multiply(cosines, b.withinImage(s, gain, cosines.Shape()[2]))}
	r.unaries = r.match
	if from.prior != nil {
		r.unaries = b.Add(r.match, from.prior)
	}
	r.before = b.believe(s, r.unaries, from.labels)
	offsets := func() node { return b.Detach(b.Subtract(from.labels, r.before.disparity)) } // twice, so that they need not outlast the guide
	r.guide = b.guide(name, s, b.Concat(left, b.Transpose(b.Detach(b.cues(r, b.Reciprocal(gain, 0), offsets())))))

	factors := b.Exp(b.Clamp(b.outputs(name+".factors", r.guide, guideFactors), -5, 3))
	factor := func(first, count int) node { return b.Window(factors, 1, first, first+count) }
	negated := func(i int) node { return b.Affine(factor(i, 1), -1, 0) }
	energies := b.Multiply(r.match, negated(matchFactor))
	if from.prior == nil {
		energies = b.Add(energies, b.Window(b.Affine(factor(skyFactor, 1), -0.5, 0), 1, b.FirstLabel(), b.FirstLabel()+b.Labels()))
	} else {
		lean := b.Subtract(factor(leanFactors+1, 1), factor(leanFactors, 1))
		energies = b.Add(b.Add(energies, b.Multiply(from.prior, negated(priorFactor))), b.Multiply(b.squashed(offsets(), 2), lean))
	}
	if b.Has(hintsInput) && b.Level() != "" {
		energies = b.Subtract(energies, b.hinted(s, from.labels))
	}
	r.costs, r.classifier = b.costs(s, factor(edgeFactors, 6)), factor(classifierFactors, 4)

	toScore := b.Affine(factor(sharpnessFactor, 1), -s.sharpness, 0) // here, so that the other factors need not outlast the sweep
	if !b.noCRF {
		crf := nn.CRF{Unaries: energies, Across: b.Window(r.costs, 1, 0, 3), Down: b.Window(r.costs, 1, 3, 6)}
		if from.pruned {
			crf.Labels = from.labels
		}
		energies = b.Sweep(crf)
	}
	r.scores = b.Multiply(energies, toScore)
	r.after = b.believe(s, r.scores, from.labels)
	return r
}

// costs returns those of the edges, from the guide's factors.
func (b builder) costs(s scale, factors node) node {
	if b.FixedEdges {
		factors = b.Affine(b.Detach(factors), 0, 1)
	}
	one := b.Count(factors, 1, 1)
	slope, limit := b.Affine(one, s.slope, 0), b.Affine(one, s.limit, 0)
	return b.Multiply(b.Multiply(factors, b.Stack(slope, slope, limit, slope, slope, limit)), b.number(weightInput))
}

// number returns an input that is a single number. While the network finds its parameters, that is a whole image.
func (b builder) number(name string) node {
	return b.Window(b.Window(b.Image(name, 1), 0, 0, 1), 1, 0, 1)
}

// squashed returns tanh(x/unit).
func (b builder) squashed(x node, unit float32) node {
	return b.Activate(b.Affine(x, 1/unit, 0), nn.Tanh)
}

// cues tell the guide how sure the unaries are, and how their best labels change from cell to cell.
func (b builder) cues(r solution, toCosine, offsets node) node {
	d, p := r.before.disparity, r.before.probabilities
	bestMatch, _ := b.Top(r.match, 1)
	sureness := []node{r.before.mass, b.Affine(b.mean(r.before.logs, p), -1.0/3, 0), b.Multiply(bestMatch, toCosine), b.Multiply(b.mean(r.match, p), toCosine)}
	var parts, steps []node
	if r.prior != nil {
		for _, scores := range []node{r.prior, r.match} {
			own := b.Exp(b.LogSoftmax(scores))
			peak, _ := b.Top(own, 1)
			parts = append(parts, peak, b.squashed(b.mean(offsets, own), 2))
		}
	}
	for _, step := range []node{b.Subtract(d, b.shifted(d, 0, -1)), b.Subtract(d, b.shifted(d, -1, 0))} {
		large := b.squashed(step, 4)
		steps = append(steps, b.squashed(step, 1), b.Multiply(large, large))
	}
	return b.Stack(slices.Concat(sureness, steps, parts)...)
}

// shifted gives each cell the numbers of the one that lies so far down and to the right.
func (b builder) shifted(x node, down, right int) node {
	shape := x.Shape()
	return b.Extend(b.Extend(x, 0, down, shape[0]+down), 2, right, shape[2]+right)
}

// guide is a small network. At the coarser scales it also looks at half their size.
func (b builder) guide(name string, s scale, x node) node {
	channels := s.channels * b.Width
	x = b.conv(name+".in", x, channels, 1, 1)
	if s.cell == finest {
		return b.mix(name+".out", b.mix(name+".middle", x))
	}
	wider := b.mix(name+".middle", b.conv(name+".down", x, channels, 3, 2))
	return b.mix(name+".out", b.AddUpsampled(x, wider, nn.Nearest, 2))
}

// hinted returns the score that the hints add to each label. One hint in a cell outweighs a fair match, and more add little.
func (b builder) hinted(s scale, labels node) node {
	const strength, least = 4, 0.05
	hints := b.inCells(hintsInput, s.cell)
	return b.Affine(b.Log(b.histogram(hints, labels, s.cell), least), strength, 0)
}
