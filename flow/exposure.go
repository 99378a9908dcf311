package flow

import (
	"context"

	"github.com/liftcrf/liftcrf/dataset"
)

// evened returns the frames with the brighter one dimmed to the other's mean, if they then match better, as after a change of exposure.
// Frames that only show other parts of a scene stay as they are.
func (j Job) evened(ctx context.Context, frames *dataset.Pair) (*dataset.Pair, error) {
	const noticeable, enough = 1.03, 256 // a ratio of the means; pixels along the longer side
	first, second := meanValue(frames.Left), meanValue(frames.Right)
	if max(first, second) <= noticeable*min(first, second) {
		return frames, nil
	}
	dark := min(first, second)
	candidates := []*dataset.Pair{frames, {Left: dimmed(frames.Left, dark/first), Right: dimmed(frames.Right, dark/second)}}
	var alike [2]float64
	for k, small := range candidates {
		for max(small.Left.Width, small.Left.Height) > enough {
			small = small.Halved()
		}
		var err error
		if _, alike[k], err = j.search(ctx, small); err != nil {
			return nil, err
		}
	}
	if alike[1] > alike[0] {
		return candidates[1], nil
	}
	return frames, nil
}

// meanValue is at least 1.
func meanValue(m *dataset.Image) float64 {
	sum := 0
	for _, v := range m.Pix {
		sum += int(v)
	}
	return max(float64(sum)/float64(len(m.Pix)), 1)
}

func dimmed(m *dataset.Image, gain float64) *dataset.Image {
	pix := make([]uint8, len(m.Pix))
	for i, v := range m.Pix {
		pix[i] = uint8(gain*float64(v) + 0.5)
	}
	return &dataset.Image{Width: m.Width, Height: m.Height, Channels: m.Channels, Pix: pix}
}
