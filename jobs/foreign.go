package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/rules/redact"
	"saltgate/internal/salt"
)

var clientOfFamily = map[string]string{"job": ClientLocal, "run": ClientRunner, "wheel": ClientWheel}

// runOf returns the job that an event belongs to. It begins one for a job from
// outside Saltgate, and returns nil for noise and for what it cannot place.
func (t *tracker) runOf(l *link, tag salt.Tag, e salt.Event) *run {
	client := clientOfFamily[tag.Family]
	_, function, _ := busCall(e.Data)
	mark := MarkOf(e.Data.Map("metadata"))
	begins := function != "" && (tag.Kind == "new" || tag.Kind == "ret")
	r := t.byJID[tag.JID]
	if r == nil && begins && mark.Job == "" && matchesAny(t.Settings.IgnoreFunctions, qualified(client, function)) {
		return nil
	}
	r, err := t.loadByJID(l, tag.JID)
	if mark.Job != "" && client == ClientLocal && (r == nil || r.Owner == "" || r.publishOf(l, tag.JID) == nil) {
		if own, p := t.unanswered(l, mark); p != nil && own.Job.Function == function {
			t.adopt(own, p, salt.Published{JID: tag.JID})
			return own
		}
	}
	switch {
	case r == nil && begins && err == nil && t.storeFailed.IsZero(): // or they would pile up in memory
		return t.hearForeign(l, client, tag, e)
	case r == nil || r.Job.Client != client || r.publishOf(l, tag.JID) == nil: // a master speaks only for its own jobs
		return nil
	}
	return r
}

// loadByJID returns nil and no error for a jid that the history does not have. The job is
// another master's if this one has none of that jid in memory.
func (t *tracker) loadByJID(l *link, jid string) (*run, error) {
	if p := l.publishes[jid]; p != nil {
		return p.run, nil
	}
	if r := t.byJID[jid]; r != nil || t.strangers.Contains(jid) {
		return r, nil
	}
	r, err := t.find(jid)
	if errors.Is(err, ErrNotFound) || r != nil && t.byJID[jid] != r { // a minion can put a job's id in a tag
		t.strangers.Add(jid, struct{}{})
		return nil, nil
	}
	return r, err
}

// loadOn returns the job that got a jid from a master, or nil.
func (t *tracker) loadOn(l *link, jid string) *run {
	if jid == "" {
		return nil
	}
	if r, _ := t.loadByJID(l, jid); r != nil && r.publishOf(l, jid) != nil {
		return r
	}
	return nil
}

// load returns a job by its id or jid, or nil.
func (t *tracker) load(id string) *run {
	r, _ := t.find(id)
	return r
}

// find looks in memory, and then in the store.
func (t *tracker) find(id string) (r *run, err error) {
	if r = cmp.Or(t.runs[id], t.byJID[id]); r != nil {
		return r, nil
	}
	err = t.Store.Read(t.ctx, func(reader Reader) (err error) {
		r, err = t.restore(reader, id)
		return err
	})
	if err != nil && !errors.Is(err, ErrNotFound) && t.ctx.Err() == nil {
		t.Log.Error("cannot read a job", "job", id, "error", err)
	}
	return r, err
}

// outsideJob is what is first known of a job that Saltgate did not send.
type outsideJob struct {
	client, origin string
	call           value.Map // with the fields of an announcement
	published      salt.Published
	// minion is set if all that is known is its return.
	minion string
	at     time.Time
}

func (t *tracker) hearForeign(l *link, client string, tag salt.Tag, e salt.Event) *run {
	o := outsideJob{
		client: client, origin: OriginMaster, call: e.Data, at: e.Received,
		published: salt.Published{JID: tag.JID, Minions: e.Data.Strings("minions"), Missing: e.Data.Strings("missing")},
	}
	switch {
	case client == ClientLocal && tag.Kind == "ret":
		// salt-call and schedules announce nothing. Only they put a target in the return.
		if o.minion, o.published.Minions = tag.Minion, []string{tag.Minion}; e.Data.Has("tgt") || e.Data.Has("schedule") {
			o.origin = OriginMinion
		}
	case client != ClientLocal && e.Data.Str("user") == reactorUser:
		o.origin = OriginReactor
	}
	r := t.beginForeign(l, o)
	if r.Job.Parent == nil && r.Job.Reaction == nil && o.origin == OriginMaster && tag.Kind == "new" {
		t.guessParent(r)
	}
	return r
}

// beginForeign tracks a job that Saltgate did not send. It has no owner and no deadline.
func (t *tracker) beginForeign(l *link, o outsideJob) *run {
	client := o.client
	_, function, busArgs := busCall(o.call)
	masker := redact.New(function, busArgs, nil)
	request := Request{Client: client, Function: function}
	request.Args, request.Kwargs = splitKeywords(client, busArgs)
	sensitive := t.sensitive(client, function, busArgs)
	for _, own := range t.unconfirmedRuns {
		// This may be that very job, whose announcement carries no mark.
		sensitive = sensitive || own.Job.Sensitive && own.Job.Function == function
	}
	if sensitive = sensitive || markedSensitive(o.call.Map("metadata")); sensitive {
		request.Args, request.Kwargs = redact.HideAll(request.Args, request.Kwargs)
	} else {
		request.Args, request.Kwargs = masker.Arguments(request.Args, request.Kwargs)
	}
	if o.minion != "" {
		request.Target, request.TargetType = Target{Expression: o.minion}, "glob"
	} else if client == ClientLocal {
		request.Target = Target{Expression: o.call.Str("tgt"), List: o.call.Strings("tgt")}
		request.TargetType = cmp.Or(o.call.Str("tgt_type"), "glob")
	}
	if l.name != "" {
		request.Masters = []string{l.name}
	}
	r := newRun(Record{Job: Job{
		ID: newID(), Status: diagnose.Pending, Client: client, Function: function, Target: request.Target, TargetType: request.TargetType,
		User: o.call.Str("user"), Origin: o.origin, Sensitive: sensitive, Request: request, CreatedAt: *moment(o.at),
		Masters: sharesOf(l),
	}}, masker)
	_, keywords := splitKeywords(client, busArgs)
	r.StepsJID = keywords.Str(orchestrationJID)
	t.bind(r)
	t.remember(r)
	t.start(r, r.plan, o.published, o.at)
	told, _ := t.hints.Get(hintKey{l, o.published.JID})
	for _, a := range told.attributions {
		t.attribute(r, a)
	}
	return r
}

// splitKeywords separates the bus's one list of arguments. A minion's keywords are
// marked; a runner's are in a last, unmarked map.
func splitKeywords(client string, busArgs []any) (args []any, kwargs value.Map) {
	for i, arg := range busArgs {
		m, isMap := arg.(value.Map)
		if !m.Has(keywordMarker) && (!isMap || client == ClientLocal || i < len(busArgs)-1) {
			args = append(args, arg)
			continue
		}
		for _, e := range slices.DeleteFunc(slices.Clone(m), func(e value.Entry) bool { return strings.HasPrefix(e.Key, "__") }) {
			kwargs = kwargs.With(e.Key, e.Value)
		}
	}
	return args, kwargs
}

// foreignRequest rebuilds a request from what the bus showed of a job from outside.
func foreignRequest(r Request) (Request, error) {
	if strings.Contains(r.Function, ",") || slices.ContainsFunc(r.Args, salt.ReadAsKeyword) {
		return r, fmt.Errorf("%w: Saltgate did not send this job and cannot repeat its arguments exactly; submit it anew", ErrNothingToRerun)
	}
	r.Kwargs = r.Kwargs.Without(orchestrationJID)
	return r, nil
}
