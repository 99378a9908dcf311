package stereo

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/internal/vote"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// This file reads what earlier formats stored. A model's version 2 adds the edge network, the discount and the voter, as
// bare weights. Version 3 stores those as networks. Version 4 adds how the model is solved, and any kind's parts.

// DecodeParts reads the parts that a model's file or a checkpoint holds, from its JSON and its further networks.
func DecodeParts(text string, networks map[string]*nn.Network) (kind.Parts, error) {
	var stored struct {
		kind.Parts
		Detail []float32 `json:"detail"` // before version 4
	}
	err := json.Unmarshal([]byte(text), &stored)
	if stored.Detail != nil {
		stored.SetNumbers(detailKey, stored.Detail)
	}
	stored.Networks = networks
	return stored.Parts, err
}

const detailKey = "detail"

// formerSolving returns how a model was solved before version 4.
func (m *Model) formerSolving() kind.Solving {
	if m.Pruner == nil {
		return kind.Solving{Solver: "trws", Iterations: 3, Level: "unpruned"}
	}
	return kind.Solving{Solver: "trws", Iterations: 3, Level: "ground"}
}

// Fingerprint identifies a model by the values of all its parts, whichever format its file has.
// Checkpoints and the names of a comparison's folders hold it, so it cannot change for a model that has been stored.
func (m *Model) Fingerprint() string {
	h := sha256.New()
	add := func(part string, weights []float32) {
		fmt.Fprintln(h, part, len(weights))
		_ = binary.Write(h, binary.LittleEndian, weights) // a hash cannot fail
	}
	add("network", m.Network.Weights())
	others := m.others()
	for _, name := range slices.Sorted(maps.Keys(others)) {
		add(name, others[name].Weights())
	}
	if m.Temperature != 0 || len(m.Numbers) > 0 {
		fmt.Fprintln(h, "temperature", m.Temperature, detailKey, m.Numbers[detailKey])
	}
	for _, name := range slices.Sorted(maps.Keys(m.Numbers)) {
		if name != detailKey {
			add(name, m.Numbers[name])
		}
	}
	for _, f := range fields.Of(m.Pairwise) {
		if !f.Zero {
			fmt.Fprintln(h, f.Key, f.Value)
		}
	}
	if m.Solving != m.formerSolving() && m.Solving != (kind.Solving{}) {
		fmt.Fprintln(h, m.Solving)
	}
	pruner, _ := json.Marshal(m.Pruner) // its numbers are finite
	fmt.Fprintln(h, m.Labels, string(pruner), m.TrainedOn)
	return fmt.Sprintf("%x", h.Sum(nil)[:12])
}

// giveNetworks gives the bare weights of versions 1 and 2 their networks. Those versions have no checksum, so it also
// looks for the damage that shows without one.
func giveNetworks(file nn.File) error {
	edges, err := GridKind(1, 0).NewEdges(0)
	if err != nil {
		return err
	}
	voter, err := vote.NewNetwork()
	if err != nil {
		return err
	}
	for key, network := range map[string]*nn.Network{edgesKey: edges, vote.Part: voter} {
		weights := file.Extra[key]
		if weights == nil {
			continue
		} else if len(weights) != network.WeightCount() {
			return fmt.Errorf("its part %q has %d weights, not %d", key, len(weights), network.WeightCount())
		}
		_ = network.SetWeights(weights) // their number has been checked
		file.Others[key] = network
		parameters := network.Parameters()
		if err := checkWeights(weights, parameters[:len(parameters)-2]); err != nil { // the last layer starts as zeros
			return err
		}
	}
	return checkWeights(file.Network.Weights(), file.Network.Parameters())
}

// checkWeights refuses weights that are not finite, and a disk sector of zeros in filters that started as random numbers.
func checkWeights(weights []float32, random []nn.Parameter) error {
	const sector = 4096 / 4
	if slices.ContainsFunc(weights, func(v float32) bool { return math.IsNaN(float64(v - v)) }) {
		return errors.New("its weights are not all finite numbers")
	}
	zeros := 0
	for _, p := range random {
		for i := 0; i < len(p.Values) && len(p.Shape) > 1; i++ {
			zeros++
			if math.Float32bits(p.Values[i]) != 0 {
				zeros = 0
			} else if zeros == sector {
				return fmt.Errorf("the weights %s have turned to zeros; copy or download it again", p.Name)
			}
		}
	}
	return nil
}
