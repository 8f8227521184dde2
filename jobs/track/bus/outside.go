package bus

import (
	"cmp"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/mask"
	"saltgate/jobs/track/open"
)

// outsideJob is what is first known of a job that Saltgate did not send.
type outsideJob struct {
	client, origin string
	load           value.Map // with the fields of an announcement
	published      salt.Published
	// minion is set if all that is known is its return.
	minion string
	at     time.Time
}

func (h *Handler) beginFromEvent(client string, e *event) *open.Job {
	o := outsideJob{
		client: client, origin: jobs.OriginMaster, load: e.Data, at: e.Received,
		published: salt.Published{JID: e.tag.JID, Minions: e.Data.Strings("minions"), Missing: e.Data.Strings("missing")},
	}
	switch {
	case client == jobs.ClientLocal && e.tag.Kind == "ret":
		o.minion = e.tag.Minion
		o.published.Minions = []string{o.minion}
		// salt-call and schedules announce nothing. Only they put a target in the return.
		if e.Data.Has("tgt") || e.Data.Has("schedule") {
			o.origin = jobs.OriginMinion
		}
	case client != jobs.ClientLocal && e.Data.Str("user") == jobs.ReactorUser:
		o.origin = jobs.OriginReactor
	}
	job := h.begin(o)
	if job.Parent == nil && job.Reaction == nil && o.origin == jobs.OriginMaster && e.tag.Kind == "new" {
		h.Steps.GuessParent(job)
	}
	return job
}

// begin tracks a job that Saltgate did not send.
func (h *Handler) begin(o outsideJob) *open.Job {
	call := jobs.ReadCall(o.load)
	call.Client = o.client
	request := h.requestOf(o, call)
	masker := mask.NewCallMasker(call, h.Table.Settings.PlainPillar)
	sensitive := h.isSensitive(call, o.load) || h.marks.of(o.published.JID) == markedSensitive
	rec := jobs.Record{StepsJID: request.Kwargs.Str(jobs.OrchestrationJID), Job: jobs.Job{
		ID: jobs.NewID(), Status: diagnose.Pending, CreatedAt: *jobs.Stamp(o.at),
		Client: o.client, Function: call.Function, Target: request.Target, TargetType: request.TargetType,
		User: o.load.Str("user"), Origin: o.origin, Sensitive: sensitive, Request: mask.Request(request, masker, sensitive),
	}}
	rec.Job.DryRun = request.IsDryRun()
	rec.Job.AddMaster(h.conn.Name())
	job := open.NewJob(rec, masker)
	h.Table.Add(job)
	h.Publisher.Accepted(job.Publish(0), o.published, o.at)
	for _, a := range h.Hints.Of(h.conn.HintKey(o.published.JID)).Attributions {
		h.Steps.Attribute(job, a)
	}
	return job
}

func (h *Handler) requestOf(o outsideJob, call jobs.Call) jobs.Request {
	request := jobs.Request{Client: o.client, Function: call.Function}
	request.Args, request.Kwargs = call.SplitArgs()
	if o.minion != "" {
		request.Target, request.TargetType = jobs.Target{Expression: o.minion}, "glob"
	} else if o.client == jobs.ClientLocal {
		request.Target = jobs.Target{Expression: o.load.Str("tgt"), List: o.load.Strings("tgt")}
		request.TargetType = cmp.Or(o.load.Str("tgt_type"), "glob")
	}
	if name := h.conn.Name(); name != "" {
		request.Masters = []string{name}
	}
	return request
}

func (h *Handler) isSensitive(call jobs.Call, load value.Map) bool {
	for own := range h.Table.Unconfirmed() {
		if own.Sensitive && own.Function == call.Function { // this may be that very job, whose announcement has no mark
			return true
		}
	}
	return mask.IsSensitive(call, h.Table.Settings.AllSensitiveFunctions()) || jobs.MarkedSensitive(load.Map("metadata"))
}
