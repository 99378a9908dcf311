package nn

import (
	"errors"
	"fmt"
	"strings"

	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// An Arithmetic says how a network computes its convolutions.
type Arithmetic string

// The arithmetics, slowest first.
const (
	// Plain takes every product of the definition.
	Plain Arithmetic = "plain"
	// Float32, the default, uses Winograd's method for filters of up to 3x3 with no stride, and skips gradients that are zero.
	Float32 Arithmetic = "float32"
	// Int8 is that of [Network.InIntegers], in all convolutions. It only predicts.
	Int8 Arithmetic = "int8"
)

// MarshalText returns the arithmetic's name.
func (a Arithmetic) MarshalText() ([]byte, error) { return []byte(a), nil }

// UnmarshalText reads an arithmetic's name, in any letter case.
func (a *Arithmetic) UnmarshalText(text []byte) error {
	switch name := Arithmetic(strings.ToLower(string(text))); name {
	case Plain, Float32, Int8:
		*a = name
		return nil
	case "bfloat16": // stored configs have it
		*a = Float32
		return nil
	}
	return fmt.Errorf("unknown arithmetic %q; use %s, %s or %s", text, Plain, Float32, Int8)
}

// PeakFlops measures the most arithmetic that the kernels do in a second, on all threads.
func PeakFlops() float64 { return kernel.Peak() }

// SetArithmetic chooses the arithmetic of later calls. A File does not store it.
func (n *Network) SetArithmetic(a Arithmetic) error {
	if err := a.UnmarshalText([]byte(a)); err != nil {
		return err
	}
	if a == Int8 {
		return errors.New("the `arithmetic` int8 only predicts: train with float32")
	}
	n.machine.Plain = a == Plain
	clear(n.passes)
	n.replicas = nil
	return nil
}
