package stereo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"

	"github.com/dustin/go-humanize"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

// DefaultMemory is what one CRF and its solver may take unless a [Predictor] says otherwise, in bytes.
const DefaultMemory = 4_000_000_000

// ErrMemory marks the refusal of a pair that needs more memory than is allowed.
var ErrMemory = errors.New("raise the setting memory, or use fewer labels")

// CheckMemory refuses a CRF that would take more than limit bytes with its solver.
func CheckMemory(size Size, labels int, limit int64) error {
	if need := memoryOf(size, labels); need > limit {
		return fmt.Errorf("%dx%d pixels with %d labels need about %s, and the limit is %s: %w",
			size.Width, size.Height, labels, humanize.Bytes(uint64(need)), humanize.Bytes(uint64(limit)), ErrMemory)
	}
	return nil
}

// memoryOf counts, for each pixel, the unaries, a message or flow on each of two edges, and the graph.
func memoryOf(size Size, labels int) int64 {
	return int64(size.Width) * int64(size.Height) * int64(12*labels+256)
}

// A Predictor finds disparities. It keeps memory between pairs, so one goroutine uses it at a time.
type Predictor struct {
	Model *Model

	// Solver minimises the CRF's energy. If it is nil, each pixel takes the network's best label.
	Solver crf.Solver

	// Memory is the most that one CRF may take, in bytes; 0 means DefaultMemory.
	// A pair that needs more is solved in overlapping bands of rows.
	Memory int64

	// Subpixel moves each disparity towards the neighbouring label that the network finds more likely,
	// and then averages it with those nearby on the same surface.
	Subpixel bool

	// CrossCheck finds the right image's disparities too, and fills the pixels that it cannot see from the background.
	// Then doubtful pixels that stand out take the median of their surroundings.
	CrossCheck bool

	// Vote lets the model's voter, if it has one, correct the result. It has learnt from maps with Subpixel and CrossCheck.
	Vote bool

	Scale Scale

	unaries []float32
}

// NewPredictor returns the predictor that validates during training: ten iterations of TRW-S with all labels, and
// nothing after them.
func NewPredictor(m *Model) *Predictor {
	return &Predictor{Model: m, Solver: &trws.Solver{Iterations: 10}}
}

// A Prediction holds maps of the left image's size.
type Prediction struct {
	Disparity *disparity.Map
	Network   *disparity.Map // each pixel's best label, before the CRF

	// Confidence is the network's probability that the disparity is right to within one label,
	// and 0 where the cross-check contradicts it, or that or the vote replaces it.
	Confidence *disparity.Map

	best, bestConfidence *disparity.Map // Network between the labels, and its own confidence
}

// Predict returns the disparities of a pair.
func (p *Predictor) Predict(ctx context.Context, pair *dataset.Pair) (*Prediction, error) {
	prediction, scaled, err := p.match(ctx, pair)
	if err == nil && p.Vote && p.Model.Voter != nil {
		err = p.vote(ctx, prediction, scaled)
	}
	if err != nil {
		return nil, err
	}
	return p.Scale.undo(prediction, pair.Left.Width, pair.Left.Height), nil
}

// match returns the prediction before the vote, and the pair, both at the predictor's scale.
func (p *Predictor) match(ctx context.Context, pair *dataset.Pair) (*Prediction, *dataset.Pair, error) {
	if err := errors.Join(p.Model.Check(), pair.Check()); err != nil {
		return nil, nil, err
	}
	if err := p.CheckSize(Size{pair.Left.Width, pair.Left.Height}); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", pair.Name, err)
	}
	model := *p.Model
	pair, model.Labels = p.Scale.apply(pair), p.Scale.of(model.Labels)
	left, err := p.view(ctx, &model, pair)
	if err != nil {
		return nil, nil, err
	}
	if p.CrossCheck {
		right, err := p.view(ctx, &model, pair.Mirrored())
		if err != nil {
			return nil, nil, err
		}
		left.crossCheck(right.Disparity)
		left.outvote(model.Labels)
	}
	return left, pair, nil
}

// view solves the CRF of a pair's left image, in as few bands as memory allows.
func (p *Predictor) view(ctx context.Context, model *Model, pair *dataset.Pair) (*Prediction, error) {
	width, height := pair.Left.Width, pair.Left.Height
	rows, overlap := p.bandRows(Size{width, height}, model.Labels), p.overlap()
	blank := func() *disparity.Map { return disparity.New(width, height) }
	prediction := &Prediction{blank(), blank(), blank(), blank(), blank()}
	for top := 0; top < height; top += rows {
		band := pair.Crop(image.Rect(0, top-overlap, width, top+rows+overlap), model.Labels)
		m, err := model.crfOf(ctx, band, p.unaries)
		if err != nil {
			return nil, err
		}
		p.unaries = m.Unary
		cheapest := m.Cheapest()
		solution := crf.Result{Labelling: cheapest}
		if p.Solver != nil {
			if solution, err = p.Solver.Solve(ctx, m, nil); err != nil {
				return nil, fmt.Errorf("%s: %w", pair.Name, err)
			}
		}
		for pixel := top * width; pixel < min(top+rows, height)*width; pixel++ {
			node := pixel - band.Y*width
			_, unaries := m.Node(node)
			d, confidence := around(solution.Labelling[node], unaries)
			if !p.Subpixel {
				d = float32(solution.Labelling[node])
			}
			prediction.Disparity.Pix[pixel], prediction.Confidence.Pix[pixel] = d, confidence
			prediction.Network.Pix[pixel] = float32(cheapest[node])
			prediction.best.Pix[pixel], prediction.bestConfidence.Pix[pixel] = around(cheapest[node], unaries)
		}
	}
	if p.Subpixel {
		prediction.Disparity = smoothed(prediction.Disparity)
	}
	return prediction, nil
}

// overlap is the number of rows that a band shares with each neighbour, as context for the network and the CRF.
func (p *Predictor) overlap() int {
	return max(2, (p.Model.Network.Architecture().Reach()+8)/block+1) * block
}

// block is the side of the ground level's coarsest groups of pixels. Bands start where the whole image's groups do.
const block = 16

// CheckSize refuses a pair of which not even a band fits in memory.
func (p *Predictor) CheckSize(size Size) error {
	band := Size{p.Scale.of(size.Width), min(p.Scale.of(size.Height), 3*p.overlap())}
	return CheckMemory(band, p.Scale.of(p.Model.Labels), cmp.Or(p.Memory, DefaultMemory))
}

// bandRows returns how many rows each band contributes.
func (p *Predictor) bandRows(size Size, labels int) int {
	fitting := int(cmp.Or(p.Memory, DefaultMemory) / memoryOf(Size{size.Width, 1}, labels))
	if fitting >= size.Height {
		return size.Height
	}
	return fitting/block*block - 2*p.overlap()
}
