// Package npy reads and writes NumPy's .npy format. The reader in npyio does not serve: it allocates what a header
// claims, panics on a damaged one, and converts neither types nor orders.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"codeberg.org/sbinet/npyio/npy/float16"
	"golang.org/x/sys/cpu"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/fileio"
)

const magic = "\x93NUMPY"

// An Array is a .npy stream whose header has been read.
type Array struct {
	Shape   Shape
	fortran bool
	code    string // such as "f4"
	size    int    // of an element, in bytes
	big     bool
	decode  func(bits uint64) float64
	data    io.Reader
	bytes   []byte    // scratch
	shared  []float32 // the elements, if they can be used where they are
}

// A Shape holds the length of each axis.
type Shape []int

// String writes the shape as Python does.
func (s Shape) String() string {
	if len(s) == 1 {
		return fmt.Sprintf("(%d,)", s[0])
	}
	return strings.NewReplacer("[", "(", "]", ")", " ", ", ").Replace(fmt.Sprint([]int(s)))
}

// Elements returns the product of the lengths.
func (s Shape) Elements() int {
	n := 1
	for _, length := range s {
		n *= length
	}
	return n
}

var (
	typeField  = regexp.MustCompile(`'descr':\s*'([^']*)'`)
	orderField = regexp.MustCompile(`'fortran_order':\s*(True|False)`)
	shapeField = regexp.MustCompile(`'shape':\s*\(([\d\s,L]*)\)`)
	number     = regexp.MustCompile(`\d+`)
)

func unsigned(bits uint64) float64 { return float64(bits) }

var decoders = map[string]func(bits uint64) float64{
	"b1": unsigned, "u1": unsigned, "u2": unsigned, "u4": unsigned, "u8": unsigned,
	"i1": func(bits uint64) float64 { return float64(int8(bits)) },
	"i2": func(bits uint64) float64 { return float64(int16(bits)) },
	"i4": func(bits uint64) float64 { return float64(int32(bits)) },
	"i8": func(bits uint64) float64 { return float64(int64(bits)) },
	"f2": func(bits uint64) float64 { return float64(float16.Float16Frombits(uint16(bits)).Float32()) },
	"f4": func(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits))) },
	"f8": math.Float64frombits,
}

var errHeader = errors.New("is not a NumPy array of numbers; save it again with NumPy")

// Unknown stands for the length of a stream that has not been measured.
const Unknown = math.MaxInt64

// Open reads the header of a stream of the given length in bytes.
func Open(r io.Reader, length int64) (*Array, error) {
	header, err := readHeader(r)
	if err != nil {
		return nil, errHeader
	}
	dtype, order, lengths := typeField.FindStringSubmatch(header), orderField.FindStringSubmatch(header), shapeField.FindStringSubmatch(header)
	if dtype == nil || order == nil || lengths == nil {
		return nil, errHeader
	}
	var shape Shape
	for _, digits := range number.FindAllString(lengths[1], -1) {
		n, _ := strconv.Atoi(digits) // the largest int, if it overflows
		shape = append(shape, n)
	}
	if length != Unknown {
		length -= int64(len(magic) + 4 + len(header))
	}
	return New(dtype[1], shape, order[1] == "True", r, length)
}

// New returns the array whose elements are in a stream of the given length, with a dtype such as "<f4".
func New(dtype string, shape Shape, fortran bool, data io.Reader, length int64) (*Array, error) {
	code := strings.TrimLeft(dtype, "<>|=")
	a := &Array{Shape: shape, fortran: fortran && len(shape) > 1, code: code, big: strings.HasPrefix(dtype, ">"), decode: decoders[code], data: data}
	if a.decode == nil {
		return nil, fmt.Errorf("has the dtype %q; convert it with astype(numpy.float32)", dtype)
	}
	a.size = int(code[1] - '0')
	bytes := float64(a.size) // a float cannot wrap round
	for _, n := range shape {
		if n < 0 || n > math.MaxInt32 {
			return nil, fmt.Errorf("has an axis of length %d, and the limit is %d", n, math.MaxInt32)
		}
		bytes *= float64(n)
	}
	switch {
	case !(bytes <= float64(min(length, 1<<52))):
		return nil, fmt.Errorf("is too short for its shape %v; save it again", shape)
	case length != Unknown && bytes < float64(length):
		return nil, fmt.Errorf("is too long for its shape %v; save it again", shape)
	}
	return a, nil
}

// InMemory is [New] for elements in memory. [Values] does not copy them if they are float32 in C order already.
func InMemory(dtype string, shape Shape, fortran bool, data []byte) (*Array, error) {
	a, err := New(dtype, shape, fortran, bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	first := unsafe.Pointer(unsafe.SliceData(data))
	if a.code == "f4" && a.big == cpu.IsBigEndian && !a.fortran && uintptr(first)%4 == 0 {
		a.shared = unsafe.Slice((*float32)(first), len(data)/4)
	}
	return a, nil
}

// FitsFloat32 reports whether a float32 holds each value of the array's type exactly.
func (a *Array) FitsFloat32() bool { return a.size <= 2 || a.code == "f4" }

func readHeader(r io.Reader) (string, error) {
	var start struct {
		Magic        [len(magic)]byte
		Major, Minor uint8
		Length       uint16
	}
	if err := binary.Read(r, binary.LittleEndian, &start); err != nil || string(start.Magic[:]) != magic {
		return "", errHeader
	}
	upper := 0
	if start.Major > 1 { // the length has four bytes, but only structured types need the upper two
		upper = 2
	}
	header := make([]byte, upper+int(start.Length))
	_, err := io.ReadFull(r, header)
	return string(header), err
}

// chunk is the number of elements that are converted at a time.
const chunk = 1 << 14

// Values returns the elements in C order.
func Values[T float32 | float64](a *Array) ([]T, error) {
	if shared, _ := any(a.shared).([]T); shared != nil {
		return shared, nil
	}
	all := buffer.Resize[T](nil, a.Shape.Elements())
	for part := range slices.Chunk(all, chunk) {
		if err := read(a, part); err != nil {
			return nil, err
		}
	}
	if err := a.finish(); err != nil {
		return nil, err
	}
	if a.fortran {
		return appendTransposed(make([]T, 0, len(all)), all, a.Shape, 0, 1), nil
	}
	return all, nil
}

// EachRun calls do for each run of n elements in C order, which must divide their number. Unless the array is in
// Fortran order, it holds only a few runs at a time.
func (a *Array) EachRun(n int, do func(run int, values []float64)) error {
	runs := a.Shape.Elements() / n
	if a.fortran {
		all, err := Values[float64](a)
		for run := 0; err == nil && run < runs; run++ {
			do(run, all[run*n:][:n])
		}
		return err
	}
	few := make([]float64, n*min(runs, chunk/n+1))
	for run := 0; run < runs; {
		part := few[:min(len(few), (runs-run)*n)]
		if err := read(a, part); err != nil {
			return err
		}
		for values := range slices.Chunk(part, n) {
			do(run, values)
			run++
		}
	}
	return a.finish()
}

// read fills part with the next elements.
func read[T float32 | float64](a *Array, part []T) error {
	a.bytes = buffer.Resize(a.bytes, len(part)*a.size+8) // each element is loaded as eight bytes, and the decoder sees its own
	bytes, unused := a.bytes, 64-8*a.size
	if _, err := io.ReadFull(a.data, bytes[:len(part)*a.size]); err != nil {
		return damaged(err)
	}
	switch {
	case a.big:
		for k := range part {
			part[k] = T(a.decode(binary.BigEndian.Uint64(bytes[k*a.size:]) >> unused))
		}
	case a.code == "f4": // the commonest case, without a call
		for k := range part {
			part[k] = T(math.Float32frombits(binary.LittleEndian.Uint32(bytes[4*k:])))
		}
	default:
		for k := range part {
			part[k] = T(a.decode(binary.LittleEndian.Uint64(bytes[k*a.size:]) << unused >> unused))
		}
	}
	return nil
}

// finish reads on to the end, where a zip checks its sum.
func (a *Array) finish() error {
	if _, err := io.Copy(io.Discard, a.data); err != nil {
		return damaged(err)
	}
	return nil
}

func damaged(err error) error { return fmt.Errorf("is damaged (%w); save it again", err) }

// appendTransposed appends in C order the Fortran array of shape s that has the elements from[offset + k·stride].
func appendTransposed[T any](to, from []T, s Shape, offset, stride int) []T {
	for k := 0; k < s[0] && len(from) > 0; k++ {
		if len(s) == 1 {
			to = append(to, from[offset+k*stride])
		} else {
			to = appendTransposed(to, from, s[1:], offset+k*stride, stride*s[0])
		}
	}
	return to
}

// Write writes a .npy stream.
func Write[T float32 | int32](w io.Writer, s Shape, data []T) error {
	dtype := "<i4"
	if _, float := any(data).([]float32); float {
		dtype = "<f4"
	}
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %v, }", dtype, s)
	const before = len(magic) + 4
	header += strings.Repeat(" ", max(fileio.NumPyHeader-1-before-len(header), 0)) + "\n"
	if _, err := w.Write(append(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(header))), header...)); err != nil {
		return err
	}
	for part := range slices.Chunk(data, 1<<14) {
		if err := binary.Write(w, binary.LittleEndian, part); err != nil {
			return err
		}
	}
	return nil
}
