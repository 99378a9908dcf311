package nn

import (
	"math/rand/v2"
	"testing"
)

// BenchmarkCrossEntropy times the forward and backward pass on the default crop. See bench/network for real pairs and the peer.
func BenchmarkCrossEntropy(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	in := Input{Left: randomImage(random, 384, 64, 3), Right: randomImage(random, 384+127, 64, 3), Labels: 128}
	target := randomEntries(random, in, 0, 0.25)
	for name, a := range map[string]Architecture{"fast": Fast(), "paper": Paper()} {
		for _, arithmetic := range []Arithmetic{Plain, Float32} {
			b.Run(name+"/"+string(arithmetic), func(b *testing.B) {
				n, _ := New(a, 1)
				if err := n.SetArithmetic(arithmetic); err != nil {
					b.Skip(err)
				}
				b.ReportAllocs()
				step := func() {
					if _, err := n.CrossEntropy(in, target); err != nil {
						b.Fatal(err)
					}
				}
				for step(); b.Loop(); {
					step()
				}
			})
		}
	}
}
