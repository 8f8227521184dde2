package jobs

import (
	"cmp"
	"slices"

	"saltgate/internal/rules/diagnose"
)

// causeSample is how many minions a cause names.
const causeSample = 10

// Tally sums up minions. They may be added in any order.
type Tally struct {
	Counts Counts
	// WhySkipped is the cause of the minions that were skipped.
	WhySkipped *diagnose.Finding

	groups []group
	roots  rootTally
}

// group is the minions that have one error code.
type group struct {
	Cause
	varied bool // their messages differ
}

// NewTally sums up the minions.
func NewTally(minions []MinionSummary, whySkipped *diagnose.Finding) Tally {
	tally := Tally{WhySkipped: whySkipped}
	for _, m := range minions {
		tally.Add(m)
	}
	return tally
}

// Add counts a minion.
func (t *Tally) Add(m MinionSummary) {
	t.Counts.add(m, 1)
	found := m.Error
	if m.Status == diagnose.Skipped {
		found = t.WhySkipped
	}
	if found == nil {
		return
	}
	i := slices.IndexFunc(t.groups, func(g group) bool { return g.Code == found.Code })
	if i < 0 {
		i = len(t.groups)
		t.groups = append(t.groups, group{Cause: Cause{Code: found.Code, Message: found.Message, Certainty: found.Certainty}})
	}
	g := &t.groups[i]
	g.varied = g.varied || g.Message != found.Message
	g.add(m.ID, found.Message, found)
	if m.Status != diagnose.Skipped { // which only follows from the failures of others
		t.roots.add(m.ID, found)
	}
}

// Remove takes a minion out again. It cannot for one that has a part in a cause, and the tally
// must then be made anew.
func (t *Tally) Remove(m MinionSummary) (ok bool) {
	t.Counts.add(m, -1)
	return m.Error == nil && m.Status != diagnose.Skipped
}

// add keeps the message and hint of the minion whose id sorts first.
func (c *Cause) add(minion, message string, found *diagnose.Finding) {
	c.Count++
	if found.Certainty != diagnose.Confirmed {
		c.Certainty = found.Certainty
	}
	place, _ := slices.BinarySearch(c.Minions, minion)
	if place == 0 {
		c.Message, c.Hint = message, found.Hint
	}
	if minion != OnMaster && place < causeSample {
		c.Minions = slices.Insert(c.Minions[:min(len(c.Minions), causeSample-1)], place, minion)
	}
}

// causes lists the groups, the most common first. Where the minions of a group have
// different messages, the group's says whose it quotes.
func (t *Tally) causes() []Cause {
	list := make([]Cause, len(t.groups))
	for i, g := range t.groups {
		list[i] = g.Cause
		list[i].Minions = append([]string{}, g.Minions...)
		if g.varied {
			list[i].Message += " (On " + g.Minions[0] + "; the details differ on others.)"
		}
	}
	slices.SortFunc(list, func(a, b Cause) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Code, b.Code)) })
	return list
}

func (c *Counts) add(m MinionSummary, n int) {
	c.Total += n
	if m.Changed {
		c.Changed += n
	}
	if m.Stalled {
		c.Stalled += n
	}
	if count := c.field(m.Status); count != nil {
		*count += n
	}
}

// Of returns how many minions have the status.
func (c *Counts) Of(status diagnose.Status) int {
	if count := c.field(status); count != nil {
		return *count
	}
	return 0
}

func (c *Counts) field(status diagnose.Status) *int {
	switch status {
	case diagnose.Pending:
		return &c.Pending
	case diagnose.Running:
		return &c.Running
	case diagnose.Succeeded:
		return &c.Succeeded
	case diagnose.Failed:
		return &c.Failed
	case diagnose.Canceled:
		return &c.Canceled
	case diagnose.Unknown:
		return &c.Unknown
	case diagnose.Skipped:
		return &c.Skipped
	}
	return nil
}
