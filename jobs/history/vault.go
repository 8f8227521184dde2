package history

import (
	"encoding/json"
	"fmt"

	"saltgate/internal/base/seal"
	"saltgate/jobs"
)

// Vault seals and opens what the store must not hold in the clear: each job's true request, and
// the minions of a sensitive job.
type Vault struct{ key *seal.Key }

// SealRequest puts the true request into a record.
func (v Vault) SealRequest(rec *jobs.Record, r jobs.Request) {
	rec.SealedRequest = v.key.Seal(jobs.Encode(r), rec.Job.ID)
}

// OpenRequest returns a record's true request. It is zero if the record has none.
func (v Vault) OpenRequest(rec *jobs.Record) (r jobs.Request, err error) {
	err = v.openJSON(rec.SealedRequest, rec.Job.ID, &r)
	return r, err
}

// SealMinion seals the record's result and output, and adds the whole minion to it.
func (v Vault) SealMinion(job string, rec *jobs.MinionRecord, whole jobs.Minion) {
	label := jobs.SealLabel(job, whole.ID)
	rec.Sealed = v.key.Seal(jobs.AppendEventData(nil, whole), label)
	if rec.Result != nil {
		rec.Result = v.key.Seal(rec.Result, label)
	}
	if rec.Output != nil {
		rec.Output = v.key.Seal(rec.Output, label)
	}
}

// OpenMinion returns the whole minion of a record, without its result and output.
func (v Vault) OpenMinion(job string, rec *jobs.MinionRecord) (jobs.Minion, error) {
	m := rec.Minion
	err := v.openJSON(rec.Sealed, jobs.SealLabel(job, m.ID), &m)
	return m, err
}

// OpenPayload returns the JSON of a minion's stored result or output.
func (v Vault) OpenPayload(job *jobs.Job, minion string, stored []byte) ([]byte, error) {
	if !job.Sensitive {
		return stored, nil
	}
	return v.open(stored, jobs.SealLabel(job.ID, minion))
}

// OpenOutput reads a minion's stored output.
func (v Vault) OpenOutput(job *jobs.Job, minion string, stored []byte) (pieces []jobs.Output, err error) {
	text, err := v.OpenPayload(job, minion, stored)
	if err != nil || text == nil {
		return nil, err
	}
	err = json.Unmarshal(text, &pieces)
	return pieces, err
}

func (v Vault) open(sealed []byte, label string) ([]byte, error) {
	if sealed == nil {
		return nil, nil
	}
	plain, err := v.key.Unseal(sealed, label)
	if err != nil {
		return nil, fmt.Errorf("cannot read the data of %s: %w", label, jobs.ErrKeyFileLost)
	}
	return plain, nil
}

func (v Vault) openJSON(sealed []byte, label string, into any) error {
	plain, err := v.open(sealed, label)
	if err != nil || plain == nil {
		return err
	}
	return json.Unmarshal(plain, into)
}
