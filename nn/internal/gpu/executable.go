package gpu

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/nn/internal/gpu/driver"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// Load implements [op.Backend]. The machine has the parameters already.
func (m *Machine) Load(p *op.Program, _ map[string][]float32) op.Executable {
	b := newBuilder()
	m.translate(b, p).postponeReadout()
	return m.assemble(b)
}

// A Lesson is a program that computes some parameters' gradients.
type Lesson struct {
	Program   *op.Program
	Gradients map[string]*op.Array
}

// LoadLessons returns what runs them all in the same launches, and adds their gradients to the machine's, in order.
// A run that fails on the host adds nothing.
func (m *Machine) LoadLessons(lessons ...Lesson) op.Executable {
	b := newBuilder()
	var translations []*translation
	for _, l := range lessons {
		translations = append(translations, m.translate(b, l.Program))
	}
	b.stage++
	var checks []*array
	for _, name := range m.order {
		gradient := m.parameters[name].gradient
		total := gradient
		for i, l := range lessons {
			if own := translations[i].array(l.Gradients[name]); own != nil {
				total = b.plus(total, own)
			}
		}
		if total != gradient {
			b.store(gradient, total)
			zeros := b.scale(total, 0).as(total.shape[0], total.size/total.shape[0]) // or NaN
			checks = append(checks, b.sum(zeros, 1))
		}
	}
	check := b.sum(b.join(0, checks...), 0)
	for _, t := range translations {
		t.postponeReadout()
	}
	b.callHost(nil, []*array{check}, func() error {
		m.finite = m.finite && check.copy[0] == 0
		return nil
	}).stage = lastStage
	e := m.assemble(b)
	e.learns = true
	return e
}

// store copies x to a place in the state.
func (b *builder) store(place, x *array) {
	in := inRows("AFFINE", x.shape, x.size, []*array{x, x}, 1, 1, bits(1), 0)
	in.outputs = []*value{{size: place.size, offset: place.offset}}
	b.add(in)
}

// An executable is a schedule, as sections that take turns on the device and on the host.
type executable struct {
	machine  *Machine
	sections []*section
	code     []int32
	size     int  // of its arena
	learns   bool // it adds to the gradient

	copied  []*value // to or from the host
	staging *staging

	*loaded
}

// A staging is the host's memory for the copies of one run at a time.
type staging struct {
	numbers []float32
	busy    int // the device may read them until the machine has waited so often
}

// loaded is freed when its executable is collected.
type loaded struct {
	buffer     driver.Buffer // of the code
	recordings []driver.Recording
	arena      int // which of the machine's they were recorded for
}

// A section is some launches, and the steps on the host that follow them.
type section struct {
	launches      []driver.Launch
	reads, writes []*value
	steps         []func() error
}

func (m *Machine) assemble(b *builder) *executable {
	launches := schedule(b.instructions)
	e := &executable{machine: m, size: max(place(launches), 1), sections: []*section{{}}, code: []int32{0}, staging: &m.staging, loaded: &loaded{}}
	onDevice := map[*value]bool{}
	for _, l := range launches {
		for _, in := range l.instructions() {
			for _, v := range in.inputs {
				onDevice[v] = onDevice[v] || l.kernel != host
			}
		}
	}
	for _, l := range launches {
		s := e.sections[len(e.sections)-1]
		if l.kernel == host {
			e.addSteps(s, l.instructions(), onDevice)
			e.sections = append(e.sections, &section{})
			continue
		}
		own := driver.Launch{Kernel: string(l.kernel), Threads: l.kernel.threads(m.device)}
		e.code, own.Table, own.Groups = l.encode(e.code)
		s.launches = append(s.launches, own)
	}
	device := m.device
	runtime.AddCleanup(e, func(held *loaded) {
		held.forget()
		device.Free(held.buffer)
	}, e.loaded)
	return e
}

// addSteps also notes which of their values must be read or written.
func (e *executable) addSteps(s *section, steps []*instruction, onDevice map[*value]bool) {
	for _, in := range steps {
		s.steps = append(s.steps, in.run)
		for _, v := range in.inputs {
			if !slices.Contains(e.copied, v) {
				s.reads = append(s.reads, v)
				e.copied = append(e.copied, v)
			}
		}
		for _, v := range in.outputs {
			if onDevice[v] {
				s.writes = append(s.writes, v)
			}
		}
		e.copied = append(e.copied, in.outputs...)
	}
}

func (l *loaded) forget() {
	for _, r := range l.recordings {
		r.Free()
	}
	l.recordings, l.arena = nil, 0
}

// prepare finds memory, and records the launches unless they are recorded for that arena.
func (e *executable) prepare() (err error) {
	m := e.machine
	if err := m.reserve(e.size); err != nil {
		return err
	}
	if e.buffer == 0 {
		if e.buffer, err = m.allocate(len(e.code)); err != nil {
			return err
		}
		if err := m.do(func() error { return errors.Join(m.device.Write(e.buffer, 0, bytesOf(e.code)), m.device.Wait()) }); err != nil {
			return err
		}
		e.code = nil
	}
	return m.do(func() error {
		if e.arena == m.arenas {
			return nil
		}
		e.forget()
		for _, s := range e.sections {
			r, err := m.device.Record(s.launches, [3]driver.Buffer{e.buffer, m.state, m.arena})
			if err != nil {
				return err
			}
			e.recordings = append(e.recordings, r)
		}
		e.arena = m.arenas
		return nil
	})
}

// Run implements [op.Executable]. It returns before the device is done, unless the host reads a result.
func (e *executable) Run(ctx context.Context, _ int) error {
	m := e.machine
	if err := errors.Join(ctx.Err(), e.prepare()); err != nil {
		return err
	}
	if m.waits < e.staging.busy {
		if err := m.wait(); err != nil {
			return err
		}
	}
	defer e.staging.lend(e.copied)()
	m.zero = m.zero && !e.learns
	for i, s := range e.sections {
		if err := e.take(s, e.recordings[i]); err != nil {
			return err
		}
	}
	return nil
}

// lend gives each value its copy, and returns the function that takes them back.
func (s *staging) lend(values []*value) func() {
	size := 0
	for _, v := range values {
		size += v.size
	}
	s.numbers = buffer.Resize(s.numbers, size)
	rest := s.numbers
	for _, v := range values {
		v.copy, rest = rest[:v.size:v.size], rest[v.size:]
	}
	return func() {
		for _, v := range values {
			v.copy = nil
		}
	}
}

func (e *executable) take(s *section, launches driver.Recording) error {
	m := e.machine
	err := m.do(launches.Run)
	for _, v := range s.reads {
		err = m.transfer(m.device.Read, v.offset, v.copy)
	}
	if len(s.reads) > 0 {
		err = m.wait()
	}
	for i := 0; err == nil && i < len(s.steps); i++ {
		err = s.steps[i]()
	}
	for i := 0; err == nil && i < len(s.writes); i++ {
		err = m.transfer(m.device.Write, s.writes[i].offset, s.writes[i].copy)
		e.staging.busy = m.waits + 1
	}
	return err
}
