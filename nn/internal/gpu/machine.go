// Package gpu is the back end that runs programs of ops on a GPU, in float32.
//
// A builder turns each op into instructions for four kernels, which serve every shape. A schedule gathers those into few launches.
// The weights, their gradient and the optimiser's moments stay on the device. Package driver binds CUDA and OpenCL.
package gpu

import (
	"fmt"
	"math"
	"runtime"
	"unsafe"

	"github.com/liftcrf/liftcrf/nn/internal/cpu"
	"github.com/liftcrf/liftcrf/nn/internal/gpu/driver"
	"github.com/liftcrf/liftcrf/nn/internal/layer"
)

// A Parameter is one of a network's. They lie one after another in each [Part].
type Parameter struct {
	Name     string
	Shape    []int
	IsFilter bool
}

// A Part is one of those of a machine's state.
type Part int

// The parts. Each has a number for each weight, but the moments may have two.
const (
	Weights Part = iota
	Gradient
	Moments
	parts = 4
)

// A Machine holds one network's state on a device, and runs its programs, one at a time.
type Machine struct {
	device     driver.Device
	host       cpu.Machine
	order      []string
	parameters map[string]parameter
	weights    int

	*memory
	arenaSize int
	arenas    int // allocated so far
	staging   staging
	updates   map[Rule]*update

	zero, finite bool  // of the gradient
	waits        int   // so far
	failure      error // after which the state is unknown
}

// A parameter is its places in the state.
type parameter struct {
	weights, gradient *array
	first             int // among the weights
	isFilter          bool
}

// memory is freed when its machine is collected.
type memory struct{ state, arena driver.Buffer }

// NewMachine returns one whose weights must be written before it runs anything.
func NewMachine(device driver.Device, parameters []Parameter) (*Machine, error) {
	m := &Machine{device: device, parameters: map[string]parameter{}, memory: &memory{}, updates: map[Rule]*update{}}
	for _, p := range parameters {
		m.weights += sizeOf(p.Shape)
	}
	first := 0
	for _, p := range parameters {
		m.order = append(m.order, p.Name)
		m.parameters[p.Name] = parameter{m.inState(Weights, first, p.Shape), m.inState(Gradient, first, p.Shape), first, p.IsFilter}
		first += sizeOf(p.Shape)
	}
	runtime.AddCleanup(m, func(held *memory) {
		device.Free(held.state)
		device.Free(held.arena)
	}, m.memory)
	var err error
	m.state, err = m.allocate(parts * m.weights)
	return m, err
}

func (m *Machine) inState(part Part, first int, shape []int) *array {
	return &array{value: &value{size: sizeOf(shape), offset: ^(int(part)*m.weights + first)}, shape: shape}
}

func (m *Machine) allocate(numbers int) (buffer driver.Buffer, err error) {
	err = driver.ErrMemory
	if numbers <= math.MaxInt32 { // offsets have 32 bits
		buffer, err = m.device.Allocate(4 * numbers)
	}
	if err != nil {
		return 0, fmt.Errorf("%s cannot give the %d MB that are needed: %w", m.device.Name(), 4*numbers/1e6+1, err)
	}
	return buffer, nil
}

// reserve makes the arena large enough. It holds nothing between two runs.
func (m *Machine) reserve(size int) (err error) {
	if size <= m.arenaSize {
		return nil
	}
	if err := m.wait(); err != nil {
		return err
	}
	m.device.Free(m.arena)
	m.arenaSize = 0
	if m.arena, err = m.allocate(size); err == nil {
		m.arenaSize = size
		m.arenas++
	}
	return err
}

// do gives the device some work, unless it has failed before.
func (m *Machine) do(work func() error) error {
	if m.failure == nil {
		if err := work(); err != nil {
			m.failure = fmt.Errorf("%s has failed: %w", m.device.Name(), err)
		}
	}
	return m.failure
}

func (m *Machine) wait() error {
	m.waits++
	return m.do(m.device.Wait)
}

// transfer queues a copy to or from the device. The numbers must stay as they are until the next wait.
func (m *Machine) transfer(how func(driver.Buffer, int, []byte) error, offset int, numbers []float32) error {
	buffer := m.arena
	if offset < 0 {
		buffer, offset = m.state, ^offset
	}
	return m.do(func() error { return how(buffer, 4*offset, bytesOf(numbers)) })
}

func bytesOf[T float32 | int32](numbers []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&numbers[0])), 4*len(numbers))
}

// Write replaces a part of the state.
func (m *Machine) Write(part Part, numbers []float32) error {
	if part == Gradient {
		m.zero, m.finite = false, layer.Finite(numbers)
	}
	return m.exchange(m.device.Write, part, numbers)
}

// Read copies a part of the state. Once the device has failed, it always returns that error.
func (m *Machine) Read(part Part, numbers []float32) error {
	return m.exchange(m.device.Read, part, numbers)
}

func (m *Machine) exchange(how func(driver.Buffer, int, []byte) error, part Part, numbers []float32) error {
	defer runtime.KeepAlive(numbers)
	if err := m.transfer(how, ^(int(part) * m.weights), numbers); err != nil {
		return err
	}
	return m.wait()
}

// ZeroGradient costs nothing after a step, which has done that.
func (m *Machine) ZeroGradient() {
	if !m.zero {
		m.zero = m.Write(Gradient, make([]float32, m.weights)) == nil // the next call reports a failure
	}
}

// GradientIsFinite needs no wait, since each run that adds to the gradient reads the answer with its own results.
func (m *Machine) GradientIsFinite() bool { return m.finite }
