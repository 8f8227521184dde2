package jobstore

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"saltgate/internal/store"
	"saltgate/jobs"
)

// writer is a write transaction on the tables of jobs.
type writer struct{ *store.Tx }

func (t writer) saveBatch(b jobs.Batch) error {
	for _, id := range b.Deleted {
		if err := t.Queue(`DELETE FROM jobs WHERE id = ?`, id); err != nil {
			return err
		}
	}
	if err := t.saveJobs(b.Changes); err != nil {
		return err
	}
	for _, minion := range slices.Sorted(maps.Keys(b.LastSeen)) {
		if err := t.saveLastSeen(minion, b.LastSeen[minion]); err != nil {
			return err
		}
	}
	return nil
}

// silencePrefix marks the row of sightings that holds a minion's [jobs.LastSeen.SilentSince]. No id has
// a slash. The row is outdated, and not deleted, by a later sign of life, which so costs no second write.
const silencePrefix = "silent/"

func (t writer) saveLastSeen(minion string, seen jobs.LastSeen) error {
	if seen == (jobs.LastSeen{}) || !seen.SilentSince.IsZero() {
		if err := t.saveSighting(silencePrefix+minion, jobs.LastSeen{At: seen.SilentSince}); err != nil {
			return err
		}
	}
	return t.saveSighting(minion, seen)
}

func (t writer) saveSighting(minion string, seen jobs.LastSeen) error {
	if seen == (jobs.LastSeen{}) {
		return t.Queue(`DELETE FROM sightings WHERE clipped(minion) = clipped(?) AND minion = ?`, minion, minion)
	}
	return t.Queue(`INSERT INTO sightings VALUES (?, ?, ?) ON CONFLICT (clipped(minion)) DO UPDATE SET
		last_seen = excluded.last_seen, companion = excluded.companion`, minion, seen.At.UnixMicro(), seen.Companion)
}

// savedJob is a change on its way into the tables.
type savedJob struct {
	*jobs.Change
	record         string
	endedAt        any
	position, kind int64 // 0 until they are known, and for a job that has been pruned
	isNew          bool
}

// saveJobs takes all jobs through each step before the next, so that they share its round
// trips. No job may have two changes.
func (t writer) saveJobs(changes []jobs.Change) error {
	saved := make([]savedJob, len(changes))
	for i := range changes {
		saved[i].Change = &changes[i]
	}
	kinds := map[kindFields]int64{}
	findKind := func(s *savedJob) (err error) {
		if s.position != 0 {
			s.kind, err = t.kindOf(&s.Record, kinds)
		}
		return err
	}
	for _, step := range []func(*savedJob) error{t.updateJob, t.insertJob, findKind, t.saveDetails} {
		if err := t.Flush(); err != nil {
			return err
		}
		for i := range saved {
			if err := step(&saved[i]); err != nil {
				return fmt.Errorf("save job %s: %w", saved[i].Record.Job.ID, err)
			}
		}
	}
	return nil
}

func (t writer) updateJob(s *savedJob) error {
	job := &s.Record.Job
	record, err := json.Marshal(s.Record)
	if err != nil {
		return err
	}
	s.record = string(record)
	s.endedAt = store.MicrosOrNull(job.EndedAt)
	return t.QueueNumber(&s.position, `UPDATE jobs SET jid = ?, origin = ?, status = ?, parent = ?, ended_at = ?, unsettled = ?, record = ?
		WHERE id = ? RETURNING position`, job.JID, job.Origin, string(job.Status), job.Parent, s.endedAt, s.Record.Unsettled, s.record, job.ID)
}

func (t writer) insertJob(s *savedJob) error {
	s.isNew = s.position == 0 && !s.Update
	if !s.isNew {
		return nil
	}
	rec, job := &s.Record, &s.Record.Job
	return t.QueueNumber(&s.position, `INSERT INTO jobs
		(id, jid, owner, user, origin, client, function, status, parent, created_at, ended_at, unsettled, idempotency_key, record)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING position`,
		job.ID, job.JID, rec.Owner, job.User, job.Origin, job.Client, job.Function, string(job.Status), job.Parent,
		job.CreatedAt.UnixMicro(), s.endedAt, rec.Unsettled, store.OrNull(rec.Key), s.record)
}

func (t writer) saveDetails(s *savedJob) error {
	if s.position == 0 {
		return nil
	}
	if err := t.saveListing(s); err != nil {
		return err
	}
	if sealed := s.Record.SealedRequest; sealed != nil {
		const save = `INSERT INTO requests VALUES (?, ?) ON CONFLICT (job) DO UPDATE SET sealed = excluded.sealed`
		if err := t.Queue(save, s.position, sealed); err != nil {
			return err
		}
	}
	if s.isNew {
		if err := t.saveLabels(s.position, s.Record.Job.Labels); err != nil {
			return err
		}
	}
	if err := t.saveJIDs(s.position, &s.Record.Job); err != nil {
		return err
	}
	return t.saveMinions(s.position, s.Minions)
}

func jidMark(jid string) string { return "jid=" + jid }

// saveJIDs lets a job be found by the jid that each of its masters gave it. A rollout's minions bring their own.
func (t writer) saveJIDs(position int64, job *jobs.Job) error {
	for i := 1; i < len(job.SaltJobs) && job.Rollout == nil; i++ {
		if err := t.Queue(`INSERT INTO marks VALUES (?, ?) ON CONFLICT DO NOTHING`, position, jidMark(job.SaltJobs[i].JID)); err != nil {
			return err
		}
	}
	return nil
}

func labelMark(label string) string { return "label=" + label }

func (t writer) saveLabels(position int64, labels map[string]string) error {
	for name, text := range labels {
		const insert = `INSERT INTO marks VALUES (?1, ?2), (?1, ?3) ON CONFLICT DO NOTHING`
		if err := t.Queue(insert, position, labelMark(name), labelMark(name+"="+text)); err != nil {
			return err
		}
	}
	return nil
}
