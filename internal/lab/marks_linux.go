package lab

import (
	"slices"

	"golang.org/x/sys/unix"

	"saltgate/internal/lab/process"
)

// marked lists the live processes that carry a mark.
func marked(mark uint64) []int {
	return slices.DeleteFunc(process.All(), func(pid int) bool {
		var limit unix.Rlimit
		err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit)
		return err != nil || limit.Cur != mark || !process.Alive(pid)
	})
}
