package pyramid

import (
	"context"
	"image"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo/internal/grid"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// chooseAndMatch chooses the labels for a pair, and matches a small one at two sizes.
func (k Kind) chooseAndMatch(ctx context.Context, j kind.Job, pair *dataset.Pair) (*kind.Prediction, error) {
	const step = 16 // of the labels, which keeps the sizes of graphs few
	greatest, err := k.greatestDisparity(ctx, &j, pair)
	if err != nil {
		return nil, err
	}
	j.Labels = min(grid.Ceil(int(1.15*greatest)+step, step)*step, kind.MaxLabels)
	p, err := k.match(ctx, &j, pair)
	if err != nil {
		return nil, err
	}
	p.Chosen = true
	if !alsoDoubles(j, pair.Left.Bounds().Size()) {
		return p, nil
	}
	j.Scale = kind.DoubleSize
	fine, err := k.match(ctx, &j, pair)
	if err != nil {
		return nil, err
	}
	fine.Chosen = true
	blendIn(fine, p)
	return fine, nil
}

// alsoDoubles says whether a pair is small enough to be matched at double size too.
func alsoDoubles(j kind.Job, size image.Point) bool {
	const narrow, smallPixels, smallLabels = 1000, 600_000, 128
	if j.Fast || j.Scale != kind.FullSize || size.X > narrow || size.X*size.Y > smallPixels || j.Labels > smallLabels {
		return false
	}
	j.Scale = kind.DoubleSize
	return j.CheckSize(size) == nil
}

// blendIn adds the result at the pair's own size to that at double size. The first has more context, and so is better on plain surfaces.
// Each counts for more where its confidence around the pixel is the higher. Where they show different surfaces, one is taken whole.
func blendIn(p, coarse *kind.Prediction) {
	const radius, surface = 13, 2   // in pixels
	const handicap, span = 0.1, 0.3 // in confidence, which at double size is that of half as large an error
	lead := disparity.New(p.Confidence.Width, p.Confidence.Height)
	for i, c := range p.Confidence.Pix {
		lead.Pix[i] = c - coarse.Confidence.Pix[i]
	}
	for i, mean := range boxMean(lead, radius) {
		weight, gap := min(max(0.5-(mean+handicap)/span, 0), 1), coarse.Disparity.Pix[i]-p.Disparity.Pix[i]
		if gap*gap >= surface*surface {
			weight = float32(int(weight + 0.5))
		}
		p.Disparity.Pix[i] += weight * gap
		p.Confidence.Pix[i] -= weight * lead.Pix[i]
	}
}

// boxMean returns, for each pixel, the mean of the map within so many rows and columns.
func boxMean(m *disparity.Map, radius int) []float32 {
	stride := m.Width + 1
	sums := make([]float64, stride*(m.Height+1)) // of all pixels above and to the left
	for i, v := range m.Pix {
		at := (i/m.Width+1)*stride + i%m.Width + 1
		sums[at] = float64(v) + sums[at-1] + sums[at-stride] - sums[at-stride-1]
	}
	means := make([]float32, len(m.Pix))
	for i := range means {
		x, y := i%m.Width, i/m.Width
		r := image.Rect(x-radius, y-radius, x+radius+1, y+radius+1).Intersect(image.Rect(0, 0, m.Width, m.Height))
		top, bottom := sums[r.Min.Y*stride:], sums[r.Max.Y*stride:]
		means[i] = float32((bottom[r.Max.X] - bottom[r.Min.X] - top[r.Max.X] + top[r.Min.X]) / float64(r.Dx()*r.Dy()))
	}
	return means
}

// greatestDisparity matches a small copy of the pair over half its width, and returns the disparity of the nearest surface that it is sure of.
// If it is sure of too little, that is the model's last label.
func (k Kind) greatestDisparity(ctx context.Context, whole *kind.Job, pair *dataset.Pair) (float32, error) {
	const widest, sure = 400, 0.6
	factor := 1
	for pair.Left.Width > widest {
		pair, factor = pair.Halved(), 2*factor
	}
	j := &kind.Job{Kind: whole.Kind, Model: whole.Model, Limit: whole.Limit}
	j.Labels = grid.Ceil(pair.Left.Width, 32) * 16
	j.Level, j.Subpixel, j.Memory = "unary", true, whole.Memory
	bands, err := j.Bands(pair.Left.Bounds().Size())
	if err != nil {
		return 0, err
	}
	var found []float32
	seen := 0
	for _, band := range bands {
		cells, err := k.Solve(ctx, j, pair.Crop(band, 1), j.Labels, nil)
		if err != nil {
			return 0, err
		}
		checkCells(cells)
		found = append(found, surfaces(cells.Disparity, cells.Confidence, sure)...)
		seen += len(cells.Disparity.Pix)
	}
	if len(found) < seen/20+1 {
		return float32(j.Model.Labels - 1), nil
	}
	slices.Sort(found)
	return found[len(found)-1-len(found)/2000] * float32(factor*k.stride), nil
}

// surfaces returns the disparity of each block of 2x2 cells that are sure and agree. A false match seldom makes one.
func surfaces(m, confidence *disparity.Map, sure float32) (found []float32) {
	for y := range m.Height - 1 {
		for i := y * m.Width; i < (y+1)*m.Width-1; i++ {
			agreeing := 0
			for _, k := range [...]int{i, i + 1, i + m.Width, i + m.Width + 1} {
				if gap := m.Pix[k] - m.Pix[i]; confidence.Pix[k] > sure && gap*gap < 1 {
					agreeing++
				}
			}
			if agreeing == 4 {
				found = append(found, m.Pix[i])
			}
		}
	}
	return found
}
