package surveys_test

import (
	"image"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/surveys"
)

// redrawn returns a pair whose left image and truth take each pixel from a place in another's. Its disparities are multiplied by a scale.
func redrawn(p *dataset.Pair, width, height int, scale float32, from func(x, y int) (int, int)) *dataset.Pair {
	channels := p.Left.Channels
	left, truth := &dataset.Image{Width: width, Height: height, Channels: channels}, disparity.New(width, height)
	for i := range truth.Pix {
		at := image.Pt(from(i%width, i/width))
		k := at.Y*p.Left.Width + at.X
		left.Pix = append(left.Pix, p.Left.Pix[k*channels:][:channels]...)
		truth.Pix[i] = scale * p.Truth.Pix[k]
	}
	return &dataset.Pair{Left: left, Right: left, Truth: truth}
}

func TestCopiesAreToldFromOtherFrames(t *testing.T) {
	scenes := synthetic.New(1, 2)
	whole, _ := scenes.Entries[0].Read()
	other, _ := scenes.Entries[1].Read()
	tile := func(p *dataset.Pair, left, top, width, height int) *dataset.Pair {
		return redrawn(p, width, height, 1, func(x, y int) (int, int) { return left + x, top + y })
	}
	const width, height = 224, 88
	original := tile(whole, 0, 0, width, height)
	brighter := redrawn(original, width, height, 1, func(x, y int) (int, int) { return x, height - 1 - y })
	for i, v := range brighter.Left.Pix {
		brighter.Left.Pix[i] = v/2 + 100
	}
	next := tile(whole, 0, 0, width, height) // of a still camera
	next.Left.Pix[500]++
	next.Truth.Pix[500] = 7.5
	captioned := tile(other, 0, 0, width, height)
	copy(captioned.Left.Pix, tile(whole, 5, 0, width, height/2).Left.Pix)

	for name, c := range map[string]struct {
		pair *dataset.Pair
		want bool
	}{
		"a crop":                   {tile(whole, 31, 7, 160, 73), true},
		"an overlapping tile":      {tile(whole, 32, 8, width, height), true},
		"a tile upside down":       {redrawn(whole, width, height, 1, func(x, y int) (int, int) { return x + 9, height + 3 - y }), true},
		"brighter and upside down": {brighter, true},
		"smaller":                  {redrawn(original, width*3/4, height*3/4, 0.75, func(x, y int) (int, int) { return (4*x + 2) / 3, (4*y + 2) / 3 }), true},
		"larger":                   {redrawn(original, 2*width, 2*height, 2, func(x, y int) (int, int) { return x / 2, y / 2 }), true},

		"the next frame":         {next, false},
		"a shared caption":       {captioned, false},
		"another scene, smaller": {redrawn(other, width/2, height/2, 0.5, func(x, y int) (int, int) { return 2 * x, 2 * y }), false},
	} {
		set := &dataset.Set{}
		for _, p := range []*dataset.Pair{original, c.pair} {
			set.Entries = append(set.Entries, &dataset.Entry{Read: func() (*dataset.Pair, error) { return p, nil }})
		}
		s, err := surveys.Take(t.Context(), set, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.Concat(surveys.Copies(s.Pairs[:1], s.Pairs[1:]), surveys.Copies(s.Pairs[1:], s.Pairs[:1])); got[0] != c.want || got[1] != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
