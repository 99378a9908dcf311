package nn

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestOrthogonaliseAgainstTheSVD(t *testing.T) {
	for _, shape := range [][2]int{{5, 27}, {48, 432}, {32, 9}, {1, 4}} {
		rows, columns := shape[0], shape[1]
		matrix := randomImage(rand.New(rand.NewPCG(1, 2)), columns, rows, 1).Pix
		var svd mat.SVD
		var u, v, got mat.Dense
		svd.Factorize(mat.NewDense(rows, columns, widen(matrix)), mat.SVDThin)
		svd.UTo(&u)
		svd.VTo(&v)
		orthogonalise(matrix, rows)
		got.Product(u.T(), mat.NewDense(rows, columns, widen(matrix)), &v)
		for i := range min(rows, columns) {
			for j := range min(rows, columns) {
				if x := got.At(i, j); i == j && (x < 0.6 || x > 1.3) || i != j && x*x > 1e-6 {
					t.Fatalf("%v: in the singular vectors' basis, element (%d, %d) is %v", shape, i, j, x)
				}
			}
		}
	}
}

func TestMuonStepsAsFarAsAdamAndResumes(t *testing.T) {
	n := must(New(Fast(), 1))
	start := slices.Clone(n.Weights())
	before, after := n.Muon(), n.Muon()
	var squares float32
	for i, w := range descend(t, n, before, 0, 1).Weights() {
		squares += (w - start[i]) * (w - start[i])
	}
	if size := squares / float32(len(start)) / (initialRate * initialRate); size < 0.1*0.1 || size > 0.3*0.3 {
		t.Errorf("the mean square of a step is %v of the rate's", size)
	}
	if err := after.Restore(before.State()); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(descend(t, n, after, 1, 3).Weights(), descend(t, must(New(Fast(), 1)), n.Muon(), 0, 3).Weights()) {
		t.Error("the weights differ from those of an unbroken run")
	}
	if must(New(Paper(), 1)).Step(n.Muon()) == nil {
		t.Error("another architecture was accepted")
	}
}
