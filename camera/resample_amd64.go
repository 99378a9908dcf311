package camera

//go:generate go run ./internal/gen -out resample_amd64.s -stubs stubs_amd64.go -pkg camera

import (
	"unsafe"

	"github.com/liftcrf/liftcrf/internal/isa"
)

// resample8Vectors does [resample8] for the first taps, and returns how many.
// It leaves at least one, since each pixel's store reaches into the next.
func resample8Vectors(rectified []uint16, taps []tap, raw []uint16, width int) int {
	pairs := (len(taps) - 1) / 2
	if isa.Active == isa.Go || pairs == 0 {
		return 0
	}
	resample8AVX2(&rectified[0], (*byte)(unsafe.Pointer(&taps[0])), &raw[0], 2*channels*width, pairs)
	return 2 * pairs
}
