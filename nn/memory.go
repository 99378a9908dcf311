package nn

import (
	"cmp"
	"slices"
)

// A value is what one or more nodes hold during a run.
type value struct {
	size     int
	block    *block // where it lies; nil if it is a parameter's
	lastRead int    // among the steps
}

// A use is what one step does with memory.
type use struct {
	reads, writes []*value // a write is nil if nothing reads it
	mayOverwrite  []*value // for each of the first writes, a read whose memory it may take
}

// A block is memory that holds one value after another, from one step up to and including a later one.
type block struct{ first, last, size, offset int }

// place gives each value that the steps write a block, and returns how much memory the blocks need.
// A value lives from the step that writes it to the last that reads it, and the results to the end.
func place(steps []use, results []*value) int {
	for i, s := range steps {
		for _, v := range s.reads {
			v.lastRead = i
		}
	}
	for _, v := range results {
		v.lastRead = len(steps)
	}
	var blocks []*block
	for i, s := range steps {
		for k, v := range s.writes {
			if v == nil {
				continue
			}
			if v.block = s.inherited(i, k); v.block == nil {
				v.block = &block{first: i, size: v.size}
				blocks = append(blocks, v.block)
			}
			v.block.last = max(i, v.lastRead)
		}
	}
	return pack(blocks)
}

// inherited returns the block that the kth write of the ith step takes over from a read, or nil.
// Nothing else may need that read: no later step, and no other operand of this one.
func (s use) inherited(i, k int) *block {
	if k >= len(s.mayOverwrite) {
		return nil
	}
	old := s.mayOverwrite[k]
	if old.block == nil || old.lastRead != i || old.size != s.writes[k].size || slices.Contains(s.reads[slices.Index(s.reads, old)+1:], old) {
		return nil
	}
	return old.block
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
