// Package isa chooses the instruction set that the vector kernels use.
package isa

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"
)

// A Set names one family of kernels.
type Set string

// The sets. Go is the portable one.
const (
	Go     Set = "go"
	AVX2   Set = "avx2"
	AVX512 Set = "avx512"
	NEON   Set = "neon"
)

// Variable names the environment variable that forces a lower set than the processor's best.
const Variable = "LIFTCRF_KERNELS"

// Active is the set in use. If Variable names one that this processor lacks, it is the best one and ErrForced says so.
var Active, ErrForced = choose(os.Getenv(Variable)) //nolint:revive // one call gives both

// HasByteProducts reports whether AVX-512 or NEON has an instruction for the dot product of four bytes.
var HasByteProducts = cpu.X86.HasAVX512VNNI || cpu.ARM64.HasASIMDDP

// Supported lists the sets that this processor runs, the best one last.
func Supported() []Set {
	sets := []Set{Go}
	if runtime.GOARCH == "amd64" && cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, AVX2)
		if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL {
			sets = append(sets, AVX512)
		}
	}
	if runtime.GOARCH == "arm64" {
		sets = append(sets, NEON)
	}
	return sets
}

func choose(forced string) (Set, error) {
	sets := Supported()
	best, wanted := sets[len(sets)-1], Set(strings.ToLower(forced))
	switch {
	case wanted == "":
		return best, nil
	case slices.Contains(sets, wanted):
		return wanted, nil
	}
	return best, fmt.Errorf("%s is %q, but this processor runs only %v", Variable, forced, sets)
}
