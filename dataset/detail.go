package dataset

import (
	"encoding/binary"
	"image"
	"math"
	"math/bits"
	"slices"
)

// detail is a shrunk image's fine detail: its brightness, slightly smoothed, less the mean around each pixel.
type detail struct {
	width, height int
	pix           []int32
	signs         []byte // two for each pixel: its own and those of the pixels below it, so a patch's lie in one piece
}

// signs are those of a patch.
type signs [2 * patch]byte

func detailOf(m *Image, shrink int) *detail {
	const around = 3 // the radius of the mean
	width, height := m.Width/shrink, m.Height/shrink
	d := &detail{width: width, height: height, pix: shrunk(m, shrink), signs: make([]byte, 2*width*height)}
	smooth := make([]int32, len(d.pix))
	boxSums(smooth, d.pix, width, 1)
	boxSums(d.pix, smooth, width, around)
	columns := make([]uint16, width)
	for y := height - 1; y >= 0; y-- {
		row, own, to := d.pix[y*width:][:width], smooth[y*width:][:width], d.signs[2*y*width:]
		for x, below := range columns {
			row[x] = (2*around+1)*(2*around+1)*own[x] - row[x]
			columns[x] = below<<1 | uint16(uint32(row[x])>>31)
			binary.LittleEndian.PutUint16(to[2*x:], columns[x])
		}
	}
	return d
}

// shrunk returns the brightness of each square of pixels, in 22 bits at most, so that the box sums fit in 32.
func shrunk(m *Image, side int) []int32 {
	width, height, run := m.Width/side, m.Height/side, side*m.Channels
	grey, planes := make([]int32, width*height), m.raster().Planes()
	excess := max(0, bits.Len(uint(side*run)<<(8*len(planes)))-22)
	row := make([]byte, width*run+8) // with room for a whole word at its end
	for y := range height {
		sums := grey[y*width:][:width]
		for k, plane := range planes {
			for x := 0; k > 0 && x < width; x++ {
				sums[x] <<= 8
			}
			for below := range side {
				copy(row, plane[(y*side+below)*m.Width*m.Channels:][:width*run])
				addRuns(sums, row, run)
			}
		}
		for x := 0; excess > 0 && x < width; x++ {
			sums[x] >>= excess
		}
	}
	return grey
}

// addRuns adds so many bytes to each sum, eight at a time.
func addRuns(sums []int32, bytes []byte, run int) {
	const alternate, lanes = 0x00ff_00ff_00ff_00ff, 0x0001_0001_0001_0001
	for first := 0; first < run; first += 8 {
		mask := uint64(math.MaxUint64) >> (8 * max(first+8-run, 0))
		for x := range sums {
			word := binary.LittleEndian.Uint64(bytes[x*run+first:x*run+first+8]) & mask
			sums[x] += int32((word&alternate + word>>8&alternate) * lanes >> 48)
		}
	}
}

// boxSums adds up the values within a radius of each pixel. The border's values go on outside the image.
func boxSums(sums, pix []int32, width, radius int) {
	height := len(pix) / width
	row := func(y int) []int32 { return pix[min(max(y, 0), height-1)*width:][:width] }
	columns := make([]int32, width+2*radius)
	inner, ahead := columns[radius:][:width], columns[2*radius:][:width]
	for y := -radius - 1; y < radius; y++ {
		for x, v := range row(y) {
			inner[x] += v
		}
	}
	for y := range height {
		gone := row(y - radius - 1)
		for x, v := range row(y + radius) {
			inner[x] += v - gone[x]
		}
		var sum int32
		for x := range radius {
			columns[x], columns[radius+width+x] = inner[0], inner[width-1]
			sum += inner[0] + inner[x]
		}
		to, behind := sums[y*width:][:width], columns[:width]
		for x, v := range ahead {
			to[x] = sum + v
			sum += v - behind[x]
		}
	}
}

func (d *detail) slopes(x, y int) (across, down float64) {
	i := y*d.width + x
	return float64(int(d.pix[i+1])-int(d.pix[i-1])) / 2, float64(int(d.pix[i+d.width])-int(d.pix[i-d.width])) / 2
}

// between interpolates bilinearly.
func (d *detail) between(x, y float64) float64 {
	left, top := min(max(int(x), 0), d.width-2), min(max(int(y), 0), d.height-2)
	across, down := x-float64(left), y-float64(top)
	above, below := d.pix[top*d.width+left:], d.pix[(top+1)*d.width+left:]
	upper := float64(above[0])*(1-across) + float64(above[1])*across
	lower := float64(below[0])*(1-across) + float64(below[1])*across
	return upper + down*(lower-upper)
}

// corners returns for each cell of a grid the patch whose structure tensor has the greatest lesser eigenvalue (Shi and Tomasi).
func (d *detail) corners() (corners []image.Point, firm int) {
	const (
		margin = 4     // the detail there depends on what lies outside
		faint  = 0.005 // of the strongest corner; a plain sky's noise is less
	)
	across, down := (d.width-2*margin)/block, (d.height-2*margin)/block
	tensors := make([][3]float64, across*down)
	for i := range tensors {
		tensors[i] = d.tensor(margin+i%across*block, margin+i/across*block)
	}
	side := max(2, int(math.Round(math.Sqrt(float64(len(tensors))/cornerCells))))
	cellsAcross := across/side + 1
	strongest, places := make([]float64, cellsAcross*(down/side+1)), make([]image.Point, cellsAcross*(down/side+1))
	for y := range down - 1 {
		for x := range across - 1 {
			var xx, xy, yy float64
			for _, i := range [...]int{0, 1, across, across + 1} {
				t := tensors[y*across+x+i]
				xx, xy, yy = xx+t[0], xy+t[1], yy+t[2]
			}
			if cell, strength := y/side*cellsAcross+x/side, xx+yy-math.Hypot(xx-yy, 2*xy); strength > strongest[cell] {
				strongest[cell], places[cell] = strength, image.Pt(margin+x*block, margin+y*block)
			}
		}
	}
	floor := faint * slices.Max(strongest)
	for cell, strength := range strongest {
		if strength > 0 {
			corners = append(corners, places[cell])
		}
		if strength > floor {
			firm++
		}
	}
	return corners, firm
}

// tensor returns the structure tensor of a block, from a quarter of its pixels: neighbours say much the same.
func (d *detail) tensor(left, top int) [3]float64 {
	var xx, xy, yy float64
	for y := 0; y < block; y += 2 {
		for x := y / 2 % 2; x < block; x += 2 {
			u, v := d.slopes(left+x, top+y)
			xx, xy, yy = xx+u*u, xy+u*v, yy+v*v
		}
	}
	return [3]float64{xx, xy, yy}
}

func (d *detail) signsAt(at image.Point) *signs { return (*signs)(d.signs[2*(at.Y*d.width+at.X):]) }

func (s *signs) word(k int) uint64 { return binary.LittleEndian.Uint64(s[8*k:]) }

// rankBits are the lower bits of a difference. They hold its row's rank: 0 for the patch's own, and then for -1, 1, -2, ...
const rankBits = 8

// nearest returns the patch within some rows of y whose signs differ least from the wanted ones.
// It is distinct if they differ little, and no patch but its neighbours comes close.
func (d *detail) nearest(wanted *signs, y, rows int) (at image.Point, distinct bool) {
	const (
		neighbours = 3
		greatest   = patch * patch / 5 // of the signs may differ
		clearly    = 1.3               // a rival differs in less than so many times as many
	)
	var room [1024]int32 // which spares most images an allocation
	best := slices.Grow(room[:0], d.width)[:d.width-patch+1]
	for x := range best {
		best[x] = math.MaxInt32
	}
	for row := max(y-rows, 0); row <= min(y+rows, d.height-patch); row++ {
		lowerDifferences(best, d.signs[2*row*d.width:], wanted, max(2*(row-y), 2*(y-row)-1))
	}
	x := slices.Index(best, slices.Min(best))
	least, rank := int(best[x]>>rankBits), int(best[x]%(1<<rankBits))
	at = image.Pt(x, y+(rank+1)/2*(1-rank%2*2))
	if least > greatest {
		return at, false
	}
	rival := slices.Min(slices.Delete(best, max(x-neighbours, 0), min(x+neighbours+1, len(best)))) >> rankBits
	return at, float64(rival) > clearly*float64(least)
}

// lowerDifferences gives each column the difference of a row's patch there, if that is less than it has.
func lowerDifferences(best []int32, row []byte, wanted *signs, rank int) {
	a, b, c, d := wanted.word(0), wanted.word(1), wanted.word(2), wanted.word(3)
	for x := range best {
		s := (*signs)(row[2*x : 2*x+len(wanted) : 2*x+len(wanted)])
		differing := bits.OnesCount64(s.word(0)^a) + bits.OnesCount64(s.word(1)^b) + bits.OnesCount64(s.word(2)^c) + bits.OnesCount64(s.word(3)^d)
		best[x] = min(best[x], int32(differing<<rankBits|rank))
	}
}
