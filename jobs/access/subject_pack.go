package access

import (
	"encoding/json"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// SubjectKind names the subjects of jobs' events, for [events.Portable].
const SubjectKind = "job"

type packedAccess struct {
	Owner      string          `json:"owner,omitempty"`
	Credential string          `json:"credential,omitempty"`
	Client     string          `json:"client"`
	Functions  []string        `json:"functions"`
	Masters    []string        `json:"masters"`
	Args       jobs.Args       `json:"args,omitempty"`
	Kwargs     value.Map       `json:"kwargs,omitempty"`
	Omissions  []jobs.Omission `json:"omissions,omitempty"`
}

type packedSubject struct {
	Revision    int64           `json:"revision"`
	HasExtras   bool            `json:"has_extras,omitempty"`
	Private     bool            `json:"private,omitempty"`
	Public      json.RawMessage `json:"public,omitempty"`
	Extra       bool            `json:"extra,omitempty"`
	NamesOthers bool            `json:"names_others,omitempty"`
	Job         *jobs.Job       `json:"job,omitempty"`
	Minions     []packedMinion  `json:"briefs,omitempty"`
	// Errors are those of the minions, each once, and without the evidence that no summary shows.
	Errors []*diagnose.Finding `json:"errors,omitempty"`
}

type packedMinion struct {
	ID      string          `json:"i"`
	Master  string          `json:"m,omitempty"`
	Status  diagnose.Status `json:"s,omitempty"`
	Error   int             `json:"e,omitempty"` // counts from 1
	Changed bool            `json:"c,omitempty"`
	Stalled bool            `json:"w,omitempty"`
	Extra   bool            `json:"x,omitempty"`
}

// Pack implements [events.Portable].
func (s *Subject) Pack() (kind string, shared, own []byte) {
	packed := packedSubject{
		Revision: s.Revision, HasExtras: s.HasExtras, Private: s.Private, Public: s.Public,
		Extra: s.Extra, NamesOthers: s.NamesOthers, Job: s.Job,
	}
	numbers := map[[5]string]int{}
	for _, m := range s.Minions {
		minion := packedMinion{ID: m.ID, Master: m.Master, Status: m.Status, Changed: m.Changed, Stalled: m.Stalled, Extra: m.Extra}
		if f := m.Error; f != nil {
			key := [5]string{string(f.Code), string(f.Certainty), f.Message, f.Hint, rootsKey(f.Roots)}
			if numbers[key] == 0 {
				short := &diagnose.Finding{Code: f.Code, Certainty: f.Certainty, Message: f.Message, Hint: f.Hint, Roots: f.Roots}
				packed.Errors = append(packed.Errors, short)
				numbers[key] = len(packed.Errors)
			}
			minion.Error = numbers[key]
		}
		packed.Minions = append(packed.Minions, minion)
	}
	a := s.Access
	a.packOnce.Do(func() {
		a.packed = jobs.Encode(packedAccess{a.owner, a.credential, a.client, a.functions, a.masters, a.args, a.kwargs, a.omissions})
	})
	return SubjectKind, a.packed, jobs.Encode(packed)
}

// rootsKey tells lists apart by their words too, which may name one minion where the fingerprints are the same.
func rootsKey(roots []diagnose.Root) string {
	var key strings.Builder
	for _, root := range roots {
		key.WriteString(root.Fingerprint)
		key.WriteString(root.Message)
	}
	return key.String()
}

// UnpackSubjects is the [events.Unpacker] for [SubjectKind].
func UnpackSubjects(shared []byte) (func([]byte) (any, error), error) {
	var p packedAccess
	err := json.Unmarshal(shared, &p)
	a := &Job{
		owner: p.Owner, credential: p.Credential, client: p.Client, functions: p.Functions,
		masters: p.Masters, args: p.Args, kwargs: p.Kwargs, omissions: p.Omissions,
	}
	return a.unpackSubject, err
}

func (a *Job) unpackSubject(own []byte) (any, error) {
	var p packedSubject
	err := json.Unmarshal(own, &p)
	s := &Subject{
		Access: a, Revision: p.Revision, HasExtras: p.HasExtras, Private: p.Private, Public: p.Public,
		Extra: p.Extra, NamesOthers: p.NamesOthers, Job: p.Job,
		Minions: make([]jobs.MinionSummary, len(p.Minions)),
	}
	for i, m := range p.Minions {
		s.Minions[i] = jobs.MinionSummary{ID: m.ID, Master: m.Master, Status: m.Status, Changed: m.Changed, Stalled: m.Stalled, Extra: m.Extra}
		if m.Error > 0 {
			s.Minions[i].Error = p.Errors[m.Error-1]
		}
	}
	return s, err
}
