//go:build !linux

package lab

// marked is never called, as [Start] needs Linux.
func marked(uint64) []int { return nil }
