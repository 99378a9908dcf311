package stereo

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/liftcrf/liftcrf/nn"
)

const (
	modelVersion = 2 // adds the edge network and the discount
	edgesKey     = "edges"
	modelKey     = "stereo"
)

type storedModel struct {
	Version int `json:"version"`
	*Model
}

// Encode writes the model as safetensors: an [nn.File] whose metadata "stereo" holds the other fields as JSON,
// and whose extra "edges" holds the edge network's weights. It has the oldest version that can hold the model.
func (m *Model) Encode(w io.Writer) error {
	stored, extra := storedModel{modelVersion, m}, map[string][]float32{}
	if m.Edges != nil {
		extra[edgesKey] = m.Edges.Weights()
	} else if m.Pairwise.Discount == 0 {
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
		err = errors.Join(stored.Check(), stored.setEdges(file.Extra[edgesKey]))
	}
	if err != nil {
		return nil, fmt.Errorf("the model is damaged: %w", err)
	}
	return stored.Model, nil
}

func (m *Model) setEdges(weights []float32) (err error) {
	if weights == nil {
		return nil
	}
	if m.Edges, err = newEdgeNetwork(0); err != nil {
		return err
	}
	if copy(m.Edges.Weights(), weights); len(weights) != len(m.Edges.Weights()) {
		return fmt.Errorf("its edge network has %d weights, not %d", len(weights), len(m.Edges.Weights()))
	}
	return nil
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
