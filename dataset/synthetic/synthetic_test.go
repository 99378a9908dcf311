package synthetic_test

import (
	"fmt"
	"log"
	"math"
	"testing"

	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/surveys"
)

func ExampleNew() {
	pair, err := synthetic.New(1, 20).Entries[3].Read()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(pair.Name, pair.Left.Bounds())
	// Output: 000003_10 (0,0)-(256,96)
}

func survey(t *testing.T, seed uint64, pairs int) *surveys.Survey {
	t.Helper()
	s, err := surveys.Take(t.Context(), synthetic.New(seed, pairs), nil)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestScenesAreSoundAndSeeded(t *testing.T) {
	many := survey(t, 1, 40)
	if many.Labelled != many.Pixels || many.Least < 1 || many.Beyond(synthetic.Labels) != 0 || many.Warnings != nil {
		t.Errorf("got truth from %v to %v at %v%% of pixels, and the warnings %q", many.Least, many.Greatest, disparity.Percent(many.Labelled, many.Pixels), many.Warnings)
	}
	first := many.Pairs[0].Fingerprint
	if first != survey(t, 1, 1).Pairs[0].Fingerprint || first == survey(t, 2, 1).Pairs[0].Fingerprint || first == many.Pairs[1].Fingerprint {
		t.Error("a pair does not follow its seed and its number alone")
	}
}

func TestTruthAlignsTheImages(t *testing.T) {
	pair, _ := synthetic.New(3, 1).Entries[0].Read()
	mismatch := func(offset float64) (sum float64) {
		for i, d := range pair.Truth.Pix {
			if i%synthetic.Width > synthetic.Labels {
				j := i - int(math.Round(float64(d)+offset))
				sum += 257 * math.Abs(float64(pair.Left.Pix[3*i])-float64(pair.Right.Pix[3*j]))
			}
		}
		return sum
	}
	if at, less, more := mismatch(0), mismatch(-0.4), mismatch(0.4); at >= min(less, more) {
		t.Errorf("the mismatch is %g at the truth, and %g and %g beside it", at, less, more)
	}
}
