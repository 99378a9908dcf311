//go:build !mit

package pretrained

import (
	"bytes"
	_ "embed"

	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

//go:embed built-in.safetensors
var stored []byte

func builtIn() (*stereo.Model, error) {
	m, err := stereo.Decode(bytes.NewReader(stored))
	if err == nil { // the file's format has no history
		m.History = []kind.Run{{Crops: 38400, Rendered: 1}, {Crops: 41000, Rendered: 0.25, Pairs: 136, Terms: "CC BY-NC-SA 3.0, as KITTI: not for commercial use"}}
	}
	return m, err
}
