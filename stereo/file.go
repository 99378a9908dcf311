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
	modelVersion = 4
	edgesKey     = "edges"
	modelKey     = "stereo"
)

type storedModel struct {
	Version int `json:"version"`
	*Model
}

// File returns what [Model.Encode] writes. Its metadata "stereo" holds the fields that are no networks, as JSON.
// Its other networks are the parts' and "edges".
func (m *Model) File() (nn.File, error) {
	text, err := json.Marshal(storedModel{modelVersion, m})
	return nn.File{Network: m.Network, Metadata: map[string]string{modelKey: string(text)}, Others: m.others()}, err
}

// Encode writes the model as safetensors.
func (m *Model) Encode(w io.Writer) error {
	file, err := m.File()
	if err != nil {
		return err
	}
	return file.Encode(w)
}

func (m *Model) others() map[string]*nn.Network {
	parts := m.Parts
	if m.Edges != nil {
		parts.SetNetwork(edgesKey, m.Edges)
	}
	return parts.Networks
}

// Decode reads what [Model.Encode] wrote, in this or an earlier version.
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
	if err == nil && stored.Version < 3 {
		err = giveNetworks(file)
	}
	if err == nil {
		stored.Edges = file.Others[edgesKey]
		delete(file.Others, edgesKey)
		stored.Parts, err = DecodeParts(text, file.Others)
	}
	if stored.Version < 4 {
		stored.Solving = stored.formerSolving()
	}
	if err == nil {
		err = stored.check()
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
