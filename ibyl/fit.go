package ibyl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/liftcrf/liftcrf/crf"
)

// Options are the settings of [Fit]. The zero value is the poster's method with λ = 1.
type Options struct {
	// Lambda weighs the labels to keep against those to prune, so a larger one prunes less. 0 means 1.
	Lambda float64

	// Scales is the number of models in the pyramid, the ground included. 0 means 5.
	Scales int

	Custom Custom
}

// Fit learns to keep the labels that base chooses in a coarse-to-fine run that prunes nothing.
// That run is nearly all of its cost. The models must be of one kind, and have no active lists.
func Fit(ctx context.Context, models []*crf.Model, base crf.Solver, options Options) (*Pruner, error) {
	options.Lambda, options.Scales = cmp.Or(options.Lambda, 1), cmp.Or(options.Scales, defaultScales)
	if err := options.check(models); err != nil {
		return nil, err
	}
	pruner := stored{Version: version, Lambda: options.Lambda, Features: options.Custom.featureNames(), Grouping: options.Custom.Grouping.Name}
	examples := make([][2]examples, options.Scales-1) // for each coarse scale and each value of PSD
	random := rand.New(rand.NewPCG(1, 2))
	for _, m := range models {
		pyramid, err := newPyramid(m, options.Scales, options.Custom)
		if err != nil {
			return nil, err
		}
		if _, err := pyramid.descend(ctx, base, nil); err != nil {
			return nil, err
		}
		truth := truthOf(m, pyramid.scales[0].Labelling)
		for s, scale := range pyramid.scales[1:] {
			truth = truth.coarsen(scale.Partition)
			collect(&examples[s], newFeatureMap(scale, options.Custom), truth, random)
		}
		pruner.FittedOn.add(kindOf(m), 1/float64(len(models)))
	}
	for _, e := range examples {
		pruner.Scales = append(pruner.Scales, classifiers{
			Smooth:        e[0].fit(len(pruner.Features), options.Lambda),
			Discontinuous: e[1].fit(len(pruner.Features), options.Lambda),
		})
	}
	if err := pruner.check(); err != nil {
		return nil, errors.New("ibyl: the classifiers are not finite, so a feature is not")
	}
	return &Pruner{pruner}, nil
}

func (o Options) check(models []*crf.Model) error {
	switch {
	case !(o.Lambda > 0) || math.IsInf(o.Lambda, 1):
		return fmt.Errorf("ibyl: lambda is %v, and must be a positive number such as 1", o.Lambda)
	case o.Scales < 2 || o.Scales > maxScales:
		return fmt.Errorf("ibyl: a pyramid cannot have %d scales; choose from 2 to %d", o.Scales, maxScales)
	case len(models) == 0:
		return errors.New("ibyl: there is no model to fit a pruner on")
	}
	for _, m := range models {
		if err := m.Check(nil); err != nil {
			return err
		}
		if m.Active != nil {
			return errors.New("ibyl: a pruner is fitted on models with all their labels, and this one has active lists")
		}
	}
	return o.Custom.check()
}

// truth is the poster's X_MAP^(s), as a set of labels for each node.
type truth struct {
	words int // for each node
	bits  []uint64
}

func truthOf(m *crf.Model, x crf.Labelling) truth {
	t := truth{words: (m.Labels() + 63) / 64}
	t.bits = make([]uint64, m.Nodes*t.words)
	for i, label := range x {
		t.bits[i*t.words+int(label/64)] = 1 << (label % 64)
	}
	return t
}

func (t truth) has(i int, label int32) bool {
	return t.bits[i*t.words+int(label/64)]>>(label%64)&1 == 1
}

// coarsen keeps a label for a node if any of its children has it.
func (t truth) coarsen(p crf.Partition) truth {
	coarse := truth{t.words, make([]uint64, p.Clusters*t.words)}
	for i, parent := range p.Cluster {
		for w, bits := range t.bits[i*t.words:][:t.words] {
			coarse.bits[int(parent)*t.words+w] |= bits
		}
	}
	return coarse
}

// nodesPerClassifier is about the most nodes of one model that a classifier learns from.
// Each gives all its labels to keep, and prunePerNode of those to prune.
var (
	nodesPerClassifier = 4000
	prunePerNode       = 2
)

// collect adds a sample of a scale's feature vectors to the examples for each value of PSD.
func collect(to *[2]examples, z *featureMap, truth truth, random *rand.Rand) {
	features := len(builtinFeatures) + len(z.custom)
	var nodes [2][]int
	for i := range z.Model.Nodes {
		if z.discontinuous(i) {
			nodes[1] = append(nodes[1], i)
		} else {
			nodes[0] = append(nodes[0], i)
		}
	}
	scorer := z.newScorer()
	for psd, nodes := range nodes {
		random.Shuffle(len(nodes), func(a, b int) { nodes[a], nodes[b] = nodes[b], nodes[a] })
		for _, i := range nodes[:min(len(nodes), nodesPerClassifier)] {
			labels := z.candidates(i)
			vectors := make([]float32, len(labels)*features)
			for f := range features { // a classifier that weighs one feature alone reads that feature out
				only := classifier{Weights: make([]float32, features)}
				only.Weights[f] = 1
				for k, value := range scorer.score(i, labels, &only) {
					vectors[k*features+f] = value
				}
			}
			for k, label := range labels {
				vector := vectors[k*features:][:features]
				if truth.has(i, label) {
					to[psd].keep = append(to[psd].keep, vector...)
				} else if random.IntN(len(labels)) < prunePerNode*max(1, nodesPerClassifier/len(nodes)) {
					to[psd].prune = append(to[psd].prune, vector...)
				}
			}
		}
	}
}
