package jobs

import (
	"cmp"
	"slices"

	"saltgate/internal/rules/diagnose"
)

// tally sums up minions. They may be added in any order.
type tally struct {
	counts Counts
	groups []group
	// skipped is why any minions were.
	skipped *diagnose.Finding
}

// group is the minions that have one error code.
type group struct {
	Cause
	varied bool // their messages differ
}

func tallyOf(briefs []brief, skipped *diagnose.Finding) tally {
	sum := tally{skipped: skipped}
	for _, b := range briefs {
		sum.add(b)
	}
	return sum
}

func (sum *tally) add(b brief) {
	sum.counts.add(b, 1)
	if b.status == diagnose.Skipped {
		b.err = sum.skipped
	}
	if b.err == nil {
		return
	}
	i := slices.IndexFunc(sum.groups, func(g group) bool { return g.Code == b.err.Code })
	if i < 0 {
		i = len(sum.groups)
		sum.groups = append(sum.groups, group{Cause: Cause{Code: b.err.Code, Message: b.err.Message, Certainty: b.err.Certainty}})
	}
	g := &sum.groups[i]
	g.Count++
	g.varied = g.varied || g.Message != b.err.Message
	if b.err.Certainty != diagnose.Confirmed {
		g.Certainty = b.err.Certainty
	}
	place, _ := slices.BinarySearch(g.Minions, b.id)
	if place == 0 {
		g.Message, g.Hint = b.err.Message, b.err.Hint
	}
	if b.id != "" && place < causeSample {
		g.Minions = slices.Insert(g.Minions[:min(len(g.Minions), causeSample-1)], place, b.id)
	}
}

// remove takes a minion out again. It cannot for one that has a part in a cause.
func (sum *tally) remove(b brief) (ok bool) {
	sum.counts.add(b, -1)
	return b.err == nil && b.status != diagnose.Skipped
}

// causes lists the groups, the most common first. Where the minions of a group have
// different messages, the group's says whose it quotes.
func (sum *tally) causes() []Cause {
	list := make([]Cause, len(sum.groups))
	for i, g := range sum.groups {
		list[i] = g.Cause
		if list[i].Minions = append([]string{}, g.Minions...); g.varied {
			list[i].Message += " (On " + g.Minions[0] + "; the details differ on others.)"
		}
	}
	slices.SortFunc(list, func(a, b Cause) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Code, b.Code)) })
	return list
}

func (c *Counts) add(b brief, n int) {
	c.Total += n
	if b.changed {
		c.Changed += n
	}
	switch b.status {
	case diagnose.Pending:
		c.Pending += n
	case diagnose.Running:
		c.Running += n
	case diagnose.Succeeded:
		c.Succeeded += n
	case diagnose.Failed:
		c.Failed += n
	case diagnose.Canceled:
		c.Canceled += n
	case diagnose.Unknown:
		c.Unknown += n
	case diagnose.Skipped:
		c.Skipped += n
	}
}

// recount brings the run's tally up to date from its unsaved units, so that a commit costs
// what has changed and not the size of the job. It starts afresh if an error was replaced.
func (r *run) recount() {
	valid := r.tally.skipped == r.Job.Error
	for i := 0; valid && i < len(r.unsaved); i++ {
		u := r.unsaved[i]
		if now := u.brief(); now != u.counted {
			valid = u.counted.status == "" || r.tally.remove(u.counted)
			u.counted = now
			r.tally.add(r.shown(now))
		}
	}
	if valid && r.tally.counts.Total == len(r.order) {
		return
	}
	r.tally = tallyOf(r.briefs(), r.Job.Error)
	for _, u := range r.order {
		u.counted = u.brief()
	}
}
