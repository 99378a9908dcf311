package cascade

import "math"

// A result is what the loss needs of the map. It has planes for cells of 2x2 pixels, and is empty at a lifted level.
type result struct {
	disparities node // one plane for each pixel of a cell
	verdict     node // the logarithms of the probabilities that they are right, and that they are wrong
}

// tolerance is the error up to which the confidence calls a disparity right, in pixels.
const tolerance = 2

// readOut names the heads of the maps, which it enlarges from the last scale's cells.
func (b builder) readOut(last solution) (r result) {
	cell := last.cell
	disparity, unary := b.Affine(last.after.disparity, float32(cell), 0), b.Affine(last.before.disparity, float32(cell), 0)
	confidence := last.after.mass
	if cell == finest {
		r = b.refine(last, disparity)
		confidence = b.Exp(b.Window(r.verdict, 1, 0, 1))
	}
	for ; cell > 1; cell /= 2 {
		corners := r.disparities
		if corners == nil {
			const steepest = 30 // the penalty on a neighbour of another surface, which no training lowers here
			corners = b.blend(disparity, b.neighbours(disparity), float32(cell), steepest, nil)
		}
		disparity, unary, confidence = b.Shuffle(corners), b.repeated(unary), b.repeated(confidence)
	}
	for name, x := range map[string]node{disparityHead: disparity, unaryHead: unary, confidenceHead: confidence} {
		b.Head(name, b.Window(b.Window(x, 2, 0, b.width), 0, 0, b.height))
	}
	return r
}

// neighbours returns how far the disparity of each of the 3x3 cells around lies from a cell's own.
func (b builder) neighbours(disparity node) (gaps [3][3]node) {
	for i := range 9 {
		gaps[i/3][i%3] = b.Subtract(b.shifted(disparity, i/3-1, i%3-1), disparity)
	}
	return gaps
}

// refine lets a small network choose how each pixel blends the cells around it, and say how sure the result is.
func (b builder) refine(last solution, disparity node) result {
	const steepest = 4
	cues := []node{last.after.mass, b.mean(last.after.logs, last.after.probabilities)}
	gaps := b.neighbours(disparity)
	for _, row := range gaps {
		cues = append(cues, b.squashed(b.Stack(row[:]...), 4))
	}
	features := b.conv("refine", b.Concat(last.guide, b.Transpose(b.Detach(b.Stack(cues...)))), b.Width, 1, 1)
	return result{
		disparities: b.blend(disparity, gaps, finest, steepest, b.outputs("refine.shares", features, 16)),
		verdict:     b.LogSoftmax(b.outputs("refine.verdict", features, 2)),
	}
}

// blend returns a plane for each corner of a cell, with a mean of the four nearest cells' disparities. That is bilinear on one surface.
// A neighbour's score falls with the square of its gap, in units of the cell's side, by up to steepest. learned, if not nil, is added.
func (b builder) blend(disparity node, gaps [3][3]node, cell, steepest float32, learned node) node {
	var own [3][3]node
	for i := range 9 {
		gap, usual := b.Detach(gaps[i/3][i%3]), float32(math.Log(float64(bilinear(0)[i/3%2][i%3%2])))
		own[i/3][i%3] = b.Clamp(b.Affine(b.Multiply(gap, gap), -1/(cell*cell), usual), usual-steepest, usual)
	}
	height, width := disparity.Shape()[0], disparity.Shape()[2]
	stacked, scores := b.aroundCorners(gaps), b.aroundCorners(own)
	if learned != nil {
		scores = b.Add(b.Affine(learned, 2, 0), scores)
	}
	shares := b.Exp(b.LogSoftmax(b.Reshape(scores, 4*height, 4, width)))
	return b.Add(b.Reshape(b.mean(b.Reshape(stacked, 4*height, 4, width), shares), height, 4, width), disparity)
}

// aroundCorners returns the planes of the four cells that are nearest to each corner in turn.
func (b builder) aroundCorners(cells [3][3]node) node {
	var nearest []node
	for corner := range 4 {
		down, right := sides(corner)
		nearest = append(nearest, cells[1][1], cells[1+down][1], cells[1][1+right], cells[1+down][1+right])
	}
	return b.Stack(nearest...)
}
