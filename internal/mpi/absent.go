//go:build !mpi

package mpi

import "fmt"

func start() (rank, size int, err error) {
	return 0, 0, fmt.Errorf("%d processes were started, but this liftcrf has no MPI: "+
		"build it with CC=mpicc go build -tags mpi ./cmd/liftcrf, or start only one", Launched())
}

// No World exists without start, so nothing calls these.
func stop()                          {}
func allGather([]byte, int) [][]byte { return nil }
func allToAll(_, _ []float32, _ int) {}
func allGatherEqual(_, _ []float32)  {}
