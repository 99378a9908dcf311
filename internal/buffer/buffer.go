// Package buffer keeps large scratch slices between calls.
package buffer

import "unsafe"

// hugePage is the size of a transparent huge page on amd64 and on most arm64 systems.
const hugePage = 2 << 20

// Resize returns a slice of length n with arbitrary contents, in the memory of s if that is enough.
// New memory asks for huge pages: faulting in a cost volume 4 KB at a time takes longer than solving it.
func Resize[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	s = make([]T, n)
	if bytes := n * int(unsafe.Sizeof(s[0])); bytes >= 2*hugePage {
		adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), bytes))
	}
	return s
}
