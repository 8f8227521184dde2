package measure

import (
	"cmp"
	"math"
	"math/rand/v2"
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
// The order is shuffled, the same way in each run, since a turn can slow down the next.
func InTurns[T cmp.Ordered](rounds int, peers ...func() T) []T {
	samples := make([][]T, len(peers))
	order := rand.New(rand.NewPCG(1, 1))
	for range rounds {
		for _, i := range order.Perm(len(peers)) {
			samples[i] = append(samples[i], peers[i]())
		}
	}
	medians := make([]T, len(peers))
	for i := range medians {
		medians[i] = Median(samples[i])
	}
	return medians
}
