//go:build !amd64

package crfkernel

import "github.com/liftcrf/liftcrf/internal/isa"

func kernelsOf(isa.Set) kernels { return twins }
