package service_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/service"
)

func plainVersions(o *service.Options) { o.Settings.PlainPillar = []string{"*version"} }

const deployWithPillar = `{"target": "web*", "function": "state.apply", "plain": ["app"],
	"kwargs": {"pillar": {"version": "9f3c2ab71d", "app": "payments-2", "dsn": "private-dsn-1"}}`

func TestAPlainPillarValueIsReadableEverywhere(t *testing.T) {
	const said, shown = "migrating payments-2 to 9f3c2ab71d at private-dsn-1", "migrating payments-2 to 9f3c2ab71d at ********"
	const pillar = `{"version":"9f3c2ab71d","app":"payments-2","dsn":"********"}`
	scenario(t, func(w *world) {
		job := w.submit(ops, deployWithPillar+"}")
		w.returns(job, "web1", said, 0)
		w.holds(w.streamed(admin, "salt"), shown)
		w.holds(w.streamed(admin, "salt"), pillar)
		w.lacks(w.streamed(admin), "private-dsn")
		w.crash()
		w.returns(job, "web2", said, 0)
		w.holds(w.get(admin, job).Minions[1], shown)

		again := w.rerun(job, service.Rerun{})
		w.equal(again.Request.Plain, "[app]")
		w.holds(again.Request, pillar)
		w.diskLacks("private-dsn")

		outside := w.foreign("web1", "state.apply", value.MapOf("__kwarg__", true, "pillar", job.Request.Kwargs.Get("pillar")))
		w.pass(3)
		w.holds(w.get(admin, outside).Request, `{"version":"9f3c2ab71d","app":"********"`)
	}, plainVersions)
}

func TestSensitiveBeatsPlain(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, deployWithPillar+`, "sensitive": true}`)
		w.returns(job, "web1", "to 9f3c2ab71d", 0)
		w.lacks([]any{w.get(admin, job), w.streamed(admin)}, "9f3c2ab71d")
	}, plainVersions)
}

// picky has an ACL with a rule on the argument pillar.
type picky struct{ user }

func (p picky) On(string) jobs.Viewer { return p }

func (p picky) MayRunEverywhere(_ string, _ []any, kwargs value.Map) bool {
	return !strings.Contains(string(value.JSON(kwargs)), "********")
}

func (p picky) MayRun(_, f string, args []any, kwargs value.Map) bool {
	return p.MayRunEverywhere(f, args, kwargs)
}

func TestPlainValuesChangeNoRights(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "web1", "function": "state.apply", "kwargs": {"pillar": {"version": "2.0"}}}`)
		w.returns(job, "web1", true, 0)
		w.holds(w.get(admin, job).Request, `"version":"2.0"`)
		_, err := w.Rerun(w.ctx, admin, job.ID, service.Rerun{}, "")
		w.fails(err, jobs.ErrForbidden)
		_, err = w.Get(w.ctx, picky{user{"picky", "*", "*"}}, job.ID)
		w.fails(err, jobs.ErrNotFound)
	}, plainVersions)
}

// The secret has no name or form that would give it away.
const ofPillar = "quiet-Harbor-71"

// reportsSecret says that the secret stands in the result's first entry, after "is ".
func (w *world) reportsSecret(job *jobs.Job) {
	place := value.MapOf("path", []any{int64(0)}, "size", int64(3+len(ofPillar)), "start", int64(3), "end", int64(3+len(ofPillar)))
	w.reports(job, "secrets", value.MapOf("version", "1.1.0", "places", []any{place}))
}

func TestAPillarsSecretIsMaskedByItsPlace(t *testing.T) {
	result := value.MapOf("a", "is "+ofPillar, "b", "again "+ofPillar)
	for name, send := range map[string]func(w *world, job *jobs.Job){
		"on the bus": func(w *world, job *jobs.Job) { w.returns(job, "web1", result, 0) },
		"from the job cache": func(w *world, job *jobs.Job) {
			var listener salt.Listener
			w.stage(func(m *master) { listener, m.listener = m.listener, nil })
			w.returns(job, "web1", result, 0)
			w.stage(func(m *master) { m.listener = listener; listener.FrameSkipped("it is cut short") })
		},
		"in parts": func(w *world, job *jobs.Job) {
			packed, err := value.EncodeMsgpack(result)
			must(w.t, err)
			w.reports(job, "result", value.MapOf("part", int64(0), "parts", int64(1),
				"sha256", fmt.Sprintf("%x", sha256.Sum256(packed)), "data", base64.StdEncoding.EncodeToString(packed)))
			w.returns(job, "web1", result.With("b", "VALUE_TRIMMED"), 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				job := w.submit(ops, sleepOnOne)
				w.reportsSecret(job)
				send(w, job)
				w.pass(1)
				w.equal(w.want(job, "succeeded web1=succeeded").Minions[0].ResultMasked, true)
				w.holds(w.streamed(admin), `"a":"is ********"`)
				w.lacks(w.streamed(admin), ofPillar)
				w.diskLacks(ofPillar)
			})
		})
	}
}

func TestAPlaceThatDoesNotFitMasksNothing(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sleepOnOne)
		var places []any
		for _, p := range [][4]int64{{0, 9, 0, 8}, {0, 10, -1, 8}, {0, 10, 8, 2}, {0, 10, 0, 11}, {-1, 10, 0, 8}, {7, 10, 0, 8}} {
			places = append(places, value.MapOf("path", []any{p[0]}, "size", p[1], "start", p[2], "end", p[3]))
		}
		w.reports(job, "secrets", value.MapOf("places", append(places, "text", nil)))
		w.returns(job, "web1", []any{"0123456789"}, 0)
		w.equal(string(w.want(job, "succeeded web1=succeeded").Minions[0].Result), `["0123456789"]`)
	})
}

func TestTheSecretsOfASaltCallAreJoinedToItsReturn(t *testing.T) {
	scenario(t, func(w *world) {
		call := recorded(t, "call_return").With("return", ofPillar)
		place := value.MapOf("size", int64(len(ofPillar)), "start", int64(0), "end", int64(len(ofPillar)))
		w.minionFires("web1", "saltgate/job/"+call.Map("saltgate").Str("jid")+"/secrets", value.MapOf("origin", "call", "places", []any{place}))
		w.fire("salt/job/"+call.Str("jid")+"/ret/web1", call)
		w.equal(string(w.get(admin, &jobs.Job{ID: call.Str("jid")}).Minions[0].Result), `"********"`)
	})
}
