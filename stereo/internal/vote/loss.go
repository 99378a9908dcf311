package vote

import (
	"context"
	"image"
	"math"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/trainer"
)

// sample returns an example as the network and the loss need it. Its extras are the truth and the candidates.
func (e *Example) sample() *trainer.Sample {
	g := newGrid(e.Evidence)
	pixels := func(m *disparity.Map) nn.Image {
		return nn.Image{Width: m.Width, Height: m.Height, Channels: 1, Pix: m.Pix}
	}
	cells := func(pix []float32) nn.Image { return nn.Image{Width: g.width, Height: g.height, Channels: 1, Pix: pix} }
	return &trainer.Sample{Name: e.Name, Input: nn.Input{Left: g.features, Labels: candidates}, Extra: map[string]nn.Image{
		"truth": pixels(e.Truth), "disparity": pixels(e.Disparity), "best": pixels(e.Best), "median": cells(g.median), "surest": cells(g.surest),
	}}
}

// objective is the mean, over the pixels with truth, of -log Σ weight·merit over their candidates.
// Any one good candidate can bring it to zero.
func objective(ctx context.Context, s *trainer.Step) (loss float64, err error) {
	truth := s.Sample.Extra["truth"]
	_, _, known := (&disparity.Map{Width: truth.Width, Height: truth.Height, Pix: truth.Pix}).Range()
	if known == 0 {
		return 0, trainer.ErrNoTruth
	}
	scale := s.Scale / float32(known)
	err = s.Network.BackpropagateHeads(ctx, s.Sample.Input, func(heads, gradients map[string]nn.Array) error {
		gradient := gradients[nn.Scores].Data
		loss = lossOf(s.Sample, heads[nn.Scores].Data, func(cell int, weights, credits *[candidates]float32, pixels float32) {
			for k, credit := range credits {
				gradient[cell*candidates+k] = scale * (pixels*weights[k] - credit)
			}
		})
		return nil
	})
	return loss / float64(known), err
}

// lossOf returns the sum of the pixels' losses. It calls visit for each cell with truth, with the candidates' weights,
// their credits, and the number of pixels with truth. Each pixel shares out one credit in proportion to weight·merit.
func lossOf(s *trainer.Sample, scores []float32, visit func(cell int, weights, credits *[candidates]float32, pixels float32)) (loss float64) {
	truth, own, best := s.Extra["truth"], s.Extra["disparity"].Pix, s.Extra["best"].Pix
	g := &grid{
		width: s.Input.Left.Width, height: s.Input.Left.Height, bounds: image.Pt(truth.Width, truth.Height),
		median: s.Extra["median"].Pix, surest: s.Extra["surest"].Pix,
	}
	var disparities, weights, credits [candidates]float32
	for cell := range g.width * g.height {
		x, y, pixels := cell%g.width, cell/g.width, float32(0)
		for i := range g.pixels(x, y) {
			if !disparity.Known(truth.Pix[i]) {
				continue
			}
			if pixels++; pixels == 1 {
				*(*[ownDisparity]float32)(disparities[:]), weights, credits = g.shared(x, y), softmax(scores[cell*candidates:]), [candidates]float32{}
			}
			disparities[ownDisparity], disparities[ownBest] = own[i], best[i]
			shares, sum := weights, float32(0)
			for k, d := range disparities {
				shares[k] *= merit(d - truth.Pix[i])
				sum += shares[k]
			}
			for k, share := range shares {
				credits[k] += share / sum
			}
			loss -= math.Log(float64(sum))
		}
		if pixels > 0 {
			visit(cell, &weights, &credits, pixels)
		}
	}
	return loss
}

// merit falls with a candidate's error, down to a floor that spares the network the pixels with no good candidate.
func merit(off float32) float32 {
	const width, floor = 1.5, 1e-3
	bell := width * width / (width*width + off*off)
	return bell*bell + floor
}
