package jobs

import (
	"context"
	"slices"
	"time"

	"saltgate/internal/salt"
)

// start records that the master took a job that is not staged. Later calls can only add minions.
func (t *tracker) start(r *run, plan *publish, p salt.Published, now time.Time) {
	t.confirm(r, plan, p.JID, now)
	plan.complete = plan.complete || p.Minions != nil
	config := plan.link.Config()
	hasSyndics := config.OrderMasters && r.local() && !r.Job.Ended && plan.JID != ""
	if hasSyndics {
		plan.holdUntil = now.Add(config.SyndicWait)
	}
	if !r.local() {
		p.Minions = []string{""}
	}
	known := len(r.order)
	var keyless []*unit
	for i, id := range slices.Concat(p.Missing, p.Minions) {
		if r.units[id] != nil {
			continue
		}
		u := t.addUnit(r, plan, id)
		if r.announced && r.local() {
			t.restate(u)
		}
		u.held = i < len(p.Missing)
		if u.unclaimed = u.held && hasSyndics; u.held && !u.unclaimed {
			keyless = append(keyless, u)
		}
	}
	slices.SortFunc(r.order, compareUnits)
	t.explainKeys(keyless)
	if !r.announced {
		t.announce(r)
	} else if r.local() || len(r.order) > known {
		t.restateJob(r)
	}
}

// keyProblem names, for a diagnosis, a state of a key that the master would not send to.
func keyProblem(state string) string {
	switch state {
	case "":
		return "missing"
	case "accepted": // by now
		return "not accepted"
	}
	return state
}

// explainKeys finds out why the master would not send a job to these minions.
func (t *tracker) explainKeys(units []*unit) {
	if len(units) == 0 {
		return
	}
	master := units[0].plan.link.Master
	t.background(func(ctx context.Context) func() {
		keys, err := master.Keys(ctx)
		return func() {
			for _, u := range units {
				if !u.held {
					continue
				}
				if u.facts.Key = keyProblem(keys.State(u.ID)); err != nil {
					u.facts.Key = "not accepted"
				}
				u.held = false
				t.judge(u, time.Now())
			}
		}
	})
}
