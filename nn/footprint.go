package nn

// Memory returns the bytes that the features of a pass over an input take, and in training their gradients too.
// It reads only the sizes of the images, which must be valid, and allocates none of those bytes.
func (n *Network) Memory(in Input, training bool) (int64, error) {
	bands, err := n.bands(in, 0, in.Left.Height, softmaxOfScores, training)
	if err != nil {
		return 0, err
	}
	largest := 0
	for _, b := range bands {
		largest = max(largest, b.pass.Size, n.reserved(b.pass))
	}
	return 4 * int64(largest), nil
}
