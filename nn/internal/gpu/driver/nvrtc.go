//go:build !nogpu && linux && (amd64 || arm64)

package driver

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/liftcrf/liftcrf/internal/fileio"
)

// Cubin compiles CUDA C for an architecture, such as 90 for sm_90. It needs NVRTC, but no GPU.
func Cubin(source string, architecture int) ([]byte, error) {
	rtc, err := load("libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2")
	if err != nil {
		return nil, fmt.Errorf("NVRTC is not installed: put the folder of the CUDA toolkit's libnvrtc in LD_LIBRARY_PATH: %w", err)
	}
	rtc.explain = func(int32) error { return fmt.Errorf("NVRTC cannot compile the kernels for sm_%d", architecture) }
	var program uintptr
	if err := rtc.call("nvrtcCreateProgram", uintptr(pointer(&program)), uintptr(pointer(cString(source))), uintptr(pointer(cString("kernels.cu"))), 0, 0, 0); err != nil {
		return nil, err
	}
	defer func() { _ = rtc.call("nvrtcDestroyProgram", uintptr(pointer(&program))) }()
	get := func(function string) ([]byte, error) {
		var size uintptr
		if err := rtc.call(function+"Size", program, uintptr(pointer(&size))); err != nil {
			return nil, err
		}
		data := make([]byte, size+1)
		return data[:size], rtc.call(function, program, uintptr(pointer(&data[0])))
	}
	option := cString(fmt.Sprint("--gpu-architecture=sm_", architecture))
	if err := rtc.call("nvrtcCompileProgram", program, 1, uintptr(pointer(&option))); err != nil {
		log, _ := get("nvrtcGetProgramLog")
		return nil, fmt.Errorf("%w\n%.2000s", err, goString(log))
	}
	return get("nvrtcGetCUBIN")
}

// withCubin calls use with the compiled kernels. It keeps those that were of use in the user's cache, followed by their hash,
// since a driver trusts what it is given.
func withCubin(source string, architecture int, use func(cubin []byte) error) error {
	folder, noCache := os.UserCacheDir()
	path := filepath.Join(folder, "liftcrf", fmt.Sprintf("%.12x-sm_%d.cubin", sha256.Sum256([]byte(source)), architecture))
	stored, err := os.ReadFile(path)
	if end := len(stored) - sha256.Size; cmp.Or(noCache, err) == nil && end > 0 && sha256.Sum256(stored[:end]) == [sha256.Size]byte(stored[end:]) {
		if use(stored[:end]) == nil {
			return nil
		}
	}
	cubin, err := Cubin(source, architecture)
	if err != nil {
		return err
	}
	if err := use(cubin); err != nil {
		return errors.Join(errors.New("the driver does not take NVRTC's kernels, and may be older than NVRTC"), err)
	}
	if hash := sha256.Sum256(cubin); noCache == nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = fileio.WriteBytes(path, append(cubin, hash[:]...)) // or the next run compiles again
	}
	return nil
}
