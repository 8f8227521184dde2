// Package jobs is the model of a job: the request, the job and its minions as clients see them,
// the stored records, the errors, and what the other packages need of a store and of a master.
// It starts no goroutine and does no I/O.
//
// The packages beneath it do the work. Begin with package service, and see docs/architecture.md.
package jobs
