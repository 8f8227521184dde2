package jobs

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"saltgate/internal/base/value"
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
	// maxUnconfirmed is how many probes the master may have yet to take. While it is slow, the
	// rest wait here, where they are joined and can lapse.
	maxUnconfirmed = 3
	// crowdSize is the number of minions from which a job's questions wait apart from those of others.
	crowdSize = 1000
	// maxSampled keeps the pids of one publish well within a command line.
	maxSampled = 1000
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
	// crowd is set for a job of very many minions, which takes turns with the rest.
	crowd bool
	// pid, if set, asks for that process's tree. One publish serves the pids of all who ask.
	pid int
	// each, if set, gets every answer, however late.
	each func(from *link, minion string, a *answer)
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
	key     string // in [prober.queued]
	minions []string
	waiters map[string][]waiter
	sent    time.Time // while it is queued, when a part of it last was
}

// prober batches equal questions into one publish, and caps how many go out.
type prober struct {
	publishes, minions *rate.Limiter
	queue              []*probe
	queued             map[string]*probe     // by the question's text
	flying             map[string]*probe     // by jid
	resting            map[restKey]time.Time // until when
	unconfirmed        int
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
	return string(value.JSON([]any{q.function, q.args, q.kwargs, q.user, q.priority, q.crowd}))
}

func (p *prober) add(q question, minion string, w waiter) {
	text := q.text()
	batch := p.queued[text]
	if batch == nil {
		batch = &probe{question: q, key: text, waiters: map[string][]waiter{}}
		p.queued[text] = batch
		p.queue = append(p.queue, batch)
	}
	w.pid = q.pid
	if batch.waiters[minion] == nil {
		batch.minions = append(batch.minions, minion)
	}
	batch.waiters[minion] = append(batch.waiters[minion], w)
}

func (r *run) crowd() bool { return len(r.order) > crowdSize }

// question asks on behalf of a unit.
func (t *tracker) question(u *unit, q question, then func(*answer)) {
	if q.crowd = u.run.crowd(); q.crowd && q.priority == routine {
		q.priority = curiosity
	}
	u.plan.link.prober.add(q, u.ID, waiter{unit: u, answer: then})
}

// sendProbes sends as many of the queued probes as the limits allow. The rest keep their place.
func (t *tracker) sendProbes(l *link, now time.Time) {
	p := l.prober
	if !l.heard() { // no answer could be heard
		queue := p.queue
		p.queue = nil
		clear(p.queued)
		for _, next := range queue {
			next.giveUp()
		}
		return
	}
	slices.SortStableFunc(p.queue, func(a, b *probe) int { return cmp.Or(cmp.Compare(a.priority, b.priority), a.sent.Compare(b.sent)) })
	for _, next := range p.queue {
		allowed := p.allowance(next, now)
		if allowed == 0 {
			break
		}
		if batch := p.take(next, allowed, now); len(batch.minions) > 0 {
			next.sent = now
			p.publishes.AllowN(now, 1)
			p.minions.AllowN(now, len(batch.minions))
			t.publishProbe(l, batch)
		}
		if len(next.minions) == 0 {
			delete(p.queued, next.key)
		}
	}
	p.queue = slices.DeleteFunc(p.queue, func(queued *probe) bool { return len(queued.minions) == 0 })
}

// allowance is how many of a probe's minions may be asked now.
func (p *prober) allowance(next *probe, now time.Time) int {
	allowed := len(next.minions)
	if next.priority != urgent {
		allowed = int(p.minions.TokensAt(now))
	}
	if next.pid != 0 {
		allowed = min(allowed, maxSampled)
	}
	if p.unconfirmed == maxUnconfirmed || p.publishes.TokensAt(now) < 1 || allowed < min(len(next.minions), minionsPerProbe) {
		return 0
	}
	return allowed
}

// probesWaiting counts the questions to minions that have yet to be sent.
func (t *tracker) probesWaiting() (count int) {
	for _, l := range t.links {
		for _, queued := range l.prober.queue {
			count += len(queued.minions)
		}
	}
	return count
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
