package service_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"saltgate/internal/rules/rights"
	"saltgate/jobs"
)

const (
	onAll     = `{"target": "*", "function": "test.sleep"}`
	rollOnAll = `{"target": "*", "function": "test.sleep", "rollout": {"batch": 1, "max_errors": 9}}`
)

// regional is a user whom one master has admitted, and the other not.
type regional struct {
	user
	home      string
	elsewhere rights.Admission
}

var (
	eastAdmin = regional{admin, "east", rights.Refused}
	westAdmin = regional{admin, "west", rights.Refused}
)

func (r regional) On(master string) jobs.Viewer {
	if master == r.home || master == "" && r.home == "east" {
		return r.user
	}
	return outsider{user{name: r.name}, r.elsewhere}
}

type outsider struct {
	user
	admission rights.Admission
}

func (o outsider) Admission() rights.Admission { return o.admission }

// twoMasters runs a test against east, with db1, web1 and web2, and west, with app1 and web3.
func twoMasters(t *testing.T, test func(w *world)) {
	t.Parallel()
	dir := dataDir(t)
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, dir)
		w.joinCluster()
		test(w)
	})
}

// joinCluster makes the world's master the first of two.
func (w *world) joinCluster() {
	w.crash(func() {
		w.west = newMaster(w.t, "app1", "web3")
		w.master.name, w.west.name, w.west.firstJID = "east", "west", 1000
		w.options.Masters = []jobs.Master{w.master, w.west}
		w.options.Match = func(ctx context.Context, name, target, kind string) ([]string, []string, error) {
			m := map[string]*master{"east": w.master, "west": w.west}[name]
			if kind == "grain" && !m.Health().MasterAnswers { // a lost master gives no grains
				return nil, nil, nil
			}
			return m.match(ctx, name, target, kind)
		}
	})
}

// sentBy lists the minions that a master has sent test.sleep to.
func sentBy(m *master) (minions []string) {
	for _, p := range m.published("test.sleep") {
		minions = append(minions, p.minions...)
	}
	slices.Sort(minions)
	return minions
}

// finishOn has every minion of these masters return that runs test.sleep now.
func (w *world) finishOn(masters ...*master) {
	for _, m := range masters {
		for _, p := range m.published("test.sleep") {
			for _, id := range p.minions {
				m.locked(func() {
					if m.jobs[id][p.jid] != nil {
						m.returnLocked(p, id, true, 0)
					}
				})
			}
		}
	}
	synctest.Wait()
}

// rollOn lets minions return as they get the job, for so many seconds.
func (w *world) rollOn(seconds int, masters ...*master) {
	for range seconds {
		w.pass(1)
		w.finishOn(masters...)
	}
}

// shares is like "[east west=master_lost]".
func shares(job *jobs.Job) (words []string) {
	for _, share := range job.Masters {
		words = append(words, share.Name)
		if share.Error != nil {
			words[len(words)-1] += "=" + string(share.Error.Code)
		}
	}
	return words
}

func (w *world) refuses(as jobs.Viewer, body string, want error) {
	w.t.Helper()
	_, err := w.Submit(w.ctx, as, w.request(body), "")
	w.fails(err, want)
}
