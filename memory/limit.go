package memory

import (
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// Default is what one CRF and its solver may take unless a setting says otherwise.
	Default Bytes = 4e9

	// Program is about what a process takes before it reads anything.
	Program Bytes = 32e6
)

// ErrLimit marks the refusal of work that needs more memory than is allowed.
var ErrLimit = errors.New("raise `memory`, or use fewer labels")

// container returns the limit of the process's control group, which Docker, Kubernetes and Slurm set, or 0.
var container = sync.OnceValue(func() Bytes {
	limit, _ := memlimit.FromCgroup() // 0 where there is none
	return Bytes(limit)
})

// Limit returns the most that the process may take: the lesser of given and its container's limit. For each, 0 is no limit.
func Limit(given Bytes) Bytes {
	if outer := container(); outer > 0 && (given == 0 || outer < given) {
		return outer
	}
	return given
}

// Check refuses a need above a limit that is not 0. The message begins with what, such as "640x480 pixels with 64 labels".
func Check(what string, need, limit Bytes) error {
	if limit == 0 || need <= limit {
		return nil
	}
	if limit == container() {
		return fmt.Errorf("%s need about %v, and this container or job is limited to %v: %w", what, need, limit, containerError{})
	}
	return fmt.Errorf("%s need about %v, and the limit is %v: %w", what, need, limit, ErrLimit)
}

// A containerError is [ErrLimit] with other advice.
type containerError struct{}

func (containerError) Error() string { return "give it more memory, or use fewer labels" }
func (containerError) Unwrap() error { return ErrLimit }

// Enforce makes Go's garbage collector keep the whole process within Limit(b), as far as the memory in use allows,
// until restore is called. It never raises the collector's limit.
func (b Bytes) Enforce() (restore func()) {
	before := debug.SetMemoryLimit(-1)
	if limit := Limit(b); limit > Program {
		debug.SetMemoryLimit(min(before, int64(limit-Program)))
	}
	return func() { debug.SetMemoryLimit(before) }
}

// Enforced returns the limit that the collector keeps the heap to, or 0 if there is none.
func Enforced() Bytes {
	if limit := debug.SetMemoryLimit(-1); limit < math.MaxInt64 {
		return Bytes(limit)
	}
	return 0
}

// GridCRF estimates what a CRF over an image takes with its solver.
// It counts, for each pixel, the unaries, a message or flow on each of two edges, and the graph.
func GridCRF(width, height, labels int) Bytes {
	return Bytes(width) * Bytes(height) * Bytes(12*labels+256)
}
