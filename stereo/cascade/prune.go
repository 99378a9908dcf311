package cascade

// The stencils of a lookup: a cell alone, and the 3x3 around it.
var (
	ownCell    = [3][3]float32{1: {1: 1}}
	nearbyCell = [3][3]float32{{1, 1, 1}, {1, 1, 1}, {1, 1, 1}}
)

// shortlist is how many of all labels the classifier looks at.
const shortlist = 12

// unaryShare is the usual weight of a label's probability without the CRF. That keeps a small object which a coarse CRF smooths away.
const unaryShare = 0.03

// priorFloor keeps a label that the scale before has ruled out within reach of a good match.
const priorFloor = 1e-4

// shared is how many of a cell's likeliest labels the cells around it look at. More bring nothing.
const shared = 2

// A list gives some of each cell's labels a value.
type list struct{ values, labels node }

func (b builder) lookUp(l list, wanted node, stencil [3][3]float32) node {
	return b.Lookup(l.values, l.labels, wanted, stencil)
}

// prune is IbyL's step. Each label of a coarser cell stands for two finer ones, and a linear classifier ranks those.
// The best stay active in the four cells within.
func (b builder) prune(s scale, coarser solution) start {
	labels, logs, unaryLogs := coarser.labels, coarser.after.logs, coarser.before.logs
	if !coarser.pruned {
		labels = b.Count(logs, b.FirstLabel(), b.Labels()) // again, so that the first need not outlast the sweep
		_, places := b.Top(b.Detach(b.Add(coarser.after.probabilities, b.Affine(b.Exp(unaryLogs), unaryShare, 0))), shortlist)
		labels, logs, unaryLogs = b.Take(labels, places), b.Take(logs, places), b.Take(unaryLogs, places)
	}
	own := list{b.Exp(logs), labels}
	greatest, places := b.Top(own.values, shared)
	likeliest := list{greatest, b.Take(labels, places)}

	candidates := b.Stack(labels, b.Affine(labels, 1, 0.5))
	ranks := b.rank(coarser.classifier, list{b.Detach(logs), labels}, b.Detach(unaryLogs), likeliest, candidates)
	_, places = b.Top(ranks, s.keep)
	kept := b.Take(candidates, places)
	return start{
		labels: b.repeated(b.Affine(kept, 2, 0)), pruned: true, prior: b.interpolate(own, likeliest, kept),
		candidates: candidates, ranks: ranks,
	}
}

// rank is the classifier. Its features are a label's probability with and without the CRF, the root of the first, which
// tells unlikely labels apart, and that of the cells around. The guide gives each cell its own weights.
func (b builder) rank(weights node, logs list, unaryLogs node, likeliest list, candidates node) node {
	term := func(i int, usual float32, feature node) node {
		return b.Multiply(feature, b.Affine(b.Window(weights, 1, i, i+1), usual, 0))
	}
	probabilities, roots := b.Exp(logs.values), b.Exp(b.Affine(logs.values, 0.5, 0))
	own := list{b.Add(b.Add(term(0, 1, probabilities), term(1, 0.05, roots)), term(2, unaryShare, b.Exp(unaryLogs))), logs.labels}
	around := list{b.Detach(likeliest.values), likeliest.labels}
	return b.Add(b.lookUp(own, candidates, ownCell), term(3, 0.03, b.lookUp(around, candidates, nearbyCell)))
}

// interpolate returns the prior of the four finer cells within each, from its own probabilities and its neighbours'.
func (b builder) interpolate(own, likeliest list, wanted node) node {
	centre := b.lookUp(own, wanted, [3][3]float32{1: {1: bilinear(0)[1][1]}})
	var corners []node
	for corner := range 4 {
		around := bilinear(corner)
		around[1][1] = 0
		corners = append(corners, b.Add(b.lookUp(likeliest, wanted, around), centre))
	}
	return b.Shuffle(b.Log(b.Stack(corners...), priorFloor))
}

// bilinear returns the weights of the coarser cells around one corner of a cell. The corners are in reading order.
func bilinear(corner int) (stencil [3][3]float32) {
	down, right := sides(corner)
	stencil[1][1], stencil[1+down][1], stencil[1][1+right], stencil[1+down][1+right] = 9.0/16, 3.0/16, 3.0/16, 1.0/16
	return stencil
}

// sides returns the direction of a corner from its cell's centre.
func sides(corner int) (down, right int) { return corner/2*2 - 1, corner%2*2 - 1 }

// repeated gives four finer cells the numbers of each.
func (b builder) repeated(x node) node { return b.Shuffle(b.Stack(x, x, x, x)) }

// inherit is [builder.prune] without pruning: all labels stay, and get the same prior.
func (b builder) inherit(s scale, coarser solution, features node) start {
	whole := coarser.after.probabilities
	height, labels, width := whole.Shape()[0], whole.Shape()[1], whole.Shape()[2]
	halves := b.Affine(b.Add(whole, b.Window(whole, 1, 1, labels+1)), 0.5, 0)
	both := b.Reshape(b.Stack(b.Reshape(whole, height*labels, 1, width), b.Reshape(halves, height*labels, 1, width)), height, 2*labels, width)

	towards := func(x node, down, right int) node {
		return b.Add(b.Affine(x, 0.75, 0), b.Affine(b.shifted(x, down, right), 0.25, 0))
	}
	upper, lower := towards(both, -1, 0), towards(both, 1, 0)
	corners := b.Stack(towards(upper, 0, -1), towards(upper, 0, 1), towards(lower, 0, -1), towards(lower, 0, 1))
	return start{labels: b.allLabels(s, features), prior: b.Shuffle(b.Log(corners, priorFloor))}
}
