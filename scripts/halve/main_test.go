package main

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/liftcrf/liftcrf/stereo"
)

func TestAHalvedModelKeepsElevenBitsOfEachWeight(t *testing.T) {
	const stored = "../../stereo/testdata/model-v4.safetensors"
	out := filepath.Join(t.TempDir(), "halved")
	if err := halve(stored, out); err != nil {
		t.Fatal(err)
	}
	var weights [2][]float32
	for i, path := range []string{stored, out} {
		model, err := stereo.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		weights[i] = model.Network.Weights()
	}
	for i, w := range weights[0] {
		if math.Abs(float64(weights[1][i]-w)) > max(math.Abs(float64(w))*0x1p-11, 0x1.01p-25) {
			t.Fatalf("the weight %v has become %v", w, weights[1][i])
		}
	}
}
