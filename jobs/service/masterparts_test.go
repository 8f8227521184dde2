package service_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/rules/rights"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/access"
	"saltgate/jobs/history"
)

func TestRightsOnOneMasterShowNothingOfAnother(t *testing.T) {
	twoMasters(t, func(w *world) {
		job := w.submit(ops, onAll)
		w.foreign("*", "test.ping")
		_, err := w.Cancel(w.ctx, westAdmin, job.ID)
		w.fails(err, jobs.ErrForbidden)
		w.finishOn(w.master, w.west)

		seen := w.get(westAdmin, job)
		w.equal(describe(seen), "succeeded app1=succeeded web3=succeeded")
		w.equal(shares(seen), "[west]")
		w.equal(len(w.list(westAdmin, history.Filter{})), 1)
		w.equal(len(w.list(westAdmin, history.Filter{Minion: "db1"})), 0)
		shown := []any{seen}
		for _, e := range w.streamed(westAdmin) {
			shown = append(shown, string(e.JSON()))
		}
		for _, ofEast := range []string{"db1", "web1", "east", w.publication(job).jid} {
			w.lacks(shown, ofEast)
		}
		// Each sees the announcement of their own master, whichever answered first.
		for _, as := range []jobs.Viewer{eastAdmin, westAdmin} {
			stream := w.subscribe(as, history.Subscription{After: w.origin, Job: job.ID, Tags: []string{"*/new"}})
			w.equal(len(w.drain(stream)), 1)
		}
	})
}

func TestAMinionIsReadWithTheRightsOnItsOwnMaster(t *testing.T) {
	twoMasters(t, func(w *world) {
		for _, body := range []string{onAll, rollOnAll, `{"target": "web*", "function": "test.sleep", "masters": ["west"]}`} {
			job := w.submit(ops, body)
			w.equal(w.get(regional{limited, "west", rights.Refused}, job).Counts.Total, 1)
			_, err := w.Minion(w.ctx, regional{limited, "east", rights.Refused}, job.ID, "web3")
			w.equal(errors.Is(err, jobs.ErrMinionNotFound) || errors.Is(err, jobs.ErrNotFound), true)
		}
	})
}

func TestOneMastersRefusalIsNotShownToTheUsersOfAnother(t *testing.T) {
	twoMasters(t, func(w *world) {
		w.west.refusal = salt.ErrDenied
		job := w.submit(ops, onAll)
		w.finishOn(w.master)
		seen := w.get(eastAdmin, job)
		w.equal(describe(seen), "succeeded "+eastSucceeded)
		w.equal(seen.Partial, true)
		w.lacks(seen, "west")
		w.equal(len(w.list(eastAdmin, history.Filter{Cause: "not_authorized"})), 0)
	})
}

func TestAPackedSubjectShowsEachViewerTheSame(t *testing.T) {
	twoMasters(t, func(w *world) {
		w.master.offline = []string{"web2"}
		for _, body := range []string{
			`{"target": ["app1", "db1", "web1", "web2", "web3", "newcomer"], "function": "test.sleep", "args": [1.5], "kwargs": {"a": [1]}}`,
			`{"target": "*", "function": "test.sleep", "args": ["` + secret + `"], "sensitive": true}`,
			`{"client": "wheel", "function": "key.list_all", "masters": ["west"]}`, rollOnAll,
		} {
			w.submit(ops, body)
		}
		w.rollOn(40, w.master, w.west)
		text := func(e *events.Event) string {
			if e == nil {
				return "hidden"
			}
			return string(e.Data)
		}
		compared := 0
		reader, _ := w.options.Events.After(w.origin)
		for batch, wake := reader.Read(nil); wake == nil; batch, wake = reader.Read(nil) {
			for _, e := range batch {
				portable, ok := e.Subject.(events.Portable)
				if !ok {
					continue
				}
				_, shared, own := portable.Pack()
				unpack, err := access.UnpackSubjects(shared)
				must(w.t, err)
				unpacked, err := unpack(own)
				must(w.t, err)
				for _, as := range []jobs.Viewer{admin, ops, limited, eastAdmin, westAdmin, user{"nobody", "", ""}} {
					w.equal(text(unpacked.(jobs.Audience).Present(as, e)), text(e.Subject.(jobs.Audience).Present(as, e)))
				}
				compared++
			}
		}
		w.equal(compared > 40, true)
	})
}

func TestAMasterSpeaksOnlyForItsOwnJobs(t *testing.T) {
	const running = "running web1=running"
	for name, claim := range map[string]func(w *world, ofEast publication){
		"not by a return": func(w *world, ofEast publication) {
			w.west.locked(func() { w.west.returnLocked(ofEast, "web1", "forged", 1) })
		},
		"not by giving out the same jid": func(w *world, _ publication) {
			w.west.firstJID = 0
			w.submit(ops, `{"target": "app1", "function": "test.sleep"}`)
		},
		"not by finding the jid in its job cache": func(w *world, _ publication) {
			w.west.firstJID, w.west.loseReply = 0, true
			w.submit(ops, `{"target": "app1", "function": "test.sleep"}`)
		},
		"not by its reactor": func(w *world, ofEast publication) {
			w.options.Hints.Attribute("west", ofEast.jid, jobs.Attribution{Reaction: "re_west", Certainty: diagnose.Confirmed})
		},
		"not by an orchestration's step": func(w *world, ofEast publication) {
			orch := w.submit(ops, `{"client": "runner", "function": "state.orchestrate", "masters": ["west"]}`)
			steps := w.west.published("state.orchestrate")[0].Kwargs.Str("orchestration_jid")
			w.west.locked(func() {
				w.west.fireLocked("salt/job/"+steps+"/prog/west_master/0",
					value.MapOf("ret", value.MapOf("__id__", "step", "result", true, "__jid__", ofEast.jid)))
			})
			synctest.Wait()
			w.equal(len(w.get(admin, orch).Steps), 1)
			w.lacks(w.get(westAdmin, orch), "web1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			twoMasters(t, func(w *world) {
				job := w.get(admin, w.foreign("web1", "test.sleep"))
				claim(w, w.publication(job))
				w.pass(8)
				w.equal(w.want(job, running).Origin, jobs.OriginMaster)
				w.finishOn(w.master)
				w.want(job, "succeeded web1=succeeded")
			})
		})
	}
}
