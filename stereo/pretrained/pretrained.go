// Package pretrained embeds the stereo models "built-in" and "built-in-1", and lets [stereo.Open] find them by those names.
//
// Both were trained on KITTI, whose licence, CC BY-NC-SA 3.0, rules out commercial use. A program that does not
// import this package does not hold them; stereo/synthetic has a model for any use. The models' cards are in docs/model.md.
package pretrained

import (
	"bytes"
	_ "embed"

	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

var (
	//go:embed built-in.safetensors
	builtIn []byte

	//go:embed built-in-1.safetensors
	builtIn1 []byte
)

func init() {
	stereo.Register(stereo.BuiltIn, BuiltIn)
	stereo.Register(stereo.BuiltIn1, Model)
}

// BuiltIn returns a new copy of the model "built-in".
func BuiltIn() (*stereo.Model, error) {
	m, err := stereo.Decode(bytes.NewReader(builtIn))
	if err == nil { // the file's format has no history
		m.History = []kind.Run{{Crops: 38400, Rendered: 1}, {Crops: 41000, Rendered: 0.25, Pairs: 136, Terms: "CC BY-NC-SA 3.0, as KITTI: not for commercial use"}}
	}
	return m, err
}

// NewBuiltInPredictor returns the predictor that liftcrf predict uses with no flags.
func NewBuiltInPredictor() (*stereo.Predictor, error) {
	model, err := BuiltIn()
	if err != nil {
		return nil, err
	}
	return stereo.NewPredictor(model), nil
}

// Model returns a new copy of the model "built-in-1". [BuiltIn] is much faster, and better indoors.
func Model() (*stereo.Model, error) { return stereo.Decode(bytes.NewReader(builtIn1)) }
