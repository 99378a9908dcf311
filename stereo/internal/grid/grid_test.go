package grid

import (
	"testing"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

func TestNoiseAtTheLastLabelAsksForNoMore(t *testing.T) {
	for _, c := range []struct {
		beyond int // percent of the pixels
		warned bool
	}{{0, false}, {5, true}} {
		m := disparity.New(100, 16)
		for i := range m.Pix {
			m.Pix[i] = float32(i / 100)
			if i%100 < c.beyond {
				m.Pix[i] = 15
			}
		}
		if got := New(1, 1).Warnings(nil, &kind.Prediction{Disparity: m, Labels: 16}); (got != nil) != c.warned {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
