//go:build !mit

package pretrained

import (
	"bytes"
	_ "embed"

	"github.com/liftcrf/liftcrf/stereo"
)

//go:embed built-in.safetensors
var stored []byte

func builtIn() (*stereo.Model, error) { return stereo.Decode(bytes.NewReader(stored)) }
