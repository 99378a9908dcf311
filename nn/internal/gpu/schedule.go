package gpu

import (
	"cmp"
	"slices"
)

// A launch is jobs for one kernel that do not depend on each other. On the host, its jobs run in order.
type launch struct {
	kernel kernel
	jobs   []*job
}

// A job is instructions that one group takes in turn, for each piece. Only the kernel rows has jobs of more than one.
type job struct {
	launch       int
	instructions []*instruction
}

// schedule puts each instruction that is needed into the earliest launch of its kernel that can take it.
// So the two images of a pair, the crops of a batch and the parameters of an update share their launches.
func schedule(instructions []*instruction) (launches []*launch) {
	stage, floor, lastOnHost := 0, 0, 0
	for _, in := range needed(instructions) {
		if in.stage > stage {
			stage, floor = in.stage, len(launches)
		}
		at := floor
		if in.kernel == host {
			at = max(at, lastOnHost)
		}
		for _, v := range in.inputs {
			if v.writer != nil {
				at = max(at, v.writer.job.launch+flag(!in.canJoin(v.writer)))
			}
		}
		for at < len(launches) && launches[at].kernel != in.kernel {
			at++
		}
		if at == len(launches) {
			launches = append(launches, &launch{kernel: in.kernel})
		}
		if in.kernel == host {
			lastOnHost = at
		}
		launches[at].add(in, at)
	}
	return launches
}

// needed returns the instructions that the host or the state depends on, by stage.
func needed(instructions []*instruction) (kept []*instruction) {
	read := map[*instruction]bool{}
	for _, in := range slices.Backward(instructions) {
		if read[in] || in.kernel == host || slices.ContainsFunc(in.outputs, (*value).inState) {
			kept = append(kept, in)
			for _, v := range in.inputs {
				read[v.writer] = true
			}
		}
	}
	slices.Reverse(kept)
	slices.SortStableFunc(kept, func(a, b *instruction) int { return cmp.Compare(a.stage, b.stage) })
	return kept
}

// canJoin reports whether an instruction can be in the launch of one whose output it reads.
func (in *instruction) canJoin(writer *instruction) bool {
	return in.kernel == writer.kernel && (in.kernel == host || in.local && in.pieces == writer.pieces)
}

// add makes one job of an instruction and of those in the launch that it depends on.
func (l *launch) add(in *instruction, at int) {
	joined := &job{launch: at}
	for _, v := range in.inputs {
		if v.writer == nil || l.kernel == host {
			continue
		}
		if other := v.writer.job; other.launch == at && other != joined {
			for _, moved := range other.instructions {
				moved.job = joined
			}
			joined.instructions = append(joined.instructions, other.instructions...)
			l.jobs = slices.DeleteFunc(l.jobs, func(j *job) bool { return j == other })
		}
	}
	in.job = joined
	joined.instructions = append(joined.instructions, in)
	l.jobs = append(l.jobs, joined)
}

func (l *launch) instructions() (all []*instruction) {
	for _, j := range l.jobs {
		all = append(all, j.instructions...)
	}
	return all
}

// place gives each value an offset in the arena, and returns the arena's size. A value leaves its memory to a later one of its size.
// That may be in the same job if no other job reads it, since a group then touches only its own piece of both.
func place(launches []*launch) (size int) {
	const alignment = 32
	for _, l := range launches {
		for _, in := range l.instructions() {
			for _, v := range in.inputs {
				v.reader = in
				v.shared = v.shared || v.writer == nil || v.writer.job != in.job
			}
		}
	}
	free := spare{}
	for _, l := range launches {
		freeAfter := spare{}
		for _, j := range l.jobs {
			freeWithin := spare{}
			for _, in := range j.instructions {
				for _, v := range in.outputs {
					if !v.inState() && !freeWithin.give(v) && !free.give(v) {
						v.offset = size
						size += ceil(v.size, alignment) * alignment
					}
				}
				for _, v := range in.finished() {
					if v.shared {
						freeAfter[v.size] = append(freeAfter[v.size], v.offset)
					} else {
						freeWithin[v.size] = append(freeWithin[v.size], v.offset)
					}
				}
			}
			freeAfter.take(freeWithin)
		}
		free.take(freeAfter)
	}
	return size
}

// finished returns the values of the arena that nothing needs after an instruction.
func (in *instruction) finished() (values []*value) {
	for _, v := range slices.Concat(in.inputs, in.outputs) {
		if !v.inState() && (v.reader == in || v.reader == nil) && !slices.Contains(values, v) {
			values = append(values, v)
		}
	}
	return values
}

// spare holds the offsets of free memory, by its size.
type spare map[int][]int

func (s spare) give(v *value) bool {
	offsets := s[v.size]
	if len(offsets) > 0 {
		v.offset, s[v.size] = offsets[len(offsets)-1], offsets[:len(offsets)-1]
	}
	return len(offsets) > 0
}

func (s spare) take(other spare) {
	for size, offsets := range other {
		s[size] = append(s[size], offsets...)
	}
}

// encode appends the launch's instructions and then its table to the code; see kernels/common.cl.
func (l *launch) encode(code []int32) (longer []int32, table, groups int) {
	var entries []int32
	for _, j := range l.jobs {
		for piece := range j.instructions[0].pieces {
			entries = append(entries, int32(len(code)), int32(piece))
		}
		for _, in := range j.instructions {
			start := len(code)
			code = append(code, int32(in.opcode.number()), 0, int32(in.items))
			for _, v := range slices.Concat(in.outputs, in.inputs) {
				code = append(code, int32(v.offset))
			}
			for _, argument := range in.arguments {
				code = append(code, int32(argument))
			}
			code[start+1] = int32(len(code) - start)
		}
		code = append(code, int32(opcode("END").number()))
	}
	return append(code, entries...), len(code), len(entries) / 2
}
