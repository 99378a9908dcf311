package stereo

import (
	"context"
	"errors"
	"fmt"
	"image"

	"github.com/dustin/go-humanize/english"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/internal/search"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// A Predictor is a model with its settings, which may change between pairs.
// It keeps memory from one pair to the next, so one goroutine uses it at a time.
type Predictor struct {
	Model *Model
	Inference

	// Reserved is the part of the limit on memory that the process needs for other work.
	Reserved memory.Bytes

	kind       kind.Kind
	network    *nn.Network   // that kind is for
	arithmetic nn.Arithmetic // that it has been given
}

// NewPredictor returns the predictor with a model's [DefaultInference].
func NewPredictor(m *Model) *Predictor {
	return &Predictor{Model: m, Inference: DefaultInference(m)}
}

// InEffect returns the settings as the model's kind applies them, without the steps that do not run.
func (p *Predictor) InEffect() (Inference, error) {
	if p.Labels != 0 {
		if err := checkLabels(p.Labels); err != nil {
			return p.Inference, err
		}
	}
	if p.Scale < kind.FullSize || p.Scale > kind.DoubleSize {
		return p.Inference, errors.New("the scale must be full, half or double")
	}
	if p.Arithmetic == nn.Int8 && !p.Model.kind().Traits().Integers {
		return p.Inference, errors.New("only a cascade has the `arithmetic` int8")
	}
	if err := errors.Join(p.Model.check(), p.Pairwise.Check()); err != nil {
		return p.Inference, err
	}
	s, err := p.Model.kind().Resolve(p.Model.data(), kind.Inference(p.Inference))
	return Inference(s), err
}

func (p *Predictor) job() (*kind.Job, error) {
	s, err := p.InEffect()
	if err != nil {
		return nil, err
	}
	if p.network != p.Model.Network {
		p.kind, p.network, p.arithmetic = p.Model.kind(), p.Model.Network, ""
	}
	if s.Arithmetic != "" && s.Arithmetic != nn.Int8 && s.Arithmetic != p.arithmetic { // setting it discards the network's graphs
		if err := p.network.SetArithmetic(s.Arithmetic); err != nil {
			return nil, err
		}
		p.arithmetic = s.Arithmetic
	}
	if s.Device != "" {
		if err := p.network.SetDevice(s.Device); err != nil {
			return nil, err
		}
	}
	model := *p.Model.data()
	model.Pairwise, model.Solving = s.Pairwise, s.Solving
	return &kind.Job{Kind: p.kind, Model: &model, Inference: kind.Inference(s), Limit: p.Limit()}, nil
}

// Limit returns the most that the process may take for predicting, or 0 if there is no limit.
func (p *Predictor) Limit() memory.Bytes {
	if limit := memory.Limit(p.Memory); limit > 0 {
		return max(limit-p.Reserved, 1)
	}
	return 0
}

// CheckSize refuses a pair of which not even a band fits in memory.
func (p *Predictor) CheckSize(size Size) error {
	j, err := p.job()
	if err != nil {
		return err
	}
	return j.CheckSize(image.Pt(size.Width, size.Height))
}

// Predict returns the maps of a pair, as validation and liftcrf eval score them. The pair's hints, if it has any,
// enter the CRF's unaries. Labels that the model chooses are widened where the pair needs that, unless it is taken as it is.
func (p *Predictor) Predict(ctx context.Context, pair *dataset.Pair) (*Prediction, error) {
	return p.predict(ctx, pair, false)
}

// PredictWidening is Predict as liftcrf predict calls it: a fixed number of labels is widened too, and there is no [kind.Prediction.Network].
func (p *Predictor) PredictWidening(ctx context.Context, pair *dataset.Pair) (*Prediction, error) {
	return p.predict(ctx, pair, true)
}

func (p *Predictor) predict(ctx context.Context, pair *dataset.Pair, widenFixed bool) (*Prediction, error) {
	j, err := p.job()
	if err := errors.Join(err, pair.Check()); err != nil {
		return nil, err
	}
	j.Validating = !widenFixed
	widen := !pair.Unshifted().AsItIs && (widenFixed || j.Labels == 0)
	found, err := search.Predict(ctx, j, pair, widen)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pair.Name, err)
	}
	if widen && p.Labels != 0 && (found.First != pair.Shift() || found.Labels != j.Labels) {
		const widened = "the scene needs more `labels`, so the disparities from %d to %d are searched; `align = false` keeps to those given"
		found.Warnings = append(found.Warnings, fmt.Sprintf(widened, found.First, found.First+found.Labels-1))
	}
	return found, nil
}

// Choices sums up what a model's kind chose for some pairs.
type Choices struct {
	Pairs       int `json:"pairs"`
	LeastLabels int `json:"least_labels"`
	MostLabels  int `json:"most_labels"`
	Doubled     int `json:"doubled"` // pairs that were also matched at twice their size
}

// Add counts a prediction, if its labels were chosen.
func (c *Choices) Add(p *Prediction) {
	if !p.Chosen {
		return
	}
	c.Pairs++
	if c.Pairs == 1 {
		c.LeastLabels = p.Labels
	}
	c.LeastLabels, c.MostLabels = min(c.LeastLabels, p.Labels), max(c.MostLabels, p.Labels)
	if p.Scale == kind.DoubleSize {
		c.Doubled++
	}
}

// String says what was chosen.
func (c Choices) String() string {
	text := fmt.Sprintf("chose %d labels", c.MostLabels)
	if c.LeastLabels < c.MostLabels {
		text = fmt.Sprintf("chose from %d to %d labels", c.LeastLabels, c.MostLabels)
	}
	switch c.Doubled {
	case 0:
		return text
	case c.Pairs:
		return text + ", and matched at double size too"
	}
	return fmt.Sprintf("%s, and matched %d of %s at double size too", text, c.Doubled, english.Plural(c.Pairs, "pair", ""))
}
