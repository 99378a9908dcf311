// Package synthetic embeds a stereo model that has seen only procedural scenes, and so has the licence of liftcrf's code.
//
// Importing it lets [stereo.Open] find the model as "synthetic". A program that imports this package and not
// stereo/pretrained holds no weights that were trained on KITTI. The model's card is in docs/model.md.
package synthetic

import (
	"bytes"
	_ "embed"

	"github.com/liftcrf/liftcrf/stereo"
)

//go:embed synthetic.safetensors
var stored []byte

func init() { stereo.Register(stereo.Synthetic, Model) }

// Model returns a new copy of the model.
func Model() (*stereo.Model, error) { return stereo.Decode(bytes.NewReader(stored)) }
