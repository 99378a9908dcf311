package kind

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/procedural"
)

// A Training is a model with the pairs that it learns from.
type Training struct {
	Model        *Model
	Crop         Size
	Margin       Margin
	Augmentation dataset.Augmentation
	Pairs        []*dataset.Entry
	HeldOut      []*dataset.Entry // on which [Kind.Fit] may try what it has fitted
	Cache        *dataset.Cache   // may be nil
	Lambda       float64          // of a pruner that [Kind.Fit] fits
}

// A Cut takes a crop from a pair. [dataset.Augmentation.Window] takes the same columns of both images,
// and [dataset.Augmentation.Crop] as many more of the right one as the labels need.
type Cut = func(a dataset.Augmentation, p *dataset.Pair, width, height, labels int, seed uint64) *dataset.Crop

// Draw returns an augmented crop of a pair, whose truth suits the labels, and the words that lead a user to it.
func (t *Training) Draw(item int, seed uint64, labels int, cut Cut) (crop *dataset.Crop, name string, err error) {
	entry, augmentation := t.Pairs[item], t.Augmentation
	pair, err := t.Cache.Read(entry)
	if err != nil {
		return nil, "", err
	}
	size := t.Crop.Within(pair.Left.Width, pair.Left.Height)
	if t.replaces(seed) {
		entry = scene
	}
	if entry.Draw != nil { // a new scene needs no new geometry
		pair = entry.Draw(size.Width, size.Height, labels, seed)
		augmentation.Mirror, augmentation.Warp, augmentation.Paste = 0, 0, 0
	}
	crop = cut(augmentation, pair, size.Width, size.Height, labels, seed)
	return crop, fmt.Sprintf("%s at (%d, %d)", pair.Name, crop.X, crop.Y), nil
}

// scene draws those that stand in for a pair.
var scene = procedural.New(2, 1, dataset.Options{}).Entries[0]

// replaces reports whether a rendered scene takes a crop's place. Pairs that include scenes keep to their own share of those.
func (t *Training) replaces(seed uint64) bool {
	const stream = 0x7363656e // apart from the augmentation's
	return rand.New(rand.NewPCG(seed, stream)).Float64() < t.Augmentation.Scenes &&
		!slices.ContainsFunc(t.Pairs, func(e *dataset.Entry) bool { return e.Draw != nil })
}

// FittingCrops returns up to count crops with truth, from pairs all over the set. They are augmented, which makes them
// nearly as hard for the network as pairs that it has not seen.
func (t *Training) FittingCrops(count, labels int, cut Cut) (crops []*dataset.Crop, err error) {
	for k := range count {
		crop, _, err := t.Draw(k*len(t.Pairs)/count, uint64(k), labels, cut)
		if err != nil {
			return nil, err
		}
		if crop.Truth != nil {
			crops = append(crops, crop)
		}
	}
	return crops, nil
}

// A Size is that of a crop. As text it is "WxH", or "full" for the zero Size, which stands for the whole pair.
type Size struct{ Width, Height int }

// MarshalText implements [encoding.TextMarshaler].
func (s Size) MarshalText() ([]byte, error) {
	if s == (Size{}) {
		return []byte("full"), nil
	}
	return fmt.Appendf(nil, "%dx%d", s.Width, s.Height), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	width, height, _ := strings.Cut(strings.ToLower(string(text)), "x")
	s.Width, _ = strconv.Atoi(width) // 0 if it is no number
	s.Height, _ = strconv.Atoi(height)
	if min(s.Width, s.Height) < 1 && !strings.EqualFold(string(text), "full") {
		return fmt.Errorf("%q is not a size: write it like 384x64, or full", text)
	}
	return nil
}

// Within returns the size of a crop from a pair of the given size.
func (s Size) Within(width, height int) Size {
	if s.Width < 1 || s.Height < 1 {
		return Size{width, height}
	}
	return Size{min(s.Width, width), min(s.Height, height)}
}
