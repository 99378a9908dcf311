package main

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/gotypes"
)

// arm64 is NEON, which avo does not know. It records a routine, gives out registers by a linear scan, and prints it.
type arm64 struct {
	text      strings.Builder
	signature *gotypes.Signature
	code      []instruction
	loops     [][2]int // the first and last instruction of each, inner ones first
	labels    int
}

// An instruction prints itself, given the real number of each of its registers.
type instruction struct {
	registers []register
	print     func(numbers []int) string
}

// A register is an integer or a vector.
type register interface{ pool() []int }

// The spare is V31.
type spare struct{}

// R16 and V31 are kept for use within one step of the abstract machine, and Go reserves R18 and those from R27.
func (integer) pool() []int { return []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} }
func (spare) pool() []int   { return []int{31} }
func (vector) pool() (numbers []int) {
	for i := range 31 {
		numbers = append(numbers, i)
	}
	return numbers
}

// emit records an instruction that Go's assembler knows, with a # in the place of each register's number.
func (m *arm64) emit(text string, registers ...register) {
	m.code = append(m.code, instruction{registers, func(numbers []int) string {
		for _, n := range numbers {
			text = strings.Replace(text, "#", fmt.Sprint(n), 1)
		}
		return text
	}})
}

func (m *arm64) begin(name, signature string) {
	var err error
	if m.signature, err = gotypes.ParseSignature("func" + signature); err != nil {
		panic(err)
	}
	m.code, m.loops, m.labels = nil, nil, 0
	fmt.Fprintf(&m.text, "\n// func %s%s\nTEXT ·%[1]s(SB), NOSPLIT, $0-%[3]d\n", name, signature, m.signature.Bytes())
}

func (m *arm64) end() {
	m.emit("RET")
	last := m.lastUses()
	given := map[register]int{}
	for i, in := range m.code {
		var numbers []int
		for _, r := range in.registers {
			if _, ok := given[r]; !ok {
				free := r.pool()
				for other, n := range given {
					if last[other] >= i && len(other.pool()) == len(r.pool()) {
						free = slices.DeleteFunc(free, func(f int) bool { return f == n })
					}
				}
				given[r] = free[0]
			}
			numbers = append(numbers, given[r])
		}
		line := in.print(numbers)
		if !strings.HasSuffix(line, ":") {
			line = "\t" + line
		}
		m.text.WriteString(line + "\n")
	}
}

// lastUses returns the instruction until which each register is needed. One that enters a loop is needed to its end.
func (m *arm64) lastUses() map[register]int {
	first, last := map[register]int{}, map[register]int{}
	for i, in := range m.code {
		for _, r := range in.registers {
			if _, ok := first[r]; !ok {
				first[r] = i
			}
			last[r] = i
		}
	}
	for _, loop := range m.loops {
		for r := range last {
			if first[r] < loop[0] && last[r] >= loop[0] {
				last[r] = max(last[r], loop[1])
			}
		}
	}
	return last
}

func (m *arm64) assembly() ([]byte, error) {
	return []byte("#include \"textflag.h\"\n" + m.text.String()), nil
}

func frame(t *gotypes.Tuple, name string) string {
	place, err := t.Lookup(name).Resolve()
	if err != nil {
		panic(err)
	}
	return place.Addr.Asm()
}

func (m *arm64) argument(dst integer, name string) {
	m.emit("MOVD "+frame(m.signature.Params(), name)+", R#", dst)
}

func (m *arm64) floatArgument(dst vector, name string) {
	m.emit("MOVWU " + frame(m.signature.Params(), name) + ", R16")
	m.emit("VDUP R16, V#.S4", dst)
}

func (m *arm64) result(name string, src vector) {
	m.emit("FMOVS F#, "+frame(m.signature.Results(), name), src)
}

// access emits an instruction whose text has a %s for the address a, and a # for r.
func (m *arm64) access(text string, a address, r register) {
	if a.scale > 0 {
		m.emit(fmt.Sprintf("ADD R#<<%d, R#, R16", bits.Len(uint(a.scale))-1), a.index, a.base)
		m.emit(fmt.Sprintf(text, fmt.Sprintf("%d(R16)", a.offset)), r)
	} else if operands := fmt.Sprintf(text, fmt.Sprintf("%d(R#)", a.offset)); strings.Index(text, "%") < strings.Index(text, "#") {
		m.emit(operands, a.base, r)
	} else {
		m.emit(operands, r, a.base)
	}
}

func (m *arm64) loadInteger(dst integer, src address) { m.access("MOVD %s, R#", src, dst) }
func (m *arm64) loadOffset(dst integer, src address)  { m.access("MOVW %s, R#", src, dst) }
func (m *arm64) locate(dst integer, a address)        { m.access("MOVD $%s, R#", a, dst) }
func (m *arm64) retreat(p, by integer)                { m.emit("SUB R#, R#", by, p) }
func (m *arm64) prefetch(p integer)                   { m.emit("PRFM (R#), PLDL2KEEP", p) }
func (m *arm64) clear(dst integer)                    { m.emit("MOVD $0, R#", dst) }
func (m *arm64) load(dst vector, src address)         { m.access("FMOVQ %s, F#", src, dst) }
func (m *arm64) store(dst address, src vector)        { m.access("FMOVQ F#, %s", dst, src) }

func (m *arm64) broadcast(dst vector, src address) {
	if src.offset == 0 {
		m.access("VLD1R %s, [V#.S4]", src, dst)
		return
	}
	m.emit(fmt.Sprintf("ADD $%d, R#, R16", src.offset), src.base)
	m.emit("VLD1R (R16), [V#.S4]", dst)
}

func (m *arm64) label(name string) string {
	m.labels++
	return fmt.Sprint(name, m.labels)
}

func (m *arm64) repeat(count integer, body func()) {
	loop, start := m.label("loop"), len(m.code)
	m.emit(loop + ":")
	body()
	m.emit("SUB $1, R#", count)
	m.emit("CBNZ R#, "+loop, count)
	m.loops = append(m.loops, [2]int{start, len(m.code) - 1})
}

func (m *arm64) unlessNegative(x integer, body func()) {
	skip := m.label("skip")
	m.emit("TBNZ $63, R#, "+skip, x)
	body()
	m.emit(skip + ":")
}

func (m *arm64) untilNegative(x integer, body func()) {
	m.unlessNegative(x, func() {
		loop, start := m.label("loop"), len(m.code)
		m.emit(loop + ":")
		body()
		m.emit("TBZ $63, R#, "+loop, x)
		m.loops = append(m.loops, [2]int{start, len(m.code) - 1})
	})
}

func (m *arm64) constant(dst vector, x float32) {
	if x == 0 {
		m.emit("VMOVI $0, V#.B16", dst)
		return
	}
	m.emit(fmt.Sprintf("MOVW $0x%08x, R16", math.Float32bits(x)))
	m.emit("VDUP R16, V#.S4", dst)
}

// words holds the encodings of the instructions that Go's assembler lacks. Their results have four lanes of 32 bits, or eight of 16.
var words = map[string]int{
	"FADD": 0x4e20d400, "FSUB": 0x4ea0d400, "FMUL": 0x6e20dc00, "FDIV": 0x6e20fc00, "FMIN": 0x4ea0f400, "FMAX": 0x4e20f400,
	"FSQRT": 0x6ea1f800, "SCVTF": 0x4e21d800, "FCVTNS": 0x4e21a800, "FCMGT": 0x6ea0e400, "FCMGT0": 0x4ea0c800,
	"SDOT": 0x4e809400, "SMULL": 0x0e20c000, "SMULL2": 0x4e20c000, "ADDP": 0x4e60bc00, "SADALP": 0x4e606800,
	"SQADD": 0x4e600c00, "SQSUB": 0x4e602c00, "MUL": 0x4e609c00, "SMIN": 0x4e606c00, "UMIN": 0x6e606c00, "UMAX": 0x6e606400,
}

// word records one of those, with its result and its one or two operands.
func (m *arm64) word(name string, registers ...register) {
	m.code = append(m.code, instruction{registers, func(numbers []int) string {
		bits, names := words[name], make([]string, len(numbers))
		for i, n := range numbers {
			bits |= n << []int{0, 5, 16}[i]
			names[i] = fmt.Sprint("V", n)
		}
		return fmt.Sprintf("WORD $0x%08x // %s %s", bits, name, strings.Join(names, ", "))
	}})
}

func (m *arm64) operate(o operation, dst, a, b vector) {
	switch o {
	case move:
		m.emit("VMOV V#.B16, V#.B16", a, dst)
	case accumulate:
		m.emit("VFMLA V#.S4, V#.S4, V#.S4", b, a, dst)
	case deduct:
		m.emit("VFMLS V#.S4, V#.S4, V#.S4", b, a, dst)
	case and:
		m.emit("VAND V#.B16, V#.B16, V#.B16", b, a, dst)
	case or:
		m.emit("VORR V#.B16, V#.B16, V#.B16", b, a, dst)
	case toFloat, toInteger, root:
		m.word(map[operation]string{toFloat: "SCVTF", toInteger: "FCVTNS", root: "FSQRT"}[o], dst, a)
	case wherePositive:
		m.word("FCMGT0", spare{}, a)
		m.emit("VAND V31.B16, V#.B16, V#.B16", b, dst)
	case dotPairs:
		m.word("SMULL", spare{}, a, b)
		m.word("SMULL2", dst, a, b)
		m.word("ADDP", dst, spare{}, dst)
	case addHalves:
		m.emit("VADD V#.H8, V#.H8, V#.H8", b, a, dst)
	case accumulateHalves:
		m.word("SADALP", dst, a)
	default:
		names := map[operation]string{
			add: "FADD", subtract: "FSUB", multiply: "FMUL", divide: "FDIV", minimum: "FMIN", maximum: "FMAX", dotBytes: "SDOT",
			addShorts: "SQADD", subtractShorts: "SQSUB", multiplyShorts: "MUL", minimumShorts: "SMIN", minimumUnsigned: "UMIN", maximumUnsigned: "UMAX",
		}
		m.word(names[o], dst, a, b)
	}
}

func (m *arm64) whereGreater(dst, a, b, value vector) {
	m.word("FCMGT", spare{}, a, b)
	m.emit("VBIT V31.B16, V#.B16, V#.B16", value, dst)
}

func (m *arm64) shift(dst, src vector, bits int) {
	if bits < 0 {
		m.emit(fmt.Sprintf("VUSHR $%d, V#.S4, V#.S4", -bits), src, dst)
	} else {
		m.emit(fmt.Sprintf("VSHL $%d, V#.S4, V#.S4", bits), src, dst)
	}
}

func (m *arm64) mix(x mix, dst, a, b vector) {
	name, half, lanes := map[mixKind]string{trade: "VTRN", zip: "VZIP", unzip: "VUZP"}[x.kind], 1, "S4"
	if x.second {
		half = 2
	}
	if x.distance == 2 {
		lanes = "D2"
	}
	m.emit(fmt.Sprintf("%s%d V#.%[3]s, V#.%[3]s, V#.%[3]s", name, half, lanes), b, a, dst)
}

func (m *arm64) exchange(dst, src vector, distance int) {
	if distance == 1 {
		m.emit("VREV64 V#.S4, V#.S4", src, dst)
	} else {
		m.emit("VEXT $8, V#.B16, V#.B16, V#.B16", src, src, dst)
	}
}
