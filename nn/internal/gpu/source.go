package gpu

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/nn/internal/gpu/driver"
)

// A kernel is named as in the source.
type kernel string

const (
	rows     kernel = "rows"
	convolve kernel = "convolve"
	send     kernel = "send"
	sendBack kernel = "send_back"
	host     kernel = "host" // is Go
)

// threads returns how many a group has.
func (k kernel) threads(device driver.Device) int {
	switch k {
	case rows:
		return device.Threads()
	case convolve:
		return convolveThreads
	}
	return chainThreads
}

// An opcode says what an instruction does. It is named as in the source.
type opcode string

var opcodes = []opcode{
	"END", "AFFINE", "CLAMP", "INSIDE", "EXP", "LOG", "RECIPROCAL", "INVERSE_ROOT", "RELU", "TANH", "RELU_SLOPE", "TANH_SLOPE", "PLUS", "MINUS", "TIMES",
	"RESAMPLE", "JOIN", "PERMUTE", "COUNT", "TOP", "TAKE", "PUT", "LOOKUP", "CORRELATE", "CORRELATE_LEFT", "CORRELATE_RIGHT",
	"ADAM", "MOMENTUM", "NESTEROV", "CONVOLVE", "FILTER_GRADIENT",
}

// number returns that of the opcode, or -1 for none.
func (o opcode) number() int { return slices.Index(opcodes, o) }

// The tiles are the same on every device. The kernel convolve is written for just these.
const (
	vector                           = 4
	tileRows, tileColumns, tileDepth = 64, 16, 16
	convolveThreads                  = tileRows * tileColumns / (vector * vector)
	chainThreads                     = 64
	mostLabels                       = 1024 // of a chain, whose numbers lie in local memory
)

//go:embed kernels
var files embed.FS

// Source returns that of all kernels, for a device on which rows has groups of so many threads. No result depends on that number.
func Source(rowThreads int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "enum { TILE_ROWS = %d, TILE_COLUMNS = %d, TILE_DEPTH = %d, MOST_LABELS = %d };\n", tileRows, tileColumns, tileDepth, mostLabels)
	fmt.Fprintf(&text, "#define ROW_THREADS %d\n#define CONVOLVE_THREADS %d\n#define CHAIN_THREADS %d\n", rowThreads, convolveThreads, chainThreads)
	for i, name := range opcodes {
		fmt.Fprintf(&text, "#define %s %d\n", name, i)
	}
	for _, name := range []string{"common", "rows", "convolve", "chains"} {
		file, _ := files.ReadFile("kernels/" + name + ".cl") // it is embedded
		text.Write(file)
	}
	return text.String()
}
