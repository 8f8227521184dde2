package bus

import (
	"cmp"
	"context"
	"strings"
	"time"

	"saltgate/internal/base/glob"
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
	// wasMissed means that it comes from the job cache.
	wasMissed bool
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
		if isByMinion(e.Data) {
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

// unannounced holds, by jid, the returns that wait for the job cache to say what their job was.
type unannounced struct {
	returns map[string][]*event
	bytes   int
}

// holdForLoad takes a return whose job was announced before Saltgate listened. Only the job cache has its
// target and its other minions. It fails as [Handler.handle] does.
func (h *Handler) holdForLoad(e *event) (taken bool, err error) {
	jid, u := e.tag.JID, &h.unannounced
	if !h.lacksAnnouncement(e) || len(u.returns) >= maxHeldJobs || u.bytes > maxHeldBytes {
		return false, nil
	}
	if job, err := h.Table.LoadByJID(h.conn, jid); job != nil || err != nil {
		return false, err
	}
	if u.returns == nil {
		u.returns = map[string][]*event{}
	}
	if u.returns[jid] == nil {
		h.Table.Loop.Background(func(ctx context.Context) func() {
			ctx, cancel := context.WithTimeout(ctx, markWait)
			defer cancel()
			cached, found, err := h.conn.CachedJob(ctx, jid)
			return func() {
				if err == nil && found && !cached.ByMinion {
					h.beginMissed(cached)
				}
				h.releaseReturns(jid)
			}
		})
	}
	u.returns[jid] = append(u.returns[jid], e)
	u.bytes += e.Size
	return true, nil
}

func (h *Handler) lacksAnnouncement(e *event) bool {
	if e.tag.Kind != "ret" || e.tag.Family != "job" || !e.genuine || e.lookedUp || h.Table.ByJID(e.tag.JID) != nil {
		return false
	}
	function := jobs.ReadCall(e.Data).Function
	return function != "" && !isByMinion(e.Data) && jobs.MarkOf(e.Data.Map("metadata")).Job == "" &&
		!glob.MatchAny(h.Table.Settings.IgnoreFunctions, function)
}

func (h *Handler) releaseReturns(jid string) {
	u := &h.unannounced
	held := u.returns[jid]
	delete(u.returns, jid)
	for _, e := range held {
		u.bytes -= e.Size
		e.lookedUp = true
		if h.postponed.has(e) || h.handle(e) != nil {
			h.postpone(e)
		}
	}
}

// begin tracks a job that Saltgate did not send.
func (h *Handler) begin(o outsideJob) *open.Job {
	call := jobs.ReadCall(o.load)
	call.Client = o.client
	request, unrepeatable := h.requestOf(o, call)
	masker := mask.NewCallMasker(call, h.Table.Settings.PlainPillar)
	sensitive := h.isSensitive(call, o.load) || h.marks.of(o.published.JID) == markedSensitive
	rec := jobs.Record{StepsJID: request.Kwargs.Str(jobs.OrchestrationJID), Job: jobs.Job{
		ID: jobs.NewID(), Status: diagnose.Pending, CreatedAt: *jobs.Stamp(o.at),
		Client: o.client, Function: call.Function, Target: request.Target, TargetType: request.TargetType,
		User: o.load.Str("user"), Origin: o.origin, Sensitive: sensitive, Request: mask.Request(request, masker, sensitive),
	}}
	rec.Job.DryRun, rec.Unrepeatable = request.IsDryRun(), unrepeatable
	if o.origin == jobs.OriginMinion {
		rec.Job.Schedule = scheduleOf(o.load)
	}
	if took := timeOfStates(o.load.Get("return")); o.minion != "" && took > 0 {
		rec.Job.StartedAt = jobs.Stamp(o.at.Add(-took))
	}
	rec.Job.StartUnknown = o.minion != "" && rec.Job.StartedAt == nil
	rec.Job.AddMaster(h.conn.Name())
	job := open.NewJob(rec, masker)
	h.Table.Add(job)
	h.Publisher.Accepted(job.Publish(0), o.published, o.at)
	if m := job.Minion(o.minion); o.minion != "" && !job.StartUnknown {
		m.StartedAt = job.StartedAt
	}
	h.batches.began(job, o.wasMissed)
	for _, a := range h.Hints.Of(h.conn.HintKey(o.published.JID)).Attributions {
		h.Steps.Attribute(job, a)
	}
	return job
}

func scheduleOf(ret value.Map) string {
	const longest = 256
	name := ret.Str("schedule")
	return strings.ToValidUTF8(name[:min(len(name), longest)], "")
}

func (h *Handler) requestOf(o outsideJob, call jobs.Call) (request jobs.Request, why jobs.Unrepeatable) {
	request = jobs.Request{Client: o.client, Function: call.Function}
	isExact := o.load.Has("arg") || o.load.Has("fun_args") // which the master leaves out for a wheel function
	if o.origin == jobs.OriginMinion {
		request.Args, request.Kwargs, isExact = minionArguments(call, o.load.Has("schedule"))
	} else {
		request.Args, request.Kwargs = call.SplitArgs()
	}
	if !isExact {
		why = jobs.ArgumentsUnknown
	} else if o.minion != "" && o.origin != jobs.OriginMinion {
		why = jobs.TargetUnknown
	}
	if o.minion != "" {
		request.Target, request.TargetType = jobs.Target{Expression: o.minion}, "glob"
	} else if o.client == jobs.ClientLocal {
		request.Target = jobs.Target{Expression: o.load.Str("tgt"), List: o.load.Strings("tgt")}
		request.TargetType = cmp.Or(o.load.Str("tgt_type"), "glob")
	}
	if name := h.conn.Name(); name != "" {
		request.Masters = []string{name}
	}
	return request, why
}

func (h *Handler) isSensitive(call jobs.Call, load value.Map) bool {
	for own := range h.Table.Unconfirmed() {
		if own.Sensitive && own.Function == call.Function { // this may be that very job, whose announcement has no mark
			return true
		}
	}
	return mask.IsSensitive(call, h.Table.Settings.AllSensitiveFunctions()) || jobs.MarkedSensitive(load.Map("metadata"))
}
