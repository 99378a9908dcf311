package kernel

import (
	"math"
	"math/bits"
)

// The functions of this file round each step as the assembly does. A product that is to be rounded is converted
// to float32 explicitly, since Go may otherwise fuse it with the next sum.

// fused returns a·b + c, rounded once.
func fused(a, b, c float32) float32 {
	const lost = 52 - mantissaBits // bits that float64 has beyond float32
	product := float64(a) * float64(b)
	sum := product + float64(c)
	if math.Float64bits(sum)&(1<<lost-1) == 1<<(lost-1) { // halfway between two results, so what the sum has lost decides
		part := sum - product
		if rest := (product - (sum - part)) + (float64(c) - part); rest != 0 {
			sum = math.Nextafter(sum, math.Copysign(math.MaxFloat64, rest))
		}
	}
	return float32(sum)
}

const mantissaBits = 23

// powersOfTwo is Taylor's series of 2ˣ, from its highest term down.
var powersOfTwo = func() (terms [7]float32) {
	for k := range terms {
		terms[len(terms)-1-k] = float32(math.Pow(math.Ln2, float64(k)) / math.Gamma(float64(k+1)))
	}
	return terms
}()

// exp returns e^(rate·x), with a relative error of 1e-7 beside that of the exponent.
func exp(x, rate float32) float32 {
	const shifter = 3<<22 + 127
	toBinary := rate * math.Log2E
	shifted := fused(x, toBinary, shifter)
	fraction, series := fused(x, toBinary, shifter-shifted), powersOfTwo[0]
	for _, term := range powersOfTwo[1:] {
		series = fused(series, fraction, term)
	}
	return float32(series * math.Float32frombits(math.Float32bits(shifted)<<mantissaBits))
}

func log(x float32) float32 {
	const bias = 127
	field := math.Float32bits(x*math.Sqrt2) >> mantissaBits
	power := math.Float32frombits(field << mantissaBits)
	z := (x - power) / (x + power)
	series := float32(2.0 / 7)
	for _, factor := range [...]float32{2.0 / 5, 2.0 / 3, 2} {
		series = fused(series, z*z, factor)
	}
	return fused(float32(field)-bias, math.Ln2, z*series)
}

func tanh(x float32) float32 {
	e := exp(min(max(x, -10), 10), 2)
	return (e - 1) / (e + 1)
}

// A dot product sums blocks of 16, 32 or 64 channels, each in a tree that is the same for vectors of any width.
const leastBlock, blockSizes = 16, 3

// blocksOf returns the largest size that divides the channels, as a number from 0, and how many such blocks they fill.
func blocksOf(channels int) (size, blocks int) {
	size = min(max(bits.TrailingZeros(uint(channels))-bits.TrailingZeros(leastBlock), 0), blockSizes-1)
	return size, channels / (leastBlock << size)
}

// Dot returns Σ a·b, for any length. It has no assembly.
func Dot(a, b []float32) (sum float32) {
	size, blocks := blocksOf(len(a))
	var room [leastBlock << (blockSizes - 1)]float32
	for range blocks {
		products := room[:leastBlock<<size]
		for i := range products {
			products[i] = float32(a[i] * b[i])
		}
		for half := len(products) / 2; half > 0; half /= 2 {
			for i := range half {
				products[i] += products[i+half]
			}
		}
		sum += products[0]
		a, b = a[len(products):], b[len(products):]
	}
	for i, v := range a {
		sum += float32(v * b[i])
	}
	return sum
}

// inBlocks reports whether the assembly takes so many channels.
func inBlocks(channels int) bool { return active != nil && channels%leastBlock == 0 }
