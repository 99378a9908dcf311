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
		b.Head(name, b.Window(b.Window(x, 0, 0, b.height), 2, 0, b.width))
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
	gaps := b.neighbours(disparity)
	cues := []node{last.after.mass, b.mean(last.after.logs, last.after.probabilities)}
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
	var nearest, logs []node
	for corner := range 4 {
		down, right := sides(corner)
		for _, at := range [][2]int{{1, 1}, {1 + down, 1}, {1, 1 + right}, {1 + down, 1 + right}} {
			nearest = append(nearest, gaps[at[0]][at[1]])
			if len(logs) < 4 {
				logs = append(logs, b.Affine(b.Detach(disparity), 0, float32(math.Log(float64(bilinear(corner)[at[0]][at[1]])))))
			}
		}
	}
	height, width := disparity.Shape()[0], disparity.Shape()[2]
	stacked, usual := b.Stack(nearest...), b.Stack(logs...)
	constant := b.Detach(stacked)
	scores := b.Subtract(b.Stack(usual, usual, usual, usual), b.Clamp(b.Affine(b.Multiply(constant, constant), 1/(cell*cell), 0), 0, steepest))
	if learned != nil {
		scores = b.Add(b.Affine(learned, 2, 0), scores)
	}
	shares := b.Exp(b.LogSoftmax(b.Reshape(scores, 4*height, 4, width)))
	return b.Add(b.Reshape(b.mean(b.Reshape(stacked, 4*height, 4, width), shares), height, 4, width), disparity)
}
