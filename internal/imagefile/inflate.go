package imagefile

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// This file undoes DEFLATE (RFC 1951) from one slice into another of the known size. That takes under half the time
// of a decoder for streams, which is most of reading a PNG file.

// padding is how many bytes of any value must follow the compressed ones.
const padding = 16

// A bitReader gives the lowest bits of each byte first. Past the end it gives the padding again and again.
type bitReader struct {
	data  []byte
	next  int    // the first byte that is not yet counted in bits
	bits  uint64 // those that come next
	count uint
}

// filled returns the reader with at least 56 bits.
func (r bitReader) filled() bitReader {
	r.bits |= binary.LittleEndian.Uint64(r.data[min(r.next, len(r.data)-8):]) << (r.count & 63)
	r.next += int(63-r.count) >> 3
	r.count |= 56
	return r
}

func (r *bitReader) take(n uint) int {
	*r = r.filled()
	value := int(r.bits & (1<<n - 1))
	r.bits, r.count = r.bits>>n, r.count-n
	return value
}

const (
	quickBits = 11
	longest   = 15        // of a code
	noSymbol  = 1<<12 - 1 // what the bits give that are no code
)

// A code is a canonical Huffman code. Its entries are a symbol<<4 plus the length of its code.
type code struct {
	quick   [1 << quickBits]uint16 // by the next bits; 0 if the code is longer
	counts  [longest + 1]int       // of the codes of each length
	symbols [288]uint16            // in the order of their codes
}

func (c *code) set(lengths []uint8) {
	*c = code{}
	for _, length := range lengths {
		c.counts[length]++
	}
	var values, places [longest + 2]int // for each length, the next code and its place among the symbols
	for length := 1; length <= longest; length++ {
		values[length+1], places[length+1] = (values[length]+c.counts[length])<<1, places[length]+c.counts[length]
	}
	for symbol, length := range lengths {
		if length == 0 {
			continue
		}
		for i := int(bits.Reverse16(uint16(values[length])) >> (16 - length)); length <= quickBits && i < len(c.quick); i += 1 << length {
			c.quick[i] = uint16(symbol)<<4 | uint16(length)
		}
		c.symbols[places[length]] = uint16(symbol)
		values[length]++
		places[length]++
	}
}

// entry returns that of the code that some bits start with.
func (c *code) entry(next uint64) uint16 {
	if e := c.quick[next%(1<<quickBits)]; e != 0 {
		return e
	}
	return c.longEntry(next)
}

func (c *code) longEntry(next uint64) uint16 {
	rank, before := 0, 0 // among the codes of a length; and the number of shorter ones
	for length := 1; length <= longest; length++ {
		rank = rank<<1 | int(next>>(length-1)&1)
		if rank < c.counts[length] {
			return c.symbols[before+rank]<<4 | uint16(length)
		}
		rank, before = rank-c.counts[length], before+c.counts[length]
	}
	return noSymbol << 4
}

// inflate reports whether data, with its padding, holds exactly the bytes that it has put into out.
func inflate(out, data []byte) bool {
	r, made := bitReader{data: data}, 0
	var values, distances code
	for made >= 0 && r.next < len(data) {
		last := r.take(1) == 1
		switch kind := r.take(2); kind {
		case 0:
			made = r.copyStored(out, made)
		case 1, 2:
			lengths, split := fixedLengths, 288
			if kind == 2 {
				lengths, split = r.readLengths()
			}
			values.set(lengths[:split])
			distances.set(lengths[split:])
			made = r.decodeBlock(out, made, &values, &distances)
		default:
			return false
		}
		if last {
			return made == len(out) && r.next-int(r.count/8) <= len(data)-padding
		}
	}
	return false
}

var fixedLengths = slices.Concat(
	slices.Repeat([]uint8{8}, 144), slices.Repeat([]uint8{9}, 112), slices.Repeat([]uint8{7}, 24), slices.Repeat([]uint8{8}, 8), slices.Repeat([]uint8{5}, 30))

// copyStored and decodeBlock return how many bytes have then been made, or -1 for damage.
func (r *bitReader) copyStored(out []byte, made int) int {
	r.take(r.count % 8)
	length, inverse := r.take(16), r.take(16)
	start := r.next - int(r.count/8)
	if length != inverse^0xffff || start+length > len(r.data) || made+length > len(out) {
		return -1
	}
	*r = bitReader{data: r.data, next: start + length}
	return made + copy(out[made:], r.data[start:start+length])
}

// readLengths returns those of a block's codes for values and then for distances, and where the two meet. Damage gives none.
func (r *bitReader) readLengths() (lengths []uint8, split int) {
	split = 257 + r.take(5)
	total := split + 1 + r.take(5)
	order := []int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	own := make([]uint8, len(order))
	for _, symbol := range order[:4+r.take(4)] {
		own[symbol] = uint8(r.take(3))
	}
	var c code
	c.set(own)
	for len(lengths) < total {
		e := c.entry(r.filled().bits)
		r.take(uint(e & 15))
		switch symbol := e >> 4; {
		case symbol < 16:
			lengths = append(lengths, uint8(symbol))
		case symbol == 16 && lengths != nil:
			lengths = append(lengths, slices.Repeat(lengths[len(lengths)-1:], 3+r.take(2))...)
		case symbol == 17:
			lengths = append(lengths, make([]uint8, 3+r.take(3))...)
		case symbol == 18:
			lengths = append(lengths, make([]uint8, 11+r.take(7))...)
		default:
			return nil, 0
		}
	}
	return lengths[:total], split
}

// A span is the numbers that a symbol stands for: its first, plus so many extra bits.
type span struct{ first, extra uint16 }

// spans lists those of some symbols. After the first two groups of so many, each group has one more extra bit.
func spans(first uint16, symbols, group int) (all []span) {
	for k := range symbols {
		all = append(all, span{first, uint16(max(k/group-1, 0))})
		first += 1 << all[k].extra
	}
	return all
}

var lengthSpans, distanceSpans = append(spans(3, 28, 4), span{258, 0}), spans(1, 30, 2)

func (r *bitReader) decodeBlock(out []byte, made int, values, distances *code) int {
	const end = 256
	isByte := func(entry uint16) bool { return entry-1 < end<<4-1 }
	data, position, next, count := r.data, r.next, r.bits, r.count // so that they stay in registers
	for {
		// As in filled. A length and a distance take 48 bits at most.
		next |= binary.LittleEndian.Uint64(data[min(position, len(data)-8):]) << (count & 63)
		position += int(63-count) >> 3
		count |= 56
		e := values.quick[next%(1<<quickBits)]
		if isByte(e) && made < len(out) {
			for stop := min(made+56/quickBits, len(out)); made < stop && isByte(e); made++ { // filling takes longer than a byte does
				out[made] = byte(e >> 4)
				next, count = next>>(e&15), count-uint(e&15)
				e = values.quick[next%(1<<quickBits)]
			}
			continue
		}
		e = values.entry(next)
		next, count = next>>(e&15), count-uint(e&15)
		if e < end<<4 && made < len(out) {
			out[made] = byte(e >> 4)
			made++
			continue
		}
		symbol := int(e>>4) - (end + 1)
		if symbol == -1 {
			r.next, r.bits, r.count = position, next, count
			return made
		} else if symbol < 0 || symbol >= len(lengthSpans) {
			return -1
		}
		s := lengthSpans[symbol]
		length := int(s.first) + int(next&(1<<(s.extra&15)-1))
		e = distances.entry(next >> (s.extra & 15))
		used := uint(s.extra + e&15)
		if int(e>>4) >= len(distanceSpans) {
			return -1
		}
		s = distanceSpans[e>>4]
		distance := int(s.first) + int(next>>(used&63)&(1<<(s.extra&15)-1))
		used += uint(s.extra)
		next, count = next>>(used&63), count-used
		if distance > made || made+length > len(out) {
			return -1
		}
		if length <= 8 && distance >= length && made+8 <= len(out) { // most are short, and what follows them is made later
			binary.LittleEndian.PutUint64(out[made:], binary.LittleEndian.Uint64(out[made-distance:]))
			made += length
			continue
		}
		for from, stop := made-distance, made+length; made < stop; {
			made += copy(out[made:stop], out[from:made])
		}
	}
}
