package jobs

import (
	"strings"

	"saltgate/internal/salt"
)

// hearSyndic takes the copy that a syndic sends up of each event beneath it, as syndic/ID/TAG.
// The copy lacks our metadata, so only its jid shows that it is a probe's or holds a secret.
// Nothing is concluded from it: returns, progress and minions' names also come under their own tags.
func (t *tracker) hearSyndic(l *link, e salt.Event) bool {
	inner := e.Tag
	for strings.HasPrefix(inner, "syndic/") {
		_, inner, _ = strings.Cut(strings.TrimPrefix(inner, "syndic/"), "/")
	}
	if inner == e.Tag {
		return false
	}
	jid := salt.ParseTag(inner).JID
	if l.prober.flying[jid] != nil || strings.HasPrefix(inner, reportPrefix) {
		return true
	}
	if jid == "" {
		return false
	}
	r, _ := t.loadByJID(l, jid)
	masked := t.maskEvent(r, e.Data)
	t.emitSalt(l, e, masked, nil, nil)
	t.Observer.Observe(l.name, e, masked)
	return true
}

// giveUpOnSyndics judges the listed minions that neither the master nor a syndic has claimed.
func (t *tracker) giveUpOnSyndics(p *publish) {
	var keyless []*unit
	for _, u := range p.unitsOf(p.run) {
		if u.unclaimed && !u.returned {
			keyless = append(keyless, u)
		}
		u.unclaimed = false
	}
	t.explainKeys(keyless)
}
