package kernel

import (
	"math"
	"math/bits"
)

// A short is an integer of 16 bits. A word holds two of them, a low one and a high one, in the bits of a float32.

// GreatestShort is the most that [Block.Pack] gives.
const GreatestShort = 16000

// GreatestCap is the most that chains in shorts take as a cap. A unary of GreatestShort then decides no message,
// even after a pass whose caps were half as great.
const GreatestCap = 5000

func word(low, high int) float32 {
	return math.Float32frombits(uint32(uint16(low)) | uint32(high)<<16)
}

// short returns the low one of a word for the half 0, and the high one for 1.
func short(word float32, half int) int { return int(int16(math.Float32bits(word) >> (16 * half))) }

func saturated(x int) int { return min(max(x, math.MinInt16), math.MaxInt16) }

// A Block is so many neighbouring pixels of some planes, which lie Step apart. As words, those lie Bundle apart.
type Block struct{ Planes, Step, Pixels int }

func (b Block) check(words []float32, planes ...[]float32) {
	_ = words[(b.Planes-1)*Bundle+b.Pixels-1]
	for _, x := range planes {
		_ = x[(b.Planes-1)*b.Step+b.Pixels-1]
	}
}

// Pack rounds two blocks, times a scale, to words. With excess, it first takes each pixel's least number from all of them.
func (b Block) Pack(words, low, high []float32, scale float32, excess bool) {
	b.check(words, low, high)
	whole := inVectors(b.Pixels, func(s *set, from, vectors int) {
		pack := s.pack[0]
		if excess {
			pack = s.pack[1]
		}
		pack(&words[from], &low[from], &high[from], Bundle*floatBytes, b.Step*floatBytes, b.Planes, vectors, scale)
	})
	rounded := func(x float32) int {
		return int(math.RoundToEven(float64(min(max(x*scale, -GreatestShort), GreatestShort))))
	}
	for i := whole; i < b.Pixels; i++ {
		var leastLow, leastHigh float32
		if excess {
			leastLow, leastHigh = low[i], high[i]
			for k := range b.Planes {
				leastLow, leastHigh = min(leastLow, low[k*b.Step+i]), min(leastHigh, high[k*b.Step+i])
			}
		}
		for k := range b.Planes {
			words[k*Bundle+i] = word(rounded(low[k*b.Step+i]-leastLow), rounded(high[k*b.Step+i]-leastHigh))
		}
	}
}

// Unpack writes two blocks plus a unit times the shorts, none of which is negative. If low is high, the low shorts count.
func (b Block) Unpack(low, high, words, srcLow, srcHigh []float32, unit float32) {
	b.check(words, low, high, srcLow, srcHigh)
	whole := inVectors(b.Pixels, func(s *set, from, vectors int) {
		s.unpack(&low[from], &high[from], &words[from], &srcLow[from], &srcHigh[from], Bundle*floatBytes, b.Step*floatBytes, b.Planes, vectors, unit)
	})
	for i := whole; i < b.Pixels; i++ {
		for k := range b.Planes {
			own, at := words[k*Bundle+i], k*b.Step+i
			high[at], low[at] = fused(unit, float32(short(own, 1)), srcHigh[at]), fused(unit, float32(short(own, 0)), srcLow[at])
		}
	}
}

// Folded is [Chains.MinMarginals] for chains in shorts that are folded in the middle: the low shorts run from the first node to there,
// and the high ones from the last. One more node holds the labels and the edge beyond the middle, and gets no result.
func (c *Chains) Folded(dst []float32) {
	c.prepare()
	middle, latest := c.Nodes-1, c.spare[2]
	c.send(course{direction: 1, beliefs: dst, beliefStep: c.node()}, middle)
	for i, own := range dst[(middle-1)*c.node():][:c.node()] {
		latest[i] = math.Float32frombits(bits.RotateLeft32(math.Float32bits(own), 16))
	}
	c.along(course{direction: -1, beliefs: latest, marginals: dst}, middle, -1, middle)
}

// sendShortsGo is [Chains.sendGo] for the two chains in the ith words.
func (c *Chains) sendShortsGo(o course, from, i int) {
	to, messages := from+o.direction, c.spare[0][:c.Labels]
	for half := range 2 {
		c.messagesGo(o, from, i, half, func(k, message int) {
			messages[k] = word(short(messages[k], 1), message) // so the first ends as the low one
		})
	}
	for k, message := range messages {
		place := to*c.node() + k*c.Width + i
		o.beliefs[to*o.beliefStep+k*c.Width+i] = plusShorts(c.Unaries[place], 1, message)
		if o.marginals != nil {
			o.marginals[place] = plusShorts(o.marginals[place], 1, message)
		}
	}
}

// messagesGo calls use with each label's message in one half of the ith words. Between active labels, a slope is at least 1.
func (c *Chains) messagesGo(o course, from, i, half int, use func(k, message int)) {
	rises, falls, limits := c.edge(from, o.direction)
	rise, fall, limit := short(c.Costs[rises+i], half), short(c.Costs[falls+i], half), short(c.Costs[limits+i], half)
	belief := func(k int) int { return short(o.beliefs[from*o.beliefStep+k*c.Width+i], half) }
	risen, cost, least := c.spare[1], math.MaxInt16, math.MaxInt16
	for k := range c.Labels {
		cost, least = min(cost+rise, belief(k)), min(least, belief(k))
		risen[k] = float32(cost)
	}
	label := func(node, k int) int { return short(c.Active[node*c.node()+k*c.Width+i], half) }
	for k := c.Labels - 1; k >= 0; k-- {
		cost = min(cost+fall, int(risen[k]))
		if len(c.Active) > 0 {
			cost = math.MaxInt16
			for j := range c.Labels {
				jump := label(from+o.direction, k) - label(from, j)
				cost = min(cost, belief(j)+max(max(rise, 1)*jump, -max(fall, 1)*jump))
			}
		}
		use(k, min(cost-least, limit))
	}
}

// plusShorts returns a + sign·b for both shorts.
func plusShorts(a float32, sign int, b float32) float32 {
	return word(saturated(short(a, 0)+sign*short(b, 0)), saturated(short(a, 1)+sign*short(b, 1)))
}

// ClearShorts sets one half of each word to 0.
func ClearShorts(words []float32, half int) {
	for i, own := range words {
		words[i] = math.Float32frombits(math.Float32bits(own) &^ (math.MaxUint16 << (16 * half)))
	}
}
