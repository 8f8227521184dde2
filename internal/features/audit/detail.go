package audit

import (
	"fmt"

	"saltgate/jobs"
)

// DescribeJob returns the detail for a request of a job. It leaves out the arguments, which may be secret.
func DescribeJob(r jobs.Request) string {
	if r.Client == jobs.ClientRunner || r.Client == jobs.ClientWheel {
		return r.Client + "." + r.Function
	}
	return fmt.Sprintf("%s on %s", r.Function, r.Target)
}

// Replayed returns the detail for a request that came before, and so did nothing new.
func Replayed(detail string) string { return "replayed: " + detail }
