package surveys

import (
	"maps"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/raster"
)

// This file asks the images about single values of the truth. That takes no search, so it is done for every pair.

// confirms reports whether the patch around a pixel matches well at its true disparity, and better than a little to each side.
func confirms(p *dataset.Pair, i int) bool {
	const high, aside = 0.8, 3
	width := float32(p.Truth.Width)
	x, y, d := i%p.Truth.Width, i/p.Truth.Width, int(math.Round(float64(min(max(p.Truth.Pix[i], -width), width))))
	own := correlation(p, x, y, d)
	return own > high && own > correlation(p, x, y, d-aside) && own > correlation(p, x, y, d+aside)
}

// correlation is that of the patch around a left pixel with its match at a disparity. It is 0 if one is plain, or leaves its image.
func correlation(p *dataset.Pair, x, y, d int) float64 {
	const across, down = 3, 2 // radii
	width := p.Left.Width
	if min(x, x-d) < across || max(x, x-d) >= width-across || y < down || y >= p.Left.Height-down {
		return 0
	}
	var n, a, b, aa, bb, ab float64
	for row := y - down; row <= y+down; row++ {
		for i := row*width + x - across; i <= row*width+x+across; i++ {
			left, right := green(p.Left, i), green(p.Right, i-d)
			n++
			a += left
			b += right
			aa += left * left
			bb += right * right
			ab += left * right
		}
	}
	return (n*ab - a*b) / max(math.Sqrt((n*aa-a*a)*(n*bb-b*b)), 1)
}

// green is the channel that is closest to grey.
func green(m *dataset.Image, i int) float64 { return float64((*raster.Image)(m).Value(i, 1)) }

// fit returns the share of a sample of the truth that the images confirm. It is low for wrong truth, and for a dark or plain pair too.
func fit(p *dataset.Pair, labelled int) float64 {
	const sample = 400
	step := labelled/sample + 1
	var known, asked, confirmed int
	for i, d := range p.Truth.Pix {
		if !disparity.Known(d) {
			continue
		}
		known++
		if known%step == 0 {
			asked++
			if confirms(p, i) {
				confirmed++
			}
		}
	}
	return float64(confirmed) / float64(max(asked, 1))
}

// farAbove is the factor by which a stray value exceeds the truth of every surface.
const farAbove = 1.25

// reach returns the greatest truth that is no stray. Values far above 99% of the truth are put in layers, each farAbove the last.
// A layer is a surface if it goes on from the one below, as the ground does, or if the images confirm some of it. Else its values are strays.
func (f *finding) reach(p *dataset.Pair) float32 {
	var bulk, below float32
	for _, labels := range slices.Sorted(maps.Keys(f.needing)) {
		if below < 0.99*float32(f.Labelled) {
			bulk = float32(labels)
		}
		below += float32(f.needing[labels])
	}
	layers, surface := map[int][]int{}, f.Least // a layer lists its pixels
	for i, d := range p.Truth.Pix {
		if d <= farAbove*bulk && disparity.Known(d) {
			surface = max(surface, d)
		} else if disparity.Known(d) {
			k := int(math.Log(float64(d/bulk)) / math.Log(farAbove))
			layers[k] = append(layers[k], i)
		}
	}
	const enough, oneIn, step = 4, 10, 1.05 // chance confirms a few in a hundred
	for _, k := range slices.Sorted(maps.Keys(layers)) {
		var values []float32
		confirmed := 0
		for _, i := range layers[k] {
			values = append(values, p.Truth.Pix[i])
			if confirms(p, i) {
				confirmed++
			}
		}
		if slices.Min(values) < step*surface || confirmed >= max(enough, len(values)/oneIn) {
			surface = slices.Max(values)
		}
	}
	return surface
}

// dropStrays lowers the survey's range to the surfaces of its pairs, and names the pairs with values far above those.
func (s *Survey) dropStrays(findings []finding) {
	var surfaces float32
	for _, f := range findings {
		surfaces = max(surfaces, f.surface)
	}
	for i, f := range findings {
		if f.Greatest > farAbove*surfaces {
			s.Greatest = surfaces
			findings[i].doubts = append(findings[i].doubts, "a few stray values of the truth lie far above the rest, and do not count towards its range")
		}
	}
}
