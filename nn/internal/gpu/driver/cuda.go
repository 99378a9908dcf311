//go:build !nogpu && linux && (amd64 || arm64)

package driver

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync"
)

// From cuda.h.
const (
	cuComputeCapabilityMajor = 75
	cuComputeCapabilityMinor = 76
	cuStreamNonBlocking      = 1
	cuCaptureModeRelaxed     = 2
)

type cuDevice struct {
	*library
	name                    string
	context, stream, module uintptr
	turn                    sync.Mutex // a capture must have the stream to itself
}

func explainCUDA(status int32) error {
	switch status {
	case 2: // CUDA_ERROR_OUT_OF_MEMORY
		return ErrMemory
	case 100: // CUDA_ERROR_NO_DEVICE
		return errors.New("NVIDIA's driver finds no GPU")
	}
	return errors.New("CUDA reports an error")
}

func openCUDA(index int, source Source) (Device, error) {
	cu, err := load("libcuda.so.1")
	if err != nil {
		return nil, fmt.Errorf("NVIDIA's driver is not installed: %w", err)
	}
	cu.explain = explainCUDA
	var count int32
	if err := cmp.Or(cu.call("cuInit", 0), cu.call("cuDeviceGetCount", uintptr(pointer(&count)))); err != nil {
		return nil, err
	}
	ids, names := make([]int32, count), make([]string, count)
	for i := range ids {
		var name [256]byte
		err = cmp.Or(err, cu.call("cuDeviceGet", uintptr(pointer(&ids[i])), uintptr(i)))
		err = cmp.Or(err, cu.call("cuDeviceGetName", uintptr(pointer(&name)), uintptr(len(name)), uintptr(ids[i])))
		names[i] = goString(name[:])
	}
	if err := cmp.Or(err, checkIndex(index, names)); err != nil {
		return nil, err
	}
	d, id := &cuDevice{library: cu, name: names[index]}, uintptr(ids[index])
	var major, minor int32
	err = cmp.Or(
		cu.call("cuDeviceGetAttribute", uintptr(pointer(&major)), cuComputeCapabilityMajor, id),
		cu.call("cuDeviceGetAttribute", uintptr(pointer(&minor)), cuComputeCapabilityMinor, id),
		cu.call("cuDevicePrimaryCtxRetain", uintptr(pointer(&d.context)), id))
	if err != nil {
		return nil, err
	}
	if err := d.once("cuStreamCreate", uintptr(pointer(&d.stream)), cuStreamNonBlocking); err != nil {
		return nil, err
	}
	return d, withCubin(source(d.Threads()), int(10*major+minor), func(cubin []byte) error {
		return d.once("cuModuleLoadData", uintptr(pointer(&d.module)), uintptr(pointer(&cubin[0])))
	})
}

// inContext does some work with the device's context, which belongs to a thread. It leaves the thread with the context that it had,
// which may be that of a program that has loaded the C library.
func (d *cuDevice) inContext(work func() error) error {
	d.turn.Lock()
	defer d.turn.Unlock()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := d.call("cuCtxPushCurrent_v2", d.context); err != nil {
		return err
	}
	var popped uintptr
	return cmp.Or(work(), d.call("cuCtxPopCurrent_v2", uintptr(pointer(&popped))))
}

// once makes one call in the device's context.
//
//go:uintptrescapes
func (d *cuDevice) once(name string, arguments ...uintptr) error {
	return d.inContext(func() error { return d.call(name, arguments...) })
}

func (d *cuDevice) Name() string { return d.name }

func (*cuDevice) Threads() int { return 512 }

func (d *cuDevice) Allocate(bytes int) (Buffer, error) {
	var b Buffer
	if err := d.once("cuMemAlloc_v2", uintptr(pointer(&b)), uintptr(bytes)); err != nil {
		return 0, err
	}
	return b, nil
}

// Free waits first, since work that is queued may use the memory.
func (d *cuDevice) Free(b Buffer) {
	if b != 0 && d.Wait() == nil {
		_ = d.once("cuMemFree_v2", uintptr(b)) // nothing could be done about it
	}
}

func (d *cuDevice) Write(to Buffer, offset int, data []byte) error {
	return d.once("cuMemcpyHtoDAsync_v2", uintptr(to)+uintptr(offset), uintptr(pointer(&data[0])), uintptr(len(data)), d.stream)
}

func (d *cuDevice) Read(from Buffer, offset int, data []byte) error {
	return d.once("cuMemcpyDtoHAsync_v2", uintptr(pointer(&data[0])), uintptr(from)+uintptr(offset), uintptr(len(data)), d.stream)
}

func (d *cuDevice) Wait() error { return d.once("cuStreamSynchronize", d.stream) }

// A cuGraph replays its launches with one call.
type cuGraph struct {
	device     *cuDevice
	executable uintptr // 0 if there are none
}

func (d *cuDevice) Record(launches []Launch, buffers [3]Buffer) (Recording, error) {
	g := &cuGraph{device: d}
	if len(launches) == 0 {
		return g, nil
	}
	return g, d.inContext(func() error {
		kernels := make([]uintptr, len(launches))
		for i, l := range launches { // this may load a kernel, which is no work for a capture
			if err := d.call("cuModuleGetFunction", uintptr(pointer(&kernels[i])), d.module, uintptr(pointer(cString(l.Kernel)))); err != nil {
				return err
			}
		}
		err := d.call("cuStreamBeginCapture_v2", d.stream, cuCaptureModeRelaxed)
		if err != nil {
			return err
		}
		for i, l := range launches {
			table := int32(l.Table)
			arguments := [...]pointer{pointer(&buffers[0]), pointer(&buffers[1]), pointer(&buffers[2]), pointer(&table)}
			err = cmp.Or(err, d.call("cuLaunchKernel", kernels[i], uintptr(l.Groups), 1, 1, uintptr(l.Threads), 1, 1, 0, d.stream, uintptr(pointer(&arguments)), 0))
		}
		var graph uintptr
		if err := cmp.Or(err, d.call("cuStreamEndCapture", d.stream, uintptr(pointer(&graph)))); err != nil {
			return err
		}
		return cmp.Or(d.call("cuGraphInstantiateWithFlags", uintptr(pointer(&g.executable)), graph, 0), d.call("cuGraphDestroy", graph))
	})
}

func (g *cuGraph) Run() error {
	if g.executable == 0 {
		return nil
	}
	return g.device.once("cuGraphLaunch", g.executable, g.device.stream)
}

func (g *cuGraph) Free() {
	if g.executable != 0 {
		_ = g.device.once("cuGraphExecDestroy", g.executable) // nothing could be done about it
	}
}
