package open

import (
	"errors"

	"saltgate/internal/base/value"
	"saltgate/jobs"
	"saltgate/jobs/access"
	"saltgate/jobs/mask"
)

// Masking returns what masks the events and results of jobs.
func (t *Table) Masking() mask.Bus {
	return mask.Bus{
		SensitiveFunctions: t.Settings.AllSensitiveFunctions(), PlainPillar: t.Settings.PlainPillar,
		InMemory: t.inMemoryForMasking, Stored: t.storedForMasking,
	}
}

// MaskResult masks a result of the job for the history. event is the one that brought it, or nil.
func (t *Table) MaskResult(job *Job, event value.Map, result any) (masked any, changed bool) {
	masked = t.Masking().Result(job.ForMasking(), event, result)
	return masked, mask.Changed(result, masked)
}

// SecretPlaces returns where the companion has found the pillar's secrets in the minion's result, or nil.
func (m *Minion) SecretPlaces() mask.Places {
	if m.Reports == nil {
		return nil
	}
	return m.Reports.Secrets
}

// MaskResult is [Table.MaskResult] for a result of this minion that no event brought.
func (m *Minion) MaskResult(result any) (masked any, changed bool) {
	about := m.Job.ForMasking()
	about.Places = m.SecretPlaces()
	masked = m.Job.table.Masking().Result(about, nil, result)
	return masked, mask.Changed(result, masked)
}

// MakeSensitive is for a job from outside that turns out to be so after it has begun.
func (j *Job) MakeSensitive() {
	j.Sensitive = true
	j.Request = mask.Request(j.Request, j.Masker, true)
	j.Access = access.Of(&j.Record)
	for _, m := range j.Minions {
		m.MarkDirty()
	}
	j.MarkUpdated()
}

// ForMasking takes a nil job too.
func (j *Job) ForMasking() mask.Job {
	if j == nil {
		return mask.Job{}
	}
	return mask.Job{Known: true, Sensitive: j.Sensitive, Owner: j.Record.Owner, Request: j.Request, Masker: j.Masker}
}

func (t *Table) inMemoryForMasking(jid string) mask.Job { return t.byJID[jid].ForMasking() }

// storedForMasking brings nothing into memory. A job that cannot be read counts as sensitive.
func (t *Table) storedForMasking(jid string) mask.Job {
	if job := t.inMemoryForMasking(jid); job.Known {
		return job
	}
	var rec jobs.Record
	err := t.Read(func(reader jobs.Reader) (err error) {
		rec, err = reader.Job(jid)
		return err
	})
	switch {
	case errors.Is(err, jobs.ErrNotFound):
		return mask.Job{}
	case err != nil:
		return mask.Job{Known: true, Sensitive: true}
	}
	return mask.Job{Known: true, Sensitive: rec.Job.Sensitive, Owner: rec.Owner, Masker: t.restoreMasker(&rec)}
}
