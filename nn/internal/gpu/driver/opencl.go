//go:build !nogpu && linux && (amd64 || arm64)

package driver

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// From CL/cl.h.
const (
	clDeviceTypeCPU   = 2
	clDeviceTypeAll   = 0xffffffff
	clDeviceType      = 0x1000
	clDeviceName      = 0x102b
	clProgramBuildLog = 0x1183
	clMemReadWrite    = 1
)

type clDevice struct {
	*library
	name                        string
	isCPU                       bool
	id, context, queue, program uintptr

	launching sync.Mutex // a kernel holds its arguments
	kernels   map[string]uintptr
}

func explainOpenCL(status int32) error {
	switch status {
	case -4, -6, -61: // CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_INVALID_BUFFER_SIZE
		return ErrMemory
	case -1001: // CL_PLATFORM_NOT_FOUND_KHR
		return errors.New("no OpenCL driver is installed")
	}
	return errors.New("OpenCL reports an error")
}

// listOpenCL returns the devices of all platforms, with the GPUs first.
func listOpenCL(cl *library) (devices []*clDevice, err error) {
	var platforms, ids [64]uintptr
	var platformCount, count uint32
	if err := cl.call("clGetPlatformIDs", uintptr(len(platforms)), uintptr(pointer(&platforms)), uintptr(pointer(&platformCount))); err != nil {
		return nil, err
	}
	for _, platform := range platforms[:min(int(platformCount), len(platforms))] {
		if cl.call("clGetDeviceIDs", platform, clDeviceTypeAll, uintptr(len(ids)), uintptr(pointer(&ids)), uintptr(pointer(&count))) != nil {
			continue // a driver whose card is absent
		}
		for _, id := range ids[:min(int(count), len(ids))] {
			var name [1024]byte
			var kind uint64
			err = cmp.Or(err,
				cl.call("clGetDeviceInfo", id, clDeviceName, uintptr(len(name)), uintptr(pointer(&name)), 0),
				cl.call("clGetDeviceInfo", id, clDeviceType, 8, uintptr(pointer(&kind)), 0))
			devices = append(devices, &clDevice{library: cl, name: goString(name[:]), isCPU: kind&clDeviceTypeCPU != 0, id: id})
		}
	}
	if len(devices) == 0 {
		return nil, errors.New("no OpenCL driver has a device")
	}
	slices.SortStableFunc(devices, func(a, b *clDevice) int { return b.Threads() - a.Threads() })
	return devices, err
}

func openCL(index int, source Source) (Device, error) {
	cl, err := load("libOpenCL.so.1")
	if err != nil {
		return nil, fmt.Errorf("OpenCL is not installed: %w", err)
	}
	cl.explain = explainOpenCL
	devices, err := listOpenCL(cl)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, d := range devices {
		names = append(names, d.name)
	}
	if err := checkIndex(index, names); err != nil {
		return nil, err
	}
	d := devices[index]
	d.kernels = map[string]uintptr{}
	if d.context, err = d.create("clCreateContext", 0, 1, uintptr(pointer(&d.id)), 0, 0); err != nil {
		return nil, err
	}
	if d.queue, err = d.create("clCreateCommandQueue", d.context, d.id, 0); err != nil {
		return nil, err
	}
	return d, d.compile(source(d.Threads()))
}

// create calls a function that returns a handle, and writes its status to a last argument.
//
//go:uintptrescapes
func (d *clDevice) create(name string, arguments ...uintptr) (uintptr, error) {
	var status int32
	handle, err := d.withStatus(name, arguments, uintptr(pointer(&status)))
	return handle, cmp.Or(err, d.check(name, status))
}

//go:uintptrescapes
func (d *clDevice) withStatus(name string, arguments []uintptr, status uintptr) (uintptr, error) {
	return d.result(name, append(arguments, status)...)
}

// compile leaves it to the driver to cache the result.
func (d *clDevice) compile(source string) (err error) {
	text := cString(source)
	if d.program, err = d.create("clCreateProgramWithSource", d.context, 1, uintptr(pointer(&text)), 0); err != nil {
		return err
	}
	if err = d.call("clBuildProgram", d.program, 1, uintptr(pointer(&d.id)), uintptr(pointer(cString("-cl-std=CL1.2 -w"))), 0, 0); err == nil {
		return nil
	}
	log := make([]byte, 1<<20)
	_ = d.call("clGetProgramBuildInfo", d.program, d.id, clProgramBuildLog, uintptr(len(log)), uintptr(pointer(&log[0])), 0) // or it stays empty
	return fmt.Errorf("%s cannot compile the kernels: %w\n%.2000s", d.name, err, goString(log))
}

func (d *clDevice) Name() string { return d.name }

// Threads returns what every GPU allows. A CPU takes a group's threads in turn, so idle ones cost it time.
func (d *clDevice) Threads() int {
	if d.isCPU {
		return 4
	}
	return 256
}

func (d *clDevice) Allocate(bytes int) (Buffer, error) {
	handle, err := d.create("clCreateBuffer", d.context, clMemReadWrite, uintptr(bytes), 0)
	return Buffer(handle), err
}

func (d *clDevice) Free(b Buffer) {
	if b != 0 {
		_ = d.call("clReleaseMemObject", uintptr(b)) // nothing could be done about it
	}
}

func (d *clDevice) Write(to Buffer, offset int, data []byte) error {
	return d.call("clEnqueueWriteBuffer", d.queue, uintptr(to), 0, uintptr(offset), uintptr(len(data)), uintptr(pointer(&data[0])), 0, 0, 0)
}

func (d *clDevice) Read(from Buffer, offset int, data []byte) error {
	return d.call("clEnqueueReadBuffer", d.queue, uintptr(from), 0, uintptr(offset), uintptr(len(data)), uintptr(pointer(&data[0])), 0, 0, 0)
}

func (d *clDevice) Wait() error { return d.call("clFinish", d.queue) }

// A clRecording is only a list, since OpenCL 1.2 has no graphs.
type clRecording struct {
	device   *clDevice
	launches []Launch
	buffers  [3]Buffer
}

func (d *clDevice) Record(launches []Launch, buffers [3]Buffer) (Recording, error) {
	return &clRecording{d, launches, buffers}, nil
}

func (*clRecording) Free() {}

func (r *clRecording) Run() error {
	r.device.launching.Lock()
	defer r.device.launching.Unlock()
	for _, l := range r.launches {
		if err := r.device.launch(l, &r.buffers); err != nil {
			return err
		}
	}
	return r.device.call("clFlush", r.device.queue)
}

func (d *clDevice) launch(l Launch, buffers *[3]Buffer) (err error) {
	if d.kernels[l.Kernel] == 0 {
		if d.kernels[l.Kernel], err = d.create("clCreateKernel", d.program, uintptr(pointer(cString(l.Kernel)))); err != nil {
			return err
		}
	}
	kernel, table, all := d.kernels[l.Kernel], int32(l.Table), l.Groups*l.Threads
	for i := range buffers {
		err = cmp.Or(err, d.call("clSetKernelArg", kernel, uintptr(i), 8, uintptr(pointer(&buffers[i]))))
	}
	if err := cmp.Or(err, d.call("clSetKernelArg", kernel, uintptr(len(buffers)), 4, uintptr(pointer(&table)))); err != nil {
		return err
	}
	return d.call("clEnqueueNDRangeKernel", d.queue, kernel, 1, 0, uintptr(pointer(&all)), uintptr(pointer(&l.Threads)), 0, 0, 0)
}
