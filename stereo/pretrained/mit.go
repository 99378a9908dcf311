//go:build mit

package pretrained

import "github.com/liftcrf/liftcrf/stereo/synthetic"

var builtIn = synthetic.Model
