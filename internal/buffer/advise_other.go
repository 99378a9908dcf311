//go:build !linux

package buffer

func adviseHugePages([]byte) {}
