//go:build !nogpu && linux && (amd64 || arm64)

package driver

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Open returns a device of the API cuda or opencl, and compiles the kernels for it.
func Open(api string, index int, source Source) (Device, error) {
	if api == "cuda" {
		return openCUDA(index, source)
	}
	return openCL(index, source)
}

// A library has C functions that take integers and pointers.
type library struct {
	handle  uintptr
	symbols sync.Map
	explain func(status int32) error
}

// load opens the first of some files that the system's loader finds.
func load(files ...string) (*library, error) {
	var reasons []string
	for _, file := range files {
		handle, err := purego.Dlopen(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
		if err == nil {
			return &library{handle: handle}, nil
		}
		reasons = append(reasons, err.Error())
	}
	return nil, fmt.Errorf("%s", strings.Join(reasons, "; "))
}

// result calls a function, and returns what it does.
//
//go:uintptrescapes
func (l *library) result(name string, arguments ...uintptr) (uintptr, error) {
	function, found := l.symbols.Load(name)
	if !found {
		address, err := purego.Dlsym(l.handle, name)
		if err != nil {
			return 0, fmt.Errorf("the library is too old: %w", err)
		}
		function, _ = l.symbols.LoadOrStore(name, address)
	}
	result, _, _ := purego.SyscallN(function.(uintptr), arguments...)
	return result, nil
}

// call calls a function that returns a status.
//
//go:uintptrescapes
func (l *library) call(name string, arguments ...uintptr) error {
	status, err := l.result(name, arguments...)
	if err != nil {
		return err
	}
	return l.check(name, int32(status))
}

func (l *library) check(name string, status int32) error {
	if status == 0 {
		return nil
	}
	return fmt.Errorf("%w (%s returned %d)", l.explain(status), name, status)
}

type pointer = unsafe.Pointer

func cString(s string) *byte { return &append([]byte(s), 0)[0] }

func goString(b []byte) string {
	b, _, _ = bytes.Cut(b, []byte{0})
	return strings.TrimSpace(string(b))
}

func checkIndex(index int, names []string) error {
	if index >= len(names) {
		return fmt.Errorf("the devices are numbered from 0, and are: %s", strings.Join(names, "; "))
	}
	return nil
}
