package stereo_test

import (
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/procedural"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo"
)

func TestTheConsensusIsDenseAndBetterThanOnePrediction(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	p := pyramid(t, func(s *stereo.Inference) { s.Labels = 48 })
	var single, consensus disparity.Score
	for seed := range uint64(4) {
		pair := procedural.New(9, 1, dataset.Options{}).Entries[0].Draw(255, 127, 48, seed)
		labels, err := p.Consensus(t.Context(), pair)
		if err != nil {
			t.Fatal(err)
		} else if _, _, known := labels.Range(); known != len(pair.Truth.Pix) {
			t.Errorf("%d of %d pixels have a label", known, len(pair.Truth.Pix))
		}
		score, _ := disparity.Compare(predict(t, p, pair), pair.Truth)
		single.Add(score)
		score, _ = disparity.Compare(labels, pair.Truth)
		consensus.Add(score)
	}
	if consensus.Bad(1) >= single.Bad(1) {
		t.Errorf("bad1 is %v for the consensus, and %v for one prediction", consensus.Bad(1), single.Bad(1))
	}
}

func TestTheViewsOfUnrelatedImagesDisagree(t *testing.T) {
	p := pyramid(t, func(s *stereo.Inference) { s.Labels = 48 })
	agreeing, err := p.Disagreement(t.Context(), wall(200, 64, 11))
	unrelated := &dataset.Pair{Left: wall(200, 64, 11).Left, Right: wall(200, 64, 120).Right}
	if disagreeing, _ := p.Disagreement(t.Context(), unrelated); err != nil || agreeing > 2 || disagreeing < 20 {
		t.Errorf("the views disagree on %v%% of a wall, and on %v%% of unrelated images (%v)", agreeing, disagreeing, err)
	}
}
