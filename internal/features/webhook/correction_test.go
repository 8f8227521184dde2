package webhook_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"saltgate/events"
	"saltgate/internal/config"
	"saltgate/jobs"
	"saltgate/jobs/access"
)

const (
	timedOut  = `"status":"failed","causes":[{"code":"timeout"}]`
	exited    = `"status":"failed","causes":[{"code":"nonzero_exit"}]`
	succeeded = `"status":"succeeded","causes":[]`
)

// lateReturn is the job.updated of a job that had ended, after web1 has succeeded.
func lateReturn(verdict string) events.Event {
	data := fmt.Sprintf(`{"id":"j_1","ended":true,%s,"minions":[{"id":"web1","status":"succeeded"}]}`, verdict)
	job := access.Of(&jobs.Record{Job: jobs.Job{Client: jobs.ClientLocal, Function: "state.apply"}})
	subject := &access.Subject{Access: job, Corrected: []string{"web1"}, HadEnded: true}
	return events.Event{Type: events.TypeJobUpdated, Job: "j_1", Data: json.RawMessage(data), Subject: subject}
}

func TestWhoeverWasToldAVerdictIsToldItsCorrection(t *testing.T) {
	reaction := func(verdict string) events.Event {
		e := jobEvent(events.TypeReaction, `{"id":"re_1","ended":true,`+verdict+`}`)
		e.Job = ""
		return e
	}
	news := []events.Event{
		jobEvent(events.TypeMinionEnded, `{"id":"web1","status":"failed","error":{"code":"timeout"}}`),
		jobEvent(events.TypeJobEnded, `{"id":"j_1","ended":true,`+timedOut+`}`),
		reaction(timedOut),
		lateReturn(timedOut), // another minion is still missing
		lateReturn(exited),
		lateReturn(succeeded),
		reaction(succeeded),
		reaction(succeeded),
	}
	type to = config.Destination
	failures := []string{"failed"}
	// Each letter stands for one of the events: t is told, c is corrected, and a dot is neither.
	for name, test := range map[string]struct {
		to
		want string
	}{
		"the default":          {to{}, ".t..cc.."},
		"failures":             {to{Statuses: failures}, ".t..cc.."},
		"one cause":            {to{Causes: []string{"timeout"}}, ".t..cc.."},
		"successes":            {to{Statuses: []string{"succeeded"}}, ".....c.."},
		"another cause":        {to{Causes: []string{"hung"}}, "........"},
		"another function":     {to{Functions: []string{"cmd.*"}}, "........"},
		"minions' failures":    {to{Types: []string{"minion.ended"}, Statuses: failures}, "t..ccc.."},
		"updates":              {to{Types: []string{"job.updated"}}, "...ccc.."},
		"starts":               {to{Types: []string{"job.started"}}, "........"},
		"reactions that fail":  {to{Types: []string{"reaction.updated"}, Statuses: failures}, "..t...c."},
		"one who sees nothing": {to{Statuses: []string{"succeeded"}, User: "pam:tester"}, "........"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(s *config.Webhooks) {
				d := &s.Outbound[0]
				d.Types, d.Causes, d.Statuses, d.Functions, d.Tags = test.Types, test.Causes, test.Statuses, test.Functions, nil
				if test.User != "" {
					d.User = test.User
				}
			}, func(w *world) {
				var got strings.Builder
				for _, e := range news {
					w.commit(e)
					switch requests := w.after(0); {
					case len(requests) == 0:
						got.WriteString(".")
					case requests[0].payload().Has("correction"):
						got.WriteString(strings.Repeat("c", len(requests)))
					default:
						got.WriteString(strings.Repeat("t", len(requests)))
					}
				}
				want(w, "deliveries", got.String(), test.want)
			})
		})
	}
}
