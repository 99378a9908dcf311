package vote

import (
	"math"
	"math/rand/v2"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/nn"
)

// crop draws a window, with another zoom, baseline, lighting and order of the colours.
func (e *Example) crop(random *rand.Rand) *Example {
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	width, height := min(96*side, e.Image.Width), min(48*side, e.Image.Height)
	stride := min(math.Exp2(between(-0.5, 0.5)), float64(e.Image.Width)/float64(width), float64(e.Image.Height)/float64(height))
	left := random.Float64() * (float64(e.Image.Width) - stride*float64(width))
	top := max(random.Float64(), random.Float64()) * (float64(e.Image.Height) - stride*float64(height)) // LiDAR's truth lies low
	sources := make([]int, width*height)
	for i := range sources {
		sources[i] = int(top+stride*float64(i/width))*e.Image.Width + int(left+stride*float64(i%width))
	}
	window := func(m *disparity.Map, gain float32) *disparity.Map {
		crop := &disparity.Map{Width: width, Height: height, Pix: make([]float32, len(sources))}
		for i, source := range sources {
			crop.Pix[i] = gain * m.Pix[source]
		}
		return crop
	}

	baseline := float32(math.Exp2(between(-0.3, 0.6)))
	crop := &Example{Name: e.Name, Truth: window(e.Truth, baseline), Evidence: Evidence{
		Image:     nn.Image{Width: width, Height: height, Channels: colours, Pix: make([]float32, 0, len(sources)*colours)},
		Disparity: window(e.Disparity, baseline), Confidence: window(e.Confidence, 1),
		Best: window(e.Best, baseline), BestConfidence: window(e.BestConfidence, 1),
	}}
	order, contrast, brightness := random.Perm(colours), float32(math.Exp2(between(-0.4, 0.4))), float32(between(-0.3, 0.3))
	for _, source := range sources {
		for _, c := range order {
			crop.Image.Pix = append(crop.Image.Pix, contrast*e.Image.Pix[source*colours+c]+brightness)
		}
	}
	for range 3 * random.IntN(2) {
		crop.addReflection(random)
	}
	subsample(crop.Truth, random)
	return crop
}

// subsample forgets pixels of dense truth, which cost time and tell the network nothing new.
func subsample(truth *disparity.Map, random *rand.Rand) {
	const enough = 6000
	_, _, known := truth.Range()
	for i, d := range truth.Pix {
		if disparity.Known(d) && random.IntN(known) >= enough {
			truth.Pix[i] = float32(math.NaN())
		}
	}
}

// addReflection makes a patch of a near surface seem further away and less sure, as a reflection does. Real ones are too few to learn from.
func (e *Example) addReflection(random *rand.Rand) {
	const near, tries, surface = 25, 50, 4
	centre := random.IntN(len(e.Truth.Pix))
	for try := 0; !(e.Truth.Pix[centre] > near); try++ {
		if centre = random.IntN(len(e.Truth.Pix)); try == tries {
			return
		}
	}
	width, level := e.Image.Width, e.Disparity.Pix[centre]
	radius := (0.1 + 0.9*random.Float32()) * e.Truth.Pix[centre]
	aspect, shear := 1+2*random.Float32(), 2*random.Float32()-1
	depth, doubt := 2+random.Float32()*(0.4*e.Truth.Pix[centre]-2), 0.8*random.Float32()
	for y := max(centre/width-int(radius), 0); y < min(centre/width+int(radius), e.Image.Height); y++ {
		for x := range width {
			i, down := y*width+x, float32(y-centre/width)
			across, off := float32(x-centre%width)+shear*down, e.Disparity.Pix[i]-level
			if across*across+aspect*aspect*down*down < radius*radius && off*off < surface*surface {
				e.Disparity.Pix[i], e.Best.Pix[i] = e.Disparity.Pix[i]-depth, e.Best.Pix[i]-depth
				e.Confidence.Pix[i], e.BestConfidence.Pix[i] = e.Confidence.Pix[i]*doubt, e.BestConfidence.Pix[i]*(1+doubt)/2
			}
		}
	}
}
