package vote

import "testing"

func BenchmarkVoteOnAKITTIPair(b *testing.B) {
	v, e := newVoter(b), wall(1242, 375, 1)
	for b.Loop() {
		if _, err := v.Vote(b.Context(), e.Evidence); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkSample(b *testing.B) {
	task := &Task{Voter: newVoter(b), Training: []*Example{wall(1242, 375, 1)}}
	for seed := uint64(0); b.Loop(); seed++ {
		if _, err := task.Sample(0, seed); err != nil {
			b.Fatal(err)
		}
	}
}
