package nn

import (
	"encoding/binary"
	"math"
	"testing"
)

func TestEveryFloat16IsReadAsIEEE754DefinesIt(t *testing.T) {
	for bits := range 1 << 16 {
		exponent, fraction := bits>>10&31, float64(bits&1023)/1024
		want := math.Ldexp(1+fraction, exponent-15)
		if exponent == 0 {
			want = math.Ldexp(fraction, -14)
		}
		if bits>>15 == 1 {
			want = -want
		}
		var got [1]float32
		fromFloat16(got[:], binary.LittleEndian.AppendUint16(nil, uint16(bits)))
		if finite := exponent < 31; finite && float64(got[0]) != want || !finite && !math.IsNaN(float64(got[0])) {
			t.Fatalf("%#04x gives %v", bits, got[0])
		}
	}
}
