package nn

import (
	"fmt"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/liftcrf/liftcrf/internal/isa"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// An Arithmetic says how a network computes its 2D convolutions of up to 3x3 with no stride. All others are [Plain].
// Weights, features and sums are float32 in all of them.
type Arithmetic string

// The arithmetics, slowest first.
const (
	// Plain takes every product of the definition.
	Plain Arithmetic = "plain"
	// Float32, the default, uses Winograd's method and skips gradients that are zero.
	Float32 Arithmetic = "float32"
	// BFloat16 also rounds the factors of the products to 8 significant bits. It needs AVX-512 with bfloat16.
	BFloat16 Arithmetic = "bfloat16"
)

// MarshalText returns the arithmetic's name.
func (a Arithmetic) MarshalText() ([]byte, error) { return []byte(a), nil }

// UnmarshalText reads an arithmetic's name, in any letter case.
func (a *Arithmetic) UnmarshalText(text []byte) error {
	switch name := Arithmetic(strings.ToLower(string(text))); name {
	case Plain, Float32, BFloat16:
		*a = name
		return nil
	}
	return fmt.Errorf("unknown arithmetic %q; use %s, %s or %s", text, Plain, Float32, BFloat16)
}

// Supported reports whether this processor has the arithmetic.
func (a Arithmetic) Supported() bool { return a != BFloat16 || kernel.HasBFloat16() }

// PeakFlops measures the most arithmetic that the kernels do in a second, on all threads.
func PeakFlops() float64 { return kernel.Peak() }

// Warning says why the arithmetic is a poor choice on this processor, or is empty.
func (a Arithmetic) Warning() string {
	if a == BFloat16 && cpu.X86.HasAMXBF16 { // such processors multiply bfloat16 fast only in AMX, which the kernels do not use
		return "on this processor the arithmetic bfloat16 is slower than float32, by about a third, and less exact"
	}
	return ""
}

// SetArithmetic chooses the arithmetic of later calls, unless this processor lacks it. A File does not store it.
func (n *Network) SetArithmetic(a Arithmetic) error {
	if err := a.UnmarshalText([]byte(a)); err != nil {
		return err
	}
	if !a.Supported() {
		return fmt.Errorf("the %s kernels have no %s on this processor; use the arithmetic %s", isa.Active, BFloat16, Float32)
	}
	n.machine.Plain, n.machine.BFloat16 = a == Plain, a == BFloat16
	clear(n.passes)
	n.replicas = nil
	return nil
}
