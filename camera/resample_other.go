//go:build !amd64

package camera

func resample8Vectors([]uint16, []tap, []uint16, int) int { return 0 }
