package stereo

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/vote"
)

const (
	modelVersion = 2 // adds the edge network, the discount and the voter
	edgesKey     = "edges"
	voterKey     = "voter"
	modelKey     = "stereo"
)

type storedModel struct {
	Version int `json:"version"`
	*Model
}

// Encode writes the model as safetensors: an [nn.File] whose metadata "stereo" holds the other fields as JSON,
// and whose extras "edges" and "voter" hold the weights of those parts. It has the oldest version that can hold the model.
func (m *Model) Encode(w io.Writer) error {
	stored, extra := storedModel{modelVersion, m}, map[string][]float32{}
	if m.Edges != nil {
		extra[edgesKey] = m.Edges.Weights()
	}
	if m.Voter != nil {
		extra[voterKey] = m.Voter.Weights()
	}
	if len(extra) == 0 && m.Pairwise.Discount == 0 {
		stored.Version = 1
	}
	text, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	return nn.File{Network: m.Network, Metadata: map[string]string{modelKey: string(text)}, Extra: extra}.Encode(w)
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
		err = errors.Join(stored.Check(), stored.setExtras(file.Extra))
	}
	if err != nil {
		return nil, fmt.Errorf("the model is damaged: %w", err)
	}
	return stored.Model, nil
}

func (m *Model) setExtras(extra map[string][]float32) (err error) {
	set := func(key string, weights []float32) error {
		if copy(weights, extra[key]); len(extra[key]) != len(weights) {
			return fmt.Errorf("its part %q has %d weights, not %d", key, len(extra[key]), len(weights))
		}
		return nil
	}
	if extra[edgesKey] != nil {
		if m.Edges, err = newEdgeNetwork(0); err == nil {
			err = set(edgesKey, m.Edges.Weights())
		}
	}
	if extra[voterKey] != nil && err == nil {
		if m.Voter, err = vote.New(0); err == nil {
			err = set(voterKey, m.Voter.Weights())
		}
	}
	return err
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
