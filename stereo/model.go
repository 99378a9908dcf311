// Package stereo turns rectified pairs into CRFs whose labels are disparities, and labellings back into maps.
//
// A [Model] is a network with a pairwise term. A [Task] trains one through package trainer, and a [Predictor]
// applies it. [Classical] gives the energies that need no network.
package stereo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/nn"
)

// A Model is all that prediction needs. Like its network, it serves one goroutine at a time.
type Model struct {
	Network  *nn.Network `json:"-"`
	Labels   int         `json:"labels"` // disparities are 0 to Labels-1; the network works with any number
	Pairwise Pairwise    `json:"pairwise"`

	// Pruner, if not nil, was fitted on this model's unaries.
	Pruner *ibyl.Pruner `json:"pruner,omitempty"`

	// TrainedOn holds the [dataset.Pair.Fingerprint] of each pair that this model, or one that it started from, trained on.
	TrainedOn []string `json:"trained_on"`
}

// NewModel returns an untrained model.
func NewModel(c Config) (*Model, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	network, err := nn.New(c.Network, c.Seed)
	if err != nil {
		return nil, err
	}
	return &Model{Network: network, Labels: c.Labels, Pairwise: c.Pairwise}, network.SetArithmetic(c.Arithmetic)
}

// Check reports the first setting that cannot work.
func (m *Model) Check() error {
	return errors.Join(checkLabels(m.Labels), m.Pairwise.check(), checkNetwork(m.Network.Architecture()))
}

// CRF returns the CRF of a whole pair.
func (m *Model) CRF(ctx context.Context, pair *dataset.Pair) (*crf.Model, error) {
	if err := errors.Join(m.Check(), pair.Check()); err != nil {
		return nil, err
	}
	return m.crfOf(ctx, pair.Whole(m.Labels), nil)
}

// crfOf returns the CRF of a crop, in the memory of unaries if there is enough.
func (m *Model) crfOf(ctx context.Context, crop *dataset.Crop, unaries []float32) (*crf.Model, error) {
	unaries, err := m.Network.Unaries(ctx, m.input(crop), unaries)
	if err != nil {
		return nil, err
	}
	return m.Pairwise.model(crop, unaries), nil
}

func (m *Model) input(crop *dataset.Crop) nn.Input {
	return nn.Input{
		Left:   nn.Image{Width: crop.Width, Height: crop.Height, Channels: dataset.Channels, Pix: crop.Left},
		Right:  nn.Image{Width: crop.Width + m.Labels - 1, Height: crop.Height, Channels: dataset.Channels, Pix: crop.Right},
		Labels: m.Labels, Outside: crop.Outside,
	}
}

const (
	modelVersion = 1
	modelKey     = "stereo"
)

type storedModel struct {
	Version int `json:"version"`
	*Model
}

// Encode writes the model as safetensors: an [nn.File] whose metadata "stereo" holds the other fields as JSON.
func (m *Model) Encode(w io.Writer) error {
	text, err := json.Marshal(storedModel{modelVersion, m})
	if err != nil {
		return err
	}
	return nn.File{Network: m.Network, Metadata: map[string]string{modelKey: string(text)}}.Encode(w)
}

// Decode reads what [Model.Encode] wrote.
func Decode(r io.Reader) (*Model, error) {
	file, err := nn.Decode(r)
	if err != nil {
		return nil, err
	}
	text, isModel := file.Metadata[modelKey]
	if !isModel {
		return nil, errors.New("it holds a network, but no stereo model; a run leaves that in model.safetensors when it ends")
	}
	stored := storedModel{Model: &Model{Network: file.Network}}
	err = json.Unmarshal([]byte(text), &stored)
	if stored.Version > modelVersion {
		return nil, fmt.Errorf("the model is from a newer format (version %d, and this program reads up to %d); upgrade liftcrf", stored.Version, modelVersion)
	}
	if err == nil {
		err = stored.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("the model is damaged: %w", err)
	}
	return stored.Model, nil
}

// ReadFile reads the model at path.
func ReadFile(path string) (*Model, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	m, err := Decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}
