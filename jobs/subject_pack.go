package jobs

import (
	"encoding/json"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
)

// SubjectKind names the subjects of jobs' events, for [events.Portable].
const SubjectKind = "job"

type packedAccess struct {
	Owner      string    `json:"owner,omitempty"`
	Credential string    `json:"credential,omitempty"`
	Client     string    `json:"client"`
	Functions  []string  `json:"functions"`
	Masters    []string  `json:"masters"`
	Args       Args      `json:"args,omitempty"`
	Kwargs     value.Map `json:"kwargs,omitempty"`
}

type packedSubject struct {
	Revision    int64           `json:"revision"`
	HasExtras   bool            `json:"has_extras,omitempty"`
	Private     bool            `json:"private,omitempty"`
	Public      json.RawMessage `json:"public,omitempty"`
	Extra       bool            `json:"extra,omitempty"`
	NamesOthers bool            `json:"names_others,omitempty"`
	Job         *Job            `json:"job,omitempty"`
	Briefs      []packedBrief   `json:"briefs,omitempty"`
	// Errors are those of the briefs, each once, and without the evidence that no summary shows.
	Errors []*diagnose.Finding `json:"errors,omitempty"`
}

type packedBrief struct {
	ID      string          `json:"i"`
	Master  string          `json:"m,omitempty"`
	Status  diagnose.Status `json:"s,omitempty"`
	Error   int             `json:"e,omitempty"` // counts from 1
	Changed bool            `json:"c,omitempty"`
	Extra   bool            `json:"x,omitempty"`
}

// Pack implements [events.Portable].
func (s *subject) Pack() (kind string, shared, own []byte) {
	packed := packedSubject{
		Revision: s.revision, HasExtras: s.hasExtras, Private: s.private, Public: s.public, Extra: s.extra, NamesOthers: s.namesOthers, Job: s.job,
	}
	numbers := map[[4]string]int{}
	for _, b := range s.briefs {
		brief := packedBrief{ID: b.id, Master: b.master, Status: b.status, Changed: b.changed, Extra: b.extra}
		if f := b.err; f != nil {
			key := [4]string{string(f.Code), string(f.Certainty), f.Message, f.Hint}
			if numbers[key] == 0 {
				packed.Errors = append(packed.Errors, &diagnose.Finding{Code: f.Code, Certainty: f.Certainty, Message: f.Message, Hint: f.Hint})
				numbers[key] = len(packed.Errors)
			}
			brief.Error = numbers[key]
		}
		packed.Briefs = append(packed.Briefs, brief)
	}
	a := s.access
	a.packOnce.Do(func() {
		a.packed = encode(packedAccess{a.owner, a.credential, a.client, a.functions, a.masters, a.args, a.kwargs})
	})
	return SubjectKind, a.packed, encode(packed)
}

// UnpackSubjects is the [events.Unpacker] for [SubjectKind].
func UnpackSubjects(shared []byte) (func([]byte) (any, error), error) {
	var p packedAccess
	err := decode(shared, &p)
	a := &access{owner: p.Owner, credential: p.Credential, client: p.Client, functions: p.Functions, masters: p.Masters, args: p.Args, kwargs: p.Kwargs}
	return func(own []byte) (any, error) {
		var p packedSubject
		err := decode(own, &p)
		s := &subject{
			access: a, revision: p.Revision, hasExtras: p.HasExtras, private: p.Private, public: p.Public, extra: p.Extra, namesOthers: p.NamesOthers, job: p.Job,
			briefs: make([]brief, len(p.Briefs)),
		}
		for i, b := range p.Briefs {
			if s.briefs[i] = (brief{id: b.ID, master: b.Master, status: b.Status, changed: b.Changed, extra: b.Extra}); b.Error > 0 {
				s.briefs[i].err = p.Errors[b.Error-1]
			}
		}
		return s, err
	}, err
}
