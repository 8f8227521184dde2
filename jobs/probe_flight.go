package jobs

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"saltgate/internal/salt"
)

const (
	// probeMemory is how long a probe's jid is known, for late answers and to hide its events.
	probeMemory     = 2 * time.Minute
	defaultPatience = 8 * time.Second
)

func (t *tracker) publishProbe(l *link, p *probe) {
	call := salt.Publication{
		Credentials: salt.Credentials{User: cmp.Or(p.user, "saltgate")}, TargetList: p.minions, TargetType: targetList,
		Function: p.function, Args: p.args, Kwargs: p.kwargs, Metadata: probeMetadata(), Background: true,
	}
	if p.pid != 0 {
		var pids []int
		for _, waiters := range p.waiters {
			for _, w := range waiters {
				pids = append(pids, w.pid)
			}
		}
		call.Kwargs = processTableArguments("salt", pids)
	}
	p.sent = time.Now()
	call.Accepted = func(published salt.Published) {
		t.inbox.post(func(*tracker) {
			l.prober.flying[published.JID] = p
			t.meters.probes.With(probeFunctions[p.function]).Inc()
			t.meters.probed.Add(float64(len(published.Minions)))
			p.countSilence(time.Now())
		})
	}
	l.prober.unconfirmed++
	t.background(func(ctx context.Context) func() {
		_, err := l.Publish(ctx, call)
		return func() {
			wasFull := l.prober.unconfirmed == maxUnconfirmed
			switch l.prober.unconfirmed--; {
			case errors.Is(err, salt.ErrNoMinions): // their keys are gone, so they cannot answer
				p.countSilence(time.Now())
				p.giveUp()
			case err != nil:
				t.Log.Warn("cannot send a probe", "function", p.function, "error", err)
				t.meters.probeFailures.Inc()
				p.giveUp()
			}
			if wasFull {
				t.sendProbes(l, time.Now())
			}
		}
	})
}

// countSilence counts the probe as unanswered until the minion gives a sign of life.
func (p *probe) countSilence(now time.Time) {
	for _, waiters := range p.waiters {
		for _, w := range waiters {
			if w.unit != nil {
				if w.unit.facts.Unanswered++; w.unit.facts.SilentSince.IsZero() {
					w.unit.facts.SilentSince = now
				}
			}
		}
	}
}

func (p *probe) giveUp() {
	waiting := p.waiters
	p.waiters = nil
	for _, waiters := range waiting {
		for _, w := range waiters {
			w.answer(nil)
		}
	}
}

func (p *prober) expire(now time.Time) {
	maps.DeleteFunc(p.resting, func(_ restKey, until time.Time) bool { return now.After(until) })
	for jid, flying := range p.flying {
		age := now.Sub(flying.sent)
		if age > cmp.Or(flying.patience, defaultPatience) {
			flying.giveUp()
		}
		if age > probeMemory && flying.waiters == nil {
			delete(p.flying, jid)
		}
	}
}

// hearProbe takes an event if it belongs to a probe. Those reach no stream and no history.
func (t *tracker) hearProbe(l *link, tag salt.Tag, e salt.Event, genuine bool) bool {
	p := l.prober.flying[tag.JID]
	if p == nil {
		// Left over from before a restart. The mark alone is not enough, since anyone can set it.
		return markedProbe(e.Data.Map("metadata")) && t.byJID[tag.JID] == nil && probeFunctions[e.Data.Str("fun")] != ""
	}
	if tag.Kind != "ret" || !genuine {
		return true
	}
	t.meters.probeAnswers.Inc()
	a := &answer{value: e.Data.Get("return"), asked: p.sent, heard: e.Received}
	code, _ := salt.ReadRetcode(e.Data)
	if text, isText := a.value.(string); isText && code != 0 {
		a.failure = cmp.Or(text, "the probe failed")
	}
	l.prober.resting[restKey{tag.Minion, p.function}] = e.Received.Add(probeRest)
	if p.each != nil {
		p.each(l, tag.Minion, a)
	}
	waiters := p.waiters[tag.Minion]
	delete(p.waiters, tag.Minion)
	for _, w := range waiters {
		w.answer(a)
	}
	return true
}

// text returns an answer that is a text and no error, or "".
func (a *answer) text() string {
	if a == nil || a.failure != "" {
		return ""
	}
	text, _ := a.value.(string)
	return text
}
