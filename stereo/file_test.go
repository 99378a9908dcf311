package stereo_test

import (
	"bytes"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/internal/vote"
)

func stored(t *testing.T, version string) []byte {
	t.Helper()
	raw, err := os.ReadFile("testdata/model-" + version + ".safetensors")
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func decoded(t *testing.T, raw []byte) *stereo.Model {
	t.Helper()
	model, err := stereo.Decode(bytes.NewReader(raw))
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func encoded(t *testing.T, model *stereo.Model) []byte {
	t.Helper()
	var raw bytes.Buffer
	if err := model.Encode(&raw); err != nil {
		t.Fatal(err)
	}
	return raw.Bytes()
}

func TestEachVersionOpensWhole(t *testing.T) {
	for _, version := range []string{"v1", "v2", "v3", "v4"} {
		model := decoded(t, stored(t, version))
		if model.Labels == 0 || model.Pairwise.Weight == 0 || model.Pruner == nil || len(model.TrainedOn) == 0 || (model.Edges == nil) != (version == "v1" || version == "v4") {
			t.Errorf("%s lacks a part: %+v", version, model)
		}
		again := decoded(t, encoded(t, model))
		if !again.Network.SameDesign(model.Network) || !slices.Equal(again.Network.Weights(), model.Network.Weights()) {
			t.Errorf("%s has another network once it is written again", version)
		}
		if again.Network, again.Edges = model.Network, model.Edges; !reflect.DeepEqual(again, model) {
			t.Errorf("%s was %+v, and is %+v once it is written again", version, model, again)
		}
	}
	// The file of version 3 holds the same model as that of version 2.
	if !bytes.Equal(encoded(t, decoded(t, stored(t, "v2"))), encoded(t, decoded(t, stored(t, "v3")))) {
		t.Error("version 2 does not migrate to the model of version 3")
	}
}

func TestAVoterIsStoredWithItsModel(t *testing.T) {
	model := decoded(t, stored(t, "v1"))
	voter, _ := vote.NewNetwork()
	model.SetNetwork(vote.Part, voter)
	if again := decoded(t, encoded(t, model)); again.Networks[vote.Part] == nil || !slices.Equal(again.Networks[vote.Part].Weights(), voter.Weights()) {
		t.Errorf("got %+v", again)
	}
}

// older returns a model of version 2, with the fast preset's network and an edge network, after spoil has changed them.
func older(t *testing.T, spoil func(weights, edges []float32)) []byte {
	network, _ := nn.New(nn.Fast(), 1)
	edges := decoded(t, stored(t, "v2")).Edges.Weights()
	weights := network.Weights()
	spoil(weights, edges)
	_ = network.SetWeights(weights)
	var raw bytes.Buffer
	file := nn.File{Network: network, Metadata: map[string]string{"stereo": `{"version":2,"labels":8}`}, Extra: map[string][]float32{"edges": edges}}
	if err := file.Encode(&raw); err != nil {
		t.Fatal(err)
	}
	return raw.Bytes()
}

func TestDamagedModelsAreRefused(t *testing.T) {
	v1, v3 := stored(t, "v1"), stored(t, "v3")
	decoded(t, older(t, func(_, _ []float32) {}))
	for _, c := range []struct {
		want    string
		content []byte
	}{
		{"cut short", v1[:len(v1)-5]},
		{"newer format", bytes.Replace(v1, []byte(`{\"version\":1,\"labels`), []byte(`{\"version\":9,\"labels`), 1)},
		{"labels is -2", bytes.Replace(v1, []byte(`\"labels\":32`), []byte(`\"labels\":-2`), 1)},
		{"not all finite", slices.Concat(v1[:len(v1)-4], []byte{0, 0, 0xc0, 0x7f})},
		{"not all finite", older(t, func(_, edges []float32) { edges[7] = float32(math.Inf(1)) })},
		{"turned to zeros", older(t, func(weights, _ []float32) { clear(weights[9000:10500]) })},
		{"turned to zeros", older(t, func(_, edges []float32) { clear(edges[1000:2024]) })},
		{"checksum", slices.Concat(v3[:len(v3)-4], []byte{0, 0, 0, 0})},
		{"checksum", bytes.Replace(v3, []byte(`\"weight\":0.`), []byte(`\"weight\":1.`), 1)},
	} {
		if _, err := stereo.Decode(bytes.NewReader(c.content)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

// The fingerprints are those that the program of version 3 gives.
func TestFingerprintsStay(t *testing.T) {
	for version, want := range map[string]string{"v1": "ce4f072d20b9661c28faeec4", "v2": "0dae716257a4c66836e3df2d", "v3-pyramid": "82891445ba1a711f94cd852a"} {
		model := decoded(t, stored(t, version))
		if got := decoded(t, encoded(t, model)).Fingerprint(); got != want || model.Fingerprint() != want {
			t.Errorf("%s has the fingerprint %s, want %s", version, got, want)
		}
	}
}
