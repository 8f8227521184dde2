package jobs

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"saltgate/internal/salt"
	"saltgate/internal/value"
)

// The order in which probes get their turn.
const (
	urgent    = iota // a user is waiting: a cancel or a submit
	verdict          // a verdict is waiting
	routine          // is the job still there?
	curiosity        // what are its processes doing?
)

const (
	// minionsPerProbe turns the limit on publishes into one on the returns that they
	// cause, which are what costs the master most.
	minionsPerProbe = 20
	// probeMemory is how long a probe's jid is known, for late answers and to hide its events.
	probeMemory = 2 * time.Minute
	// maxSampled keeps the pids of one publish well within a command line.
	maxSampled      = 1000
	defaultPatience = 8 * time.Second
	// Each probe costs a minion a process. However many jobs it has, it is not asked a routine
	// question again until probeRest after its answer, or answerRest after the last one.
	probeRest  = 1200 * time.Millisecond
	answerRest = 5 * time.Second
)

// question is a function that Saltgate runs on minions for itself, with the master's key.
type question struct {
	function string
	args     []any
	kwargs   value.Map
	user     string // in whose name, if it acts for one
	priority int
	patience time.Duration
	// pid, if set, asks for that process's tree. One publish serves the pids of all who ask.
	pid int
	// each, if set, gets every answer, however late.
	each func(minion string, a *answer)
}

// answer is one minion's return to a question.
type answer struct {
	value any
	// failure is Salt's text if the function did not run or failed.
	failure string
	asked   time.Time
	heard   time.Time
}

// waiter wants one minion's answer. answer is called once: with nil if none came in time.
type waiter struct {
	unit   *unit // if set, the question lapses when the unit needs nothing more
	answer func(*answer)
	pid    int // the question's
}

// probe is one publish of a question to a list of minions.
type probe struct {
	question
	minions []string
	waiters map[string][]waiter
	sent    time.Time
}

// prober batches equal questions into one publish, and caps how many go out.
type prober struct {
	publishes, minions *rate.Limiter
	queue              []*probe
	queued             map[string]*probe     // by the question's text
	flying             map[string]*probe     // by jid
	resting            map[restKey]time.Time // until when
}

type restKey struct{ minion, function string }

func newProber(s Settings) *prober {
	burst := max(int(s.ProbesPerSecond), 1)
	return &prober{
		publishes: rate.NewLimiter(rate.Limit(s.ProbesPerSecond), burst),
		minions:   rate.NewLimiter(rate.Limit(s.ProbesPerSecond*minionsPerProbe), 5*burst*minionsPerProbe),
		queued:    map[string]*probe{}, flying: map[string]*probe{}, resting: map[restKey]time.Time{},
	}
}

func (q question) text() string {
	return string(value.JSON([]any{q.function, q.args, q.kwargs, q.user, q.priority}))
}

func (p *prober) add(q question, minion string, w waiter) {
	text := q.text()
	batch := p.queued[text]
	if batch == nil {
		batch = &probe{question: q, waiters: map[string][]waiter{}}
		p.queued[text] = batch
		p.queue = append(p.queue, batch)
	}
	w.pid = q.pid
	if batch.waiters[minion] == nil {
		batch.minions = append(batch.minions, minion)
	}
	batch.waiters[minion] = append(batch.waiters[minion], w)
}

// question asks on behalf of a unit.
func (t *tracker) question(u *unit, q question, then func(*answer)) {
	t.prober.add(q, u.ID, waiter{unit: u, answer: then})
}

// sendProbes sends as many of the queued probes as the limits allow. The rest keep their place.
func (t *tracker) sendProbes(now time.Time) {
	p := t.prober
	slices.SortStableFunc(p.queue, func(a, b *probe) int { return cmp.Compare(a.priority, b.priority) })
	for _, next := range slices.Clone(p.queue) {
		if !t.cutOff.IsZero() { // no answer could be heard
			p.dequeue(next)
			next.giveUp()
			continue
		}
		allowed := len(next.minions)
		if next.priority != urgent {
			allowed = int(p.minions.TokensAt(now))
		}
		if next.pid != 0 {
			allowed = min(allowed, maxSampled)
		}
		if p.publishes.TokensAt(now) < 1 || allowed < min(len(next.minions), minionsPerProbe) {
			return
		}
		batch := p.take(next, allowed, now)
		if len(next.minions) == 0 {
			p.dequeue(next)
		}
		if len(batch.minions) > 0 {
			p.publishes.AllowN(now, 1)
			p.minions.AllowN(now, len(batch.minions))
			t.publishProbe(batch)
		}
	}
}

// waiting counts the questions to minions that have yet to be sent.
func (p *prober) waiting() (count int) {
	for _, queued := range p.queue {
		count += len(queued.minions)
	}
	return count
}

func (p *prober) dequeue(done *probe) {
	p.queue = slices.DeleteFunc(p.queue, func(other *probe) bool { return other == done })
	delete(p.queued, done.text())
}

// take splits off the first n minions that someone still waits for and that have had their rest.
func (p *prober) take(from *probe, n int, now time.Time) *probe {
	batch := &probe{question: from.question, waiters: map[string][]waiter{}}
	from.minions = slices.DeleteFunc(from.minions, func(minion string) bool {
		key := restKey{minion, from.function}
		if len(batch.minions) == n || from.priority >= routine && now.Before(p.resting[key]) {
			return false
		}
		wanted := slices.DeleteFunc(from.waiters[minion], func(w waiter) bool {
			return w.unit != nil && w.unit.Status.Ended() && w.unit.stopper == nil
		})
		if delete(from.waiters, minion); len(wanted) > 0 {
			batch.minions, batch.waiters[minion] = append(batch.minions, minion), wanted
			p.resting[key] = now.Add(answerRest)
		}
		return true
	})
	return batch
}

func (t *tracker) publishProbe(p *probe) {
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
			t.prober.flying[published.JID] = p
			t.meters.probes.With(probeFunctions[p.function]).Inc()
			t.meters.probed.Add(float64(len(published.Minions)))
			p.countSilence(time.Now())
		})
	}
	t.background(func(ctx context.Context) func() {
		_, err := t.Master.Publish(ctx, call)
		return func() {
			switch {
			case errors.Is(err, salt.ErrNoMinions): // their keys are gone, so they cannot answer
				p.countSilence(time.Now())
				p.giveUp()
			case err != nil:
				t.Log.Warn("cannot send a probe", "function", p.function, "error", err)
				t.meters.probeFailures.Inc()
				p.giveUp()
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
func (t *tracker) hearProbe(tag salt.Tag, e salt.Event, genuine bool) bool {
	p := t.prober.flying[tag.JID]
	if p == nil {
		// Left over from before a restart. The mark alone is not enough, since anyone can set it.
		return markedProbe(e.Data.Map("metadata")) && t.byJID[tag.JID] == nil && probeFunctions[e.Data.Str("fun")] != ""
	}
	if tag.Kind != "ret" || !genuine {
		return true
	}
	t.meters.probeAnswers.Inc()
	a := &answer{value: e.Data.Get("return"), asked: p.sent, heard: e.Received}
	if text, isText := a.value.(string); isText && retcode(e.Data.Get("retcode")) != 0 {
		a.failure = cmp.Or(text, "the probe failed")
	}
	t.prober.resting[restKey{tag.Minion, p.function}] = e.Received.Add(probeRest)
	if p.each != nil {
		p.each(tag.Minion, a)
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
