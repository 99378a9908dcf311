package cascade_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"image"
	"os"
	"strconv"
	"testing"

	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/cascade"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// The Python package's tests compare the numbers. This one fails without Python.
func TestPyTorchKnowsEveryListedKind(t *testing.T) {
	interpreter, readErr := os.ReadFile("../../python/liftcrf/torch/_ops.py")
	network, err := nn.NewNetwork(cascade.Design{Width: 2}, 1)
	if err := errors.Join(readErr, err); err != nil {
		t.Fatal(err)
	}
	for level, margin := range map[string]*kind.Margin{"ground": {Scale: 1, Limit: 2}, "unpruned": nil, "blocks4": nil} {
		var listing struct{ Ops []struct{ Kind string } }
		text, err := cascade.Listing(&kind.Model{Network: network}, image.Pt(37, 23), 0, level, margin)
		if err := errors.Join(err, json.Unmarshal(text, &listing)); err != nil || len(listing.Ops) == 0 {
			t.Fatalf("%s: %v", level, err)
		}
		for _, op := range listing.Ops {
			if !bytes.Contains(interpreter, strconv.AppendQuote(nil, op.Kind)) {
				t.Fatalf("%s has an op of the kind %s, which _ops.py lacks", level, op.Kind)
			}
		}
	}
}
