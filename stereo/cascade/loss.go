package cascade

// A sparseMap holds a plane for each pixel of a cell: its disparity, and its weight, which is 0 where that is unknown.
type sparseMap struct{ disparities, weights node }

// inCells returns an input of two channels, the disparities and their weights, for cells of a size.
func (b builder) inCells(input string, cell int) sparseMap {
	planes := b.Transpose(b.padded(b.Image(input, 2), b.Window))
	m := sparseMap{b.Window(planes, 1, 0, 1), b.Window(planes, 1, 1, 2)}
	for ; cell > 1; cell /= 2 {
		m = b.coarser(m)
	}
	return m
}

func (b builder) coarser(m sparseMap) sparseMap {
	return sparseMap{b.Unshuffle(m.disparities), b.Unshuffle(m.weights)}
}

// searched leaves out the truth that lies beyond the labels. That teaches only the confidence.
func (b builder) searched(m sparseMap) sparseMap {
	const rounding = 0.01
	first, last := float32(coarsest*b.FirstLabel()), float32(coarsest*(b.FirstLabel()+b.Labels()-1))
	within := b.Inside(m.disparities, first-rounding, last+rounding)
	return sparseMap{b.Multiply(m.disparities, within), b.Multiply(m.weights, within)}
}

// histogram shares the weight of each of a cell's pixels between the two labels nearest to its disparity. They lie step pixels apart.
func (b builder) histogram(m sparseMap, labels node, step int) node {
	return b.Lookup(m.weights, b.Affine(m.disparities, 1/float32(step), 0), labels, ownCell)
}

// The weights of the loss's terms.
const (
	hingeWeight        = 0.6
	crossEntropyWeight = 0.75 // of the min-marginals
	unaryWeight        = 0.15 // of the cross-entropy before the CRF, without which the features would learn little
	classifierWeight   = 0.3
	middleErrorWeight  = 0.6 // of the middle scale's map
	errorWeight        = 2
	verdictWeight      = 0.1
)

// loss sums the terms of each scale, and of the map. The truth's weights sum to 1, so each is a mean over the pixels with truth.
func (b builder) loss(solved []solution, r result) node {
	var terms []node
	add := func(weight float32, term node) {
		terms = append(terms, b.Affine(b.Sum(b.Sum(b.Sum(term, 1), 0), 2), weight, 0))
	}
	known := b.inCells(truthInput, finest)
	truths := map[int]sparseMap{finest: b.searched(known)}
	truths[middle] = b.coarser(truths[finest])
	truths[coarsest] = b.coarser(truths[middle])
	for _, s := range solved {
		truth := truths[s.cell]
		target := b.histogram(truth, s.labels, s.cell)
		if !b.crossEntropy {
			add(s.share*hingeWeight, b.Multiply(b.Hinge(s.scores, b.margins(truth, s)), b.Sum(target, 1)))
		}
		add(-s.share*crossEntropyWeight, b.Multiply(s.after.logs, target))
		unaryLogs := s.before.logs
		if s.prior != nil {
			unaryLogs = b.Add(unaryLogs, b.LogSoftmax(s.match))
		}
		add(-s.share*unaryWeight, b.Multiply(unaryLogs, target))
		if s.pruned { // the classifier learns the truth's distribution over its candidates
			wanted := b.histogram(truths[2*s.cell], b.Affine(s.candidates, 2, 0), s.cell)
			add(-classifierWeight, b.Multiply(b.LogSoftmax(b.Log(s.ranks, 1e-8)), wanted))
		}
		if s.cell == middle {
			add(middleErrorWeight, b.robust(b.Subtract(truth.disparities, b.Affine(s.after.disparity, middle, 0)), truth))
		}
	}
	if r.disparities != nil {
		truth := truths[finest]
		errors := b.Subtract(r.disparities, truth.disparities)
		add(errorWeight, b.robust(errors, truth))
		right := b.mean(b.Inside(errors, -tolerance, tolerance), truth.weights)
		add(-verdictWeight, b.Multiply(r.verdict, b.Stack(right, b.Subtract(b.Sum(known.weights, 1), right))))
	}
	return b.Stack(terms...)
}

// margins returns each label's loss, less a constant: margin·min(|error|, reach), as a mean over the cell's pixels with truth.
// That is the lifted loss of the cell.
func (b builder) margins(truth sparseMap, s solution) node {
	reach := b.number(reachInput)
	unit := b.Reciprocal(reach, 0)
	near := b.Lookup(truth.weights, b.Multiply(truth.disparities, b.Affine(unit, 1/float32(s.cell), 0)), b.Multiply(s.labels, unit), ownCell)
	greatest := b.Multiply(b.number(marginInput), reach)
	return b.Multiply(near, b.Multiply(b.Reciprocal(b.Sum(truth.weights, 1), 1e-12), b.Affine(greatest, -1, 0)))
}

// robust returns ½·log(1 + 2·error²), times the truth's weights. Gross errors so pull less than small ones.
func (b builder) robust(errors node, truth sparseMap) node {
	return b.Multiply(b.Affine(b.Log(b.Affine(b.Multiply(errors, errors), 2, 0), 1), 0.5, 0), truth.weights)
}
