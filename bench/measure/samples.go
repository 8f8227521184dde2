package measure

import (
	"cmp"
	"math"
	"slices"
)

// Quantile returns the least sample that a share q of the samples do not exceed. There must be one.
func Quantile[T cmp.Ordered](samples []T, q float64) T {
	sorted := slices.Sorted(slices.Values(samples))
	return sorted[max(0, int(math.Ceil(q*float64(len(sorted))))-1)]
}

// Median is the [Quantile] of a half.
func Median[T cmp.Ordered](samples []T) T { return Quantile(samples, 0.5) }

// InTurns takes a sample of each peer in each round, and returns each peer's median.
// Each round starts with the next peer, so that noise and order favour none.
func InTurns[T cmp.Ordered](rounds int, peers ...func() T) []T {
	samples := make([][]T, len(peers))
	for round := range rounds {
		for turn := range peers {
			i := (round + turn) % len(peers)
			samples[i] = append(samples[i], peers[i]())
		}
	}
	medians := make([]T, len(peers))
	for i := range medians {
		medians[i] = Median(samples[i])
	}
	return medians
}
