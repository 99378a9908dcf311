package surveys

import (
	"cmp"
	"image"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
)

// This file finds images that were cut from one frame.

const (
	markLength  = 16 // pixels
	enoughMarks = 4  // a plain image has one at most
)

// A mark is a run of pixels along a row, with the place where it first ends.
type mark struct {
	hash uint32
	x, y int32
}

func byHash(a, b mark) int { return cmp.Compare(a.hash, b.hash) }

// marks returns one in a thousand of an image's runs, sorted by hash.
// A run's own hash chooses it, so two images have the same marks where they have the same pixels.
func marks(m *dataset.Image) (chosen []mark) {
	const rarity = 10 // one in 2^rarity is chosen
	for y := range m.Height {
		row := m.Pix[y*m.Width*m.Channels:]
		var hash uint64
		for x := range m.Width {
			hash = hash<<(64/markLength) + (uint64(row[x*m.Channels])+1)*mixer // so a pixel has left it after a run
			if mixed := mix(hash); x >= markLength && mixed>>(64-rarity) == 0 {
				chosen = append(chosen, mark{uint32(mixed >> (32 - rarity)), int32(x), int32(y)})
			}
		}
	}
	slices.SortStableFunc(chosen, byHash)
	return slices.Clone(slices.CompactFunc(chosen, func(a, b mark) bool { return a.hash == b.hash }))
}

const mixer = 0x9e3779b97f4a7c15

func mix(hash uint64) uint64 { return (hash ^ hash>>32) * mixer }

// A placement lays one image over another: (x, y) falls on (x+dx, sign·y+dy). A sign of -1 turns it upside down.
type placement struct{ dx, dy, sign int32 }

func (p placement) inverse() placement { return placement{-p.dx, -p.sign * p.dy, p.sign} }

// overlaps reports whether two left images can be laid over each other so that they agree wherever they meet.
// A shared caption or background is no such overlap. Nor do the frames of a still camera count, which lie exactly over each other.
func (s *Summary) overlaps(other *Summary) bool {
	votes, best := map[placement]int{}, placement{}
	for _, a := range s.marks {
		k, found := slices.BinarySearchFunc(other.marks, a, byHash)
		if !found {
			continue
		}
		for _, sign := range []int32{1, -1} {
			p := placement{other.marks[k].x - a.x, other.marks[k].y - sign*a.y, sign}
			votes[p]++
			if votes[p] > votes[best] {
				best = p
			}
		}
	}
	still := best == placement{sign: 1} && s.Width == other.Width && s.Height == other.Height
	return votes[best] >= enoughMarks && !still && other.has(s.marks, best) && s.has(other.marks, best.inverse())
}

// has reports whether the left image has all of another one's marks that fall on it.
func (s *Summary) has(marks []mark, p placement) bool {
	marked := image.Rect(markLength, 0, max(s.Width, markLength), s.Height)
	return !slices.ContainsFunc(marks, func(m mark) bool {
		_, found := slices.BinarySearchFunc(s.marks, m, byHash)
		return !found && image.Pt(int(m.x+p.dx), int(p.sign*m.y+p.dy)).In(marked)
	})
}
