package reactor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

const (
	// quietWait is how long a stock reactor may show nothing before a reaction stops waiting for jobs.
	quietWait = 10 * time.Second
	// lateWait is how long after that a runner or wheel, which is surely the reactor's, can still be linked.
	lateWait   = 2 * time.Minute
	maxGuesses = 2000
	maxWords   = 256
)

// guess is what helps to find an event's jobs on a stock master.
type guess struct {
	slots      []slot
	words      map[string]bool // of the event; never stored
	quietSince time.Time       // since when the reactor has shown no work that is ahead of this event
}

// freeSlot returns the slot that a call could fill, or nil.
func (g *guess) freeSlot(client, function string) *slot {
	for i := range g.slots {
		s := &g.slots[i]
		if s.open() && cmp.Or(s.client, client) == client && cmp.Or(s.function, function) == function {
			return s
		}
	}
	return nil
}

func (g *guess) wants(match func(slot) bool) bool {
	return slices.ContainsFunc(g.slots, func(s slot) bool { return s.open() && match(s) })
}

func anySlot(slot) bool { return true }

// startGuess makes a reaction a candidate for the jobs that follow.
func (t *tracker) startGuess(r *Record, e salt.Event) {
	r.guess = &guess{words: map[string]bool{}, quietSince: e.Received}
	addWords(r.guess.words, []any{e.Tag, e.Data.Without("_stamp").Without(markKey)})
	for i, rule := range r.Rules {
		for _, s := range t.slotsOf(rule.File, e.Received) {
			s.rule = i
			r.guess.slots = append(r.guess.slots, s)
		}
	}
	t.guesses = append(t.guesses[max(0, len(t.guesses)-maxGuesses+1):], r)
}

// reactorCall returns the call that a bus event announces, if the reactor may have made it.
// A local job of the reactor's looks like one from the command line of the master's user.
func reactorCall(e salt.Event, masterUser string) (jid, client, function string) {
	tag, user := salt.ParseTag(e.Tag), e.Data.Str("user")
	switch {
	case e.Data.Has("cmd") || tag.JID == "":
	case tag.Family == "job" && tag.Kind == "new" && (user == masterUser || user == "root"):
		return tag.JID, jobs.ClientLocal, e.Data.Str("fun")
	// On 3006, an unknown function has a ret and no new.
	case tag.Family != "job" && user == reactorUser && (tag.Kind == "new" || tag.Kind == "ret"):
		client, function, _ = strings.Cut(e.Data.Str("fun"), ".")
		return tag.JID, client, function
	}
	return "", "", ""
}

// guessCause links a job to the waiting event whose rules name its function. Of several, it
// takes the one with the most words in the job's arguments, and then the oldest.
func (t *tracker) guessCause(e salt.Event) {
	jid, client, function := reactorCall(e, t.master.Config().User)
	if function == "" || t.linked.Contains(jid) {
		return
	}
	t.linked.Add(jid, struct{}{})
	words := map[string]bool{}
	addWords(words, []any{e.Data.Get("tgt"), e.Data.Get("arg"), e.Data.Get("fun_args")})
	best, bestScore := -1, -1
	for i, r := range t.guesses {
		if r.guess == nil || r.Lost != nil || r.Complete && client == jobs.ClientLocal || r.guess.freeSlot(client, function) == nil {
			continue
		}
		score := 0
		for word := range words {
			if r.guess.words[word] {
				score += 2
			}
		}
		if !r.Complete {
			score++
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	if best < 0 {
		return
	}
	r := t.guesses[best]
	s := r.guess.freeSlot(client, function)
	s.filled = true
	r.Calls = append(r.Calls, Call{
		Step: Step{Rule: s.rule, Client: client, Function: function}, State: kindPublished, Since: storedTime(e.Received), JID: jid,
	})
	r.Complete = r.Complete || !r.guess.wants(anySlot) && !r.hasRuleWithoutCalls() || len(r.Calls) >= maxCalls
	t.Hints.Attribute(r.Master, jid, jobs.Attribution{Reaction: r.ID, Certainty: diagnose.Inferred})
	t.markDirty(r)
	for _, behind := range t.guesses[best:] {
		if behind.guess != nil {
			behind.guess.quietSince = e.Received
		}
	}
}

// updateGuesses keeps waiting those whose runners may be queued, and drops those that no job can join.
func (t *tracker) updateGuesses(now time.Time) {
	busy := 0
	for _, r := range t.records {
		for _, call := range r.Calls {
			if call.Client != jobs.ClientLocal && !call.Status.Ended() {
				busy++
			}
		}
	}
	t.guesses = slices.DeleteFunc(t.guesses, func(r *Record) bool {
		if r.guess != nil && busy >= t.state.Workers && r.guess.wants(func(s slot) bool { return s.client != jobs.ClientLocal }) {
			r.guess.quietSince = now
		}
		exhausted := r.guess != nil && (!r.guess.wants(anySlot) || now.Sub(r.guess.quietSince) > quietWait+lateWait)
		if r.Lost != nil || r.Complete && exhausted {
			r.guess = nil
		}
		return r.guess == nil
	})
}

// addWords gathers the runs of letters and digits in the values of v.
func addWords(words map[string]bool, v any) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			addWords(words, item)
		}
	case value.Map:
		for _, entry := range v {
			addWords(words, entry.Value)
		}
	case int64, float64:
		addWords(words, fmt.Sprint(v))
	case string:
		separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
		for word := range strings.FieldsFuncSeq(v[:min(len(v), 1024)], separates) {
			if len(words) < maxWords {
				words[strings.Clone(word)] = true
			}
		}
	}
}
