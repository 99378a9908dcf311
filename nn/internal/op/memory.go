package op

import (
	"cmp"
	"slices"
)

// A block is memory that holds one value after another, from one step up to and including a later one.
type block struct{ first, last, size, offset int }

// Place returns an offset for each array that the steps write, and how much memory they need. It leaves out those whose size is 0.
// The steps of a stage may run in turns, so an array lives from the stage that writes it to the last that reads it. Results live to the end.
func Place(stages [][]Step, results []*Array, size func(*Array) int) (offsets map[*Array]int, total int) {
	lastRead := map[*Array]int{}
	for i, stage := range append(slices.Clip(stages), []Step{{In: results}}) {
		for _, s := range stage {
			for _, a := range s.Reads() {
				lastRead[a.Owner()] = i
			}
		}
	}
	var blocks []*block
	held := map[*Array]*block{}
	for i, stage := range stages {
		for _, s := range stage {
			for k, a := range s.Writes() {
				if a == nil || size(a) == 0 {
					continue
				}
				old := s.overwritable(k)
				if held[a] = held[old]; held[a] == nil || len(stage) > 1 || lastRead[old] != i || size(old) != size(a) {
					held[a] = &block{first: i, size: size(a)}
					blocks = append(blocks, held[a])
				}
				held[a].last = max(i, lastRead[a])
			}
		}
	}
	total, offsets = pack(blocks), map[*Array]int{}
	for a, b := range held {
		offsets[a] = b.offset
	}
	return offsets, total
}

// overwritable returns the array whose memory the step's kth write may take if no later step needs it, or nil.
func (s Step) overwritable(k int) *Array {
	if traits := s.Kind.Traits(); s.Backward && !traits.GradientInPlace || !s.Backward && (!traits.InPlace || k > 0) {
		return nil
	}
	old, uses := s.In[k].Owner(), 0
	for _, a := range s.Reads() {
		if a.Owner() == old {
			uses++
		}
	}
	if uses > 1 {
		return nil
	}
	return old
}

// pack puts each block, largest first, at the lowest offset that is free throughout its life.
func pack(blocks []*block) (size int) {
	const cacheLine = 16
	slices.SortStableFunc(blocks, func(a, b *block) int { return cmp.Compare(b.size, a.size) })
	var placed []*block // by offset
	for _, b := range blocks {
		for _, other := range placed {
			if other.first <= b.last && b.first <= other.last && other.offset < b.offset+b.size {
				b.offset = max(b.offset, (other.offset+other.size+cacheLine-1)/cacheLine*cacheLine)
			}
		}
		i, _ := slices.BinarySearchFunc(placed, b, func(a, b *block) int { return cmp.Compare(a.offset, b.offset) })
		placed, size = slices.Insert(placed, i, b), max(size, b.offset+b.size)
	}
	return size
}
