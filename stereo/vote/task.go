package vote

import (
	"context"
	"math/rand/v2"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/trainer"
)

// An Example is evidence with the truth, which has its size.
type Example struct {
	Name string
	Evidence
	Truth *disparity.Map
}

// A Task trains a voter in a [trainer.Trainer]'s first stage, and has no second one.
// Its score is bad3: Network before the vote, and CRF after it.
type Task struct {
	Voter                *Voter
	Training, Validation []*Example
}

// Network implements [trainer.Task].
func (t *Task) Network() *nn.Network { return t.Voter.network }

// Items implements [trainer.Task].
func (t *Task) Items() int { return len(t.Training) }

// Sample implements [trainer.Task].
func (t *Task) Sample(item int, seed uint64) (*trainer.Sample, error) {
	if err := t.Training[item].check(); err != nil {
		return nil, err
	}
	crop := t.Training[item].crop(rand.New(rand.NewPCG(seed, 0x766f7465)))
	g := newGrid(crop.Evidence)
	target, err := t.Voter.target(crop, g)
	return &trainer.Sample{Name: crop.Name, Input: nn.Input{Left: g.features, Labels: candidates}, Target: target}, err
}

// target returns each cell's share of credit for each candidate. The loss at a pixel is -log Σ weight·merit, which is
// content with any good candidate. Its gradient is that of the cross-entropy with weight·merit, normalised.
func (v *Voter) target(e *Example, g *grid) ([]nn.Entry, error) {
	scores, err := v.network.Outputs(context.Background(), g.features)
	if err != nil {
		return nil, err
	}
	var target []nn.Entry
	for cell := range g.width * g.height {
		x, y := cell%g.width, cell/g.width
		var disparities, weights, credits [candidates]float32
		counted := false
		for i := range g.pixels(x, y) {
			if !disparity.Known(e.Truth.Pix[i]) {
				continue
			}
			if !counted {
				*(*[ownDisparity]float32)(disparities[:]), weights, counted = g.shared(x, y), softmax(scores[cell*candidates:]), true
			}
			disparities[ownDisparity], disparities[ownBest] = e.Disparity.Pix[i], e.Best.Pix[i]
			shares, sum := weights, float32(0)
			for k, d := range disparities {
				shares[k] *= merit(d - e.Truth.Pix[i])
				sum += shares[k]
			}
			for k, share := range shares {
				credits[k] += share / sum
			}
		}
		for k := 0; counted && k < candidates; k++ {
			target = append(target, nn.Entry{Pixel: int32(cell), Label: int32(k), Value: credits[k]})
		}
	}
	return target, nil
}

// merit falls with a candidate's error, down to a floor that spares the network the pixels with no good candidate.
func merit(off float32) float32 {
	const width, floor = 1.5, 1e-3
	bell := width * width / (width*width + off*off)
	return bell*bell + floor
}

// Validate implements [trainer.Task].
func (t *Task) Validate(ctx context.Context) (*trainer.Score, error) {
	var before, after disparity.Score
	for _, e := range t.Validation {
		elected, err := t.Voter.Vote(ctx, e.Evidence)
		if err != nil {
			return nil, err
		}
		score, err := disparity.Compare(e.Disparity, e.Truth)
		if err != nil {
			return nil, err
		}
		before.Add(score)
		score, _ = disparity.Compare(elected, e.Truth) // of the same size
		after.Add(score)
	}
	if after.Pixels == 0 {
		return nil, nil
	}
	return &trainer.Score{Network: float64(before.Bad(3)), CRF: float64(after.Bad(3))}, nil
}
