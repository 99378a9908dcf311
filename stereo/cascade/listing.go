package cascade

import (
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"maps"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// Listing returns JSON with the "ops" of [nn.Network.Listing], for pairs of a size, and the least and the greatest disparity
// that they "search". They give the disparities, or if there is a margin, the terms of the loss.
func Listing(m *kind.Model, size image.Point, labels int, level string, margin *kind.Margin) ([]byte, error) {
	if _, is := m.Network.Design().(Design); !is {
		return nil, errors.New("the model is no cascade")
	}
	if _, known := levels[level]; !known {
		return nil, fmt.Errorf("a cascade has no level %q: choose from %s", level, strings.Join(slices.Sorted(maps.Keys(levels)), ", "))
	}
	crop := &dataset.Crop{Width: size.X, Height: size.Y}
	s, head := searchOf(labelsAt(m, level, labels), size.X), disparityHead
	if margin != nil && labels == 0 {
		s = searchIn(&kind.Training{Model: m}, crop)
	}
	in := input(crop, s, level, m.Pairwise.Weight)
	if margin != nil {
		head = nn.Loss
		in.Others[truthInput] = nn.Image{Width: size.X, Height: size.Y, Channels: 2}
		in.Others[marginInput], in.Others[reachInput] = number(margin.Scale), number(margin.Limit)
	}
	ops, err := m.Network.Listing(in, head)
	if err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		Ops    json.RawMessage `json:"ops"`
		Search [2]int          `json:"search"`
	}{ops, [2]int{coarsest * s.first, coarsest * (s.first + s.count - 1)}})
}
