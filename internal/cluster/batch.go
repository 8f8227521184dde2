package cluster

import (
	"fmt"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"saltgate/events"
	"saltgate/internal/base/seal"
)

const eventsLabel = "events"

// batch is the events of one commit, as they travel.
type batch struct {
	Groups []group       `msgpack:"Groups"`
	Events []packedEvent `msgpack:"Events"`
}

// group is what the subjects of several events share.
type group struct {
	Kind   string `msgpack:"Kind"`
	Shared []byte `msgpack:"Shared"`
}

type packedEvent struct {
	Type   string `msgpack:"t"`
	Time   int64  `msgpack:"at"` // in microseconds
	Tag    string `msgpack:"g,omitempty"`
	Job    string `msgpack:"j,omitempty"`
	Minion string `msgpack:"m,omitempty"`
	Master string `msgpack:"a,omitempty"`
	Data   []byte `msgpack:"d"`
	// Group counts from 1. It is 0 for an event without a subject.
	Group   int    `msgpack:"s,omitempty"`
	Subject []byte `msgpack:"o,omitempty"`
}

// sealEvents returns the events as the outbox and JetStream hold them, or nil if there are none.
func sealEvents(key *seal.Key, all []events.Event) ([]byte, error) {
	if len(all) == 0 {
		return nil, nil
	}
	type identity struct {
		kind   string
		shared *byte
	}
	b := batch{Events: make([]packedEvent, len(all))}
	groups := map[identity]int{}
	now := time.Now()
	for i, e := range all {
		if e.Time.IsZero() {
			e.Time = now
		}
		b.Events[i] = packedEvent{
			Type: e.Type, Time: e.Time.UnixMicro(), Tag: e.Tag, Job: e.Job, Minion: e.Minion, Master: e.Master, Data: e.Data,
		}
		if e.Subject == nil {
			continue
		}
		subject, ok := e.Subject.(events.Portable)
		if !ok {
			return nil, fmt.Errorf("the subject of %s, a %T, cannot go to another gateway", e.Type, e.Subject)
		}
		kind, shared, own := subject.Pack()
		id := identity{kind: kind}
		if len(shared) > 0 {
			id.shared = &shared[0]
		}
		if groups[id] == 0 {
			b.Groups = append(b.Groups, group{kind, shared})
			groups[id] = len(b.Groups)
		}
		b.Events[i].Group, b.Events[i].Subject = groups[id], own
	}
	packed, err := msgpack.Marshal(b)
	return key.Seal(packed, eventsLabel), err
}

// openEvents reverses [sealEvents].
func openEvents(key *seal.Key, unpackers map[string]events.Unpacker, sealed []byte) ([]events.Event, error) {
	var b batch
	packed, err := key.Unseal(sealed, eventsLabel)
	if err == nil {
		err = msgpack.Unmarshal(packed, &b)
	}
	if err != nil {
		return nil, err
	}
	subjects := make([]func([]byte) (any, error), len(b.Groups))
	for i, g := range b.Groups {
		unpack := unpackers[g.Kind]
		if unpack == nil {
			return nil, fmt.Errorf("they are of a newer Saltgate, and about a %s", g.Kind)
		}
		subjects[i], err = unpack(g.Shared)
		if err != nil {
			return nil, err
		}
	}
	all := make([]events.Event, len(b.Events))
	for i, e := range b.Events {
		all[i] = events.Event{
			Type: e.Type, Time: time.UnixMicro(e.Time), Tag: e.Tag, Job: e.Job, Minion: e.Minion, Master: e.Master, Data: e.Data,
		}
		if e.Group > 0 {
			all[i].Subject, err = subjects[e.Group-1](e.Subject)
			if err != nil {
				return nil, err
			}
			all[i].SubjectBytes = 2 * len(e.Subject)
		}
	}
	return all, nil
}
