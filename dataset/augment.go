package dataset

import (
	"errors"
	"math"
	"math/rand/v2"
)

// An Augmentation says how far training crops stray from their pairs. The zero value changes nothing.
type Augmentation struct {
	Mirror  float64 `toml:"mirror" comment:"the share of crops whose images are mirrored and exchanged"`
	Grey    float64 `toml:"grey" comment:"the share of crops that lose their colour"`
	Warp    float64 `toml:"warp" comment:"the share of crops that are resampled, as the next five settings say"`
	Zoom    float64 `toml:"zoom" comment:"zooms in or out by up to this many doublings"`
	Slant   float64 `toml:"slant" comment:"adds up to this much disparity from row to row"`
	Jitter  float64 `toml:"jitter" comment:"moves the right image by up to this many rows"`
	Stretch float64 `toml:"stretch" comment:"adds up to this much disparity from column to column"`
	Shift   float64 `toml:"shift" comment:"adds up to this share of the labels to all disparities"`
	Light   float64 `toml:"light" comment:"changes contrast and brightness by up to this share, and between the images by a third of it"`
	Noise   float64 `toml:"noise" comment:"the most noise, in standard deviations of the image"`

	Colour float64 `toml:"colour" comment:"changes the gain of each channel by up to this share"`
	Erase  float64 `toml:"erase" comment:"the share of crops in which patches of the right image are blank"`
	Paste  float64 `toml:"paste" comment:"the share of crops that get flat objects in front, with exact truth"`
	Clip   float64 `toml:"clip" comment:"the share of crops whose bright parts are overexposed"`

	Near     float64 `toml:"near" comment:"the share of crops that get an object far in front of the scene"`
	Converge float64 `toml:"converge" comment:"the share of crops whose disparities are lowered, also below 0"`
	Cover    float64 `toml:"cover" comment:"the share of crops that a border or a mask hides in part, which teaches the confidence"`
	Rim      float64 `toml:"rim" comment:"the pixels by which a pasted object's sparse truth overlaps its outline"`

	// Scenes is for the caller, who picks the pair.
	Scenes float64 `toml:"scenes" comment:"the share of crops that a rendered scene replaces, unless the data includes synthetic"`
}

// Check reports a setting that cannot work.
func (a Augmentation) Check() error {
	for _, v := range []float64{a.Mirror, a.Grey, a.Warp, a.Zoom, a.Slant, a.Jitter, a.Shift, a.Light, a.Noise, a.Colour, a.Erase, a.Stretch, a.Paste, a.Clip, a.Near, a.Converge, a.Cover, a.Rim / 2, a.Scenes} {
		if !(v >= 0 && v <= 1) {
			return errors.New("each setting of the augmentation must be from 0 to 1, or to 2 for rim")
		}
	}
	return nil
}

// Crop draws a crop around a pixel whose truth lies within the labels, or anywhere if the pair has no such pixel. The truth follows
// the images. The crop is smaller than asked for only where the pair is. It depends on the arguments alone.
func (a Augmentation) Crop(p *Pair, width, height, labels int, seed uint64) *Crop {
	return a.crop(p, width, height, labels, labels-1, seed)
}

// Window is [Augmentation.Crop] with the same columns of both images. Pixels near its left border so have no match.
func (a Augmentation) Window(p *Pair, width, height, labels int, seed uint64) *Crop {
	return a.crop(p, width, height, labels, 0, seed)
}

// crop draws a crop whose right image starts so many extra columns further left.
func (a Augmentation) crop(p *Pair, width, height, labels, extra int, seed uint64) *Crop {
	if a == (Augmentation{}) {
		return p.Crop(p.randomWindow(width, height, labels, seed), extra+1)
	}
	random := rand.New(rand.NewPCG(seed, 0x6175676d))
	within := func(most float64) float64 { return most * (2*random.Float64() - 1) }
	mirror := random.Float64() < a.Mirror
	var crop *Crop
	if random.Float64() < a.Warp {
		w := warp{mirror: mirror, zoom: math.Exp2(within(a.Zoom)), slant: within(a.Slant), jitter: within(a.Jitter)}
		if a.Shift > 0 {
			w.shift = a.Shift * float64(labels) * random.Float64()
		}
		if a.Stretch > 0 {
			w.stretch = within(min(a.Stretch, 0.5))
		}
		crop = w.crop(p, width, height, labels, extra, random)
	} else {
		if mirror {
			p = p.Mirrored()
		}
		crop = p.Crop(p.randomWindow(width, height, labels, seed), extra+1)
	}
	if a.Paste > 0 && random.Float64() < a.Paste && crop.Truth != nil {
		for range 1 + random.IntN(4) {
			crop.paste(labels, usualLead, a.Rim, random)
		}
	}
	if a.Near > 0 && random.Float64() < a.Near && crop.Truth != nil {
		crop.paste(crop.Width, 0.6*float64(crop.Width), a.Rim, random)
	}
	if a.Converge > 0 && random.Float64() < a.Converge {
		crop.converge(random.IntN(crop.Width/6 + 1))
	}
	if a.Erase > 0 && random.Float64() < a.Erase {
		for range 1 + random.IntN(2) {
			crop.erase(random)
		}
	}
	if a.Cover > 0 && random.Float64() < a.Cover && crop.Truth != nil {
		crop.cover(random)
	}
	white := float32(math.Inf(1))
	if a.Clip > 0 && random.Float64() < a.Clip {
		white = 2 * random.Float32()
	}
	tint := [Channels]float32{1, 1, 1}
	for c := 0; c < Channels && a.Colour > 0; c++ {
		tint[c] = float32(math.Exp(within(a.Colour)))
	}

	grey, noise := random.Float64() < a.Grey, float32(a.Noise*random.Float64()*math.Sqrt(3))
	contrast, brightness := math.Exp(within(a.Light)), within(a.Light)
	relight := func(pix []float32, columns, outside int) {
		gain, offset := float32(contrast*math.Exp(within(a.Light/6))), float32(brightness+within(a.Light/6))
		for y := range crop.Height {
			for p := pix[(y*columns+outside)*Channels : (y+1)*columns*Channels]; len(p) > 0; p = p[Channels:] {
				luma, grain := 0.299*p[0]+0.587*p[1]+0.114*p[2], noise*(2*random.Float32()-1)
				r, g, b := p[0]*tint[0], p[1]*tint[1], p[2]*tint[2]
				if grey {
					r, g, b = luma, luma, luma
				}
				p[0], p[1], p[2] = below(gain*r+offset+grain, white), below(gain*g+offset+grain, white), below(gain*b+offset+grain, white)
			}
		}
	}
	relight(crop.Left, crop.Width, 0)
	relight(crop.Right, crop.Width+extra, crop.Outside)
	return crop
}

// below is min without its care for NaN, which takes as long as the rest of relighting.
func below(v, limit float32) float32 {
	if v > limit {
		return limit
	}
	return v
}
