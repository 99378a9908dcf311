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

	unaries []float32
}

// NewPredictor returns the predictor that validates during training: ten iterations of TRW-S, with all labels.
func NewPredictor(m *Model) *Predictor {
	return &Predictor{Model: m, Solver: &trws.Solver{Iterations: 10}}
}

// A Prediction holds maps of the left image's size.
type Prediction struct {
	Disparity *disparity.Map
	Network   *disparity.Map // each pixel's best label, before the CRF
}

// overlap is the number of rows that a band shares with each neighbour, as context for the network and the CRF.
const overlap = 32

// Predict returns the disparities of a pair.
func (p *Predictor) Predict(ctx context.Context, pair *dataset.Pair) (*Prediction, error) {
	if err := errors.Join(p.Model.Check(), pair.Check()); err != nil {
		return nil, err
	}
	width, height := pair.Left.Width, pair.Left.Height
	if err := p.CheckSize(Size{width, height}); err != nil {
		return nil, fmt.Errorf("%s: %w", pair.Name, err)
	}
	rows := p.bandRows(width, height)
	prediction := &Prediction{Disparity: disparity.New(width, height), Network: disparity.New(width, height)}
	for top := 0; top < height; top += rows {
		band := pair.Crop(image.Rect(0, top-overlap, width, top+rows+overlap), p.Model.Labels)
		m, err := p.Model.crfOf(ctx, band, p.unaries)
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
			prediction.Network.Pix[pixel] = float32(cheapest[node])
			prediction.Disparity.Pix[pixel] = float32(solution.Labelling[node])
		}
	}
	return prediction, nil
}

// CheckSize refuses a pair of which not even a band fits in memory.
func (p *Predictor) CheckSize(size Size) error {
	size.Height = min(size.Height, 3*overlap)
	return CheckMemory(size, p.Model.Labels, cmp.Or(p.Memory, DefaultMemory))
}

// bandRows returns how many rows each band contributes.
func (p *Predictor) bandRows(width, height int) int {
	fitting := int(cmp.Or(p.Memory, DefaultMemory) / memoryOf(Size{width, 1}, p.Model.Labels))
	if fitting >= height {
		return height
	}
	return fitting - 2*overlap
}
