// Package driver binds CUDA and OpenCL, whose libraries it loads at run time, with no cgo. The build tag nogpu leaves them out.
package driver

import "errors"

// A Device takes its work in order. Only Wait waits for it, and until then the bytes of a copy must stay alive and untouched.
// It is safe for concurrent use.
type Device interface {
	Name() string
	Threads() int // that suit a group, where the kernel has the choice

	Allocate(bytes int) (Buffer, error)
	Free(Buffer) // of 0, it does nothing
	Write(to Buffer, offset int, data []byte) error
	Read(from Buffer, offset int, data []byte) error

	// Record prepares some launches, of which there may be none. Each kernel takes the buffers and then its launch's table.
	Record(launches []Launch, buffers [3]Buffer) (Recording, error)
	Wait() error
}

// A Buffer is memory on a device.
type Buffer uintptr

// A Launch runs a kernel on so many groups of so many threads.
type Launch struct {
	Kernel                 string
	Groups, Threads, Table int
}

// A Recording is launches that can be run again and again.
type Recording interface {
	Run() error
	Free()
}

// A Source returns that of the kernels, for a device's [Device.Threads].
type Source func(threads int) string

// ErrMemory says that a device has too little.
var ErrMemory = errors.New("it has too little memory")
