// Package pretrained embeds the stereo model "built-in", and lets [stereo.Open] find it by that name.
//
// It was trained on KITTI, whose licence, CC BY-NC-SA 3.0, rules out commercial use. A program that is built with
// -tags mit holds only the model "synthetic", which then serves as "built-in" too. The models' cards are in docs/model.md.
package pretrained

import "github.com/liftcrf/liftcrf/stereo"

func init() { stereo.Register(stereo.BuiltIn, BuiltIn) }

// BuiltIn returns a new copy of the model "built-in".
func BuiltIn() (*stereo.Model, error) { return builtIn() }

// NewBuiltInPredictor returns the predictor that liftcrf predict uses with no flags.
func NewBuiltInPredictor() (*stereo.Predictor, error) {
	model, err := BuiltIn()
	if err != nil {
		return nil, err
	}
	return stereo.NewPredictor(model), nil
}
