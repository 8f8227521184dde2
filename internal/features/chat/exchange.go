package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"saltgate/auth"
	"saltgate/internal/features/audit"
	"saltgate/internal/features/chat/card"
	"saltgate/internal/features/chat/command"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

var (
	errRepeated = errors.New("the request came before")
	errTooFast  = errors.New("too many commands")
)

// A turn is one request on its way to an answer.
type turn struct {
	*Service
	request Request
	talk    *conversation
	user    *auth.Principal // nil for an account that has none
	// entry is for the audit trail. Without an action, only a refusal is recorded.
	entry    audit.Entry
	repeated bool
}

func (t *turn) take(ctx context.Context) Message {
	if err := t.admit(ctx); err != nil {
		t.entry.Action, t.entry.Detail = audit.Request, "a command from "+t.talk.Account
		return t.refuse(ctx, err)
	}
	c, err := command.Parse(t.request.Text, t.aliases)
	if err != nil {
		return say(card.Text(sentence(err.Error())+" See "), t.talk.typed("help"), card.Text("."))
	}
	answer, err := t.do(ctx, c)
	if errors.Is(err, salt.ErrAuthentication) {
		err = t.Accounts.ExplainRefusal(ctx, t.user)
	}
	if err != nil {
		return t.refuse(ctx, err)
	}
	t.record(ctx, audit.OK)
	return answer
}

func (t *turn) do(ctx context.Context, c command.Command) (Message, error) {
	t.entry.Subject = c.Job
	switch c.Verb {
	case command.Run, command.Rerun:
		return t.run(ctx, c)
	case command.Cancel:
		t.entry.Action = audit.JobCancel
		return t.show(t.Jobs.Cancel(ctx, t.user, c.Job))
	case command.Approve:
		t.entry.Action = audit.JobApprove
		return t.show(t.Jobs.Decide(ctx, t.user, c.Job, true, c.Comment))
	case command.Deny:
		t.entry.Action = audit.JobDeny
		return t.show(t.Jobs.Decide(ctx, t.user, c.Job, false, c.Comment))
	case command.Approvals:
		return t.list(ctx, jobs.Filter{Phase: jobs.PhaseAwaitingApproval}, "Jobs that wait for approval", "No job that you may see waits for approval.")
	case command.Status:
		if c.Job == "" {
			return t.list(ctx, jobs.Filter{User: t.user.Name()}, "Your latest jobs", "You have no jobs yet.")
		}
		return t.show(t.Jobs.Get(ctx, t.user, c.Job))
	case command.WhoAmI:
		return t.whoAmI(), nil
	}
	return t.help(), nil
}

func (t *turn) run(ctx context.Context, c command.Command) (Message, error) {
	// A double click is two requests, which should make one job.
	key := "chat-" + digest(t.request.Platform, t.request.ID)
	if t.request.Pressed {
		key = "chat-" + digest(c.Job, c.Rerun.Only)
	}
	var submitted jobs.Submitted
	var err error
	if c.Verb == command.Rerun {
		t.entry.Action, t.entry.Detail, c.Rerun.Origin = audit.JobRerun, "rerun of "+c.Job, jobs.OriginChat
		submitted, err = t.Jobs.Rerun(ctx, t.user, c.Job, c.Rerun, key)
	} else {
		t.entry.Action, t.entry.Detail, c.Request.Origin = audit.JobSubmit, describe(c.Request), jobs.OriginChat
		submitted, err = t.Jobs.Submit(ctx, t.user, c.Request, key)
	}
	answer, err := t.show(submitted.Job, err)
	if err != nil {
		return answer, err
	}
	job, talk := submitted.Job, t.talk
	if submitted.Replayed {
		t.entry.Detail = "replayed: " + t.entry.Detail
		answer.Card = append(say(card.Text("You have done that before, so no new job was started.")).Card, answer.Card...)
		return answer, nil
	}
	channels := t.Settings.PublicChannels
	talk.Public = !c.Private && !job.Sensitive && (slices.Contains(channels, "*") || slices.Contains(channels, talk.Channel))
	switch {
	case job.Ended && !talk.Public:
	case talk.ReplyURL == "" && !t.outlets[talk.Platform].HasBot():
		answer.Card = answer.Card.Line(card.Text("To see how it ends: "), talk.typed("status "+job.ID))
	default:
		talk.Job, talk.shown = job.ID, answer.Card.Markdown()
		t.save(ctx, talk)
	}
	return answer, nil
}

// describe leaves out the arguments.
func describe(r jobs.Request) string {
	if r.Client != jobs.ClientLocal {
		return r.Client + "." + r.Function
	}
	return fmt.Sprintf("%s on %s", r.Function, r.Target)
}

func (t *turn) show(job *jobs.Job, err error) (Message, error) {
	if err != nil {
		return Message{}, err
	}
	t.entry.Subject = job.ID
	return t.jobMessage(t.talk, job, t.user), nil
}

// refuse records an error, and explains it.
func (t *turn) refuse(ctx context.Context, err error) Message {
	refusal := t.Explain(err)
	var answer Message
	switch {
	case errors.Is(err, auth.ErrUnknownAccount):
		refusal, answer = Refusal{Code: "forbidden"}, t.howToGetAccess()
	case errors.Is(err, errRepeated):
		refusal, answer = Refusal{Code: "replayed"}, say(card.Text("This request came before, and is not carried out again. For your jobs, see "), t.talk.typed("status"), card.Text("."))
	case errors.Is(err, errTooFast):
		refusal = Refusal{Code: "rate_limited", Detail: fmt.Sprintf("You can give %d commands a minute. Wait a little.", t.Settings.CommandsPerMinute)}
	case errors.Is(err, jobs.ErrNotFound):
		refusal.Detail = "No job that you may see has this id."
	case refusal.Code == "internal_error":
		refusal.Detail = "Saltgate failed. Its log has the error."
	}
	outcome := audit.Refused
	if refusal.Ours {
		outcome = audit.Failed
		t.Log.Error("a chat command failed", "account", t.talk.Account, "error", err)
	}
	t.entry.Code = refusal.Code
	t.record(ctx, outcome)
	if answer.Card == nil {
		detail := strings.ReplaceAll(refusal.Detail, `set "force": true`, "add --force")
		answer = say(card.Bold("Not done"), card.Text(" ("), card.Code(refusal.Code), card.Text("). "+card.Clip(detail, 1000)))
	}
	return answer
}

func (t *turn) record(ctx context.Context, outcome string) {
	e := t.entry
	t.Log.Info("chat command", "account", t.talk.Account, "action", cmp.Or(e.Action, "read"), "outcome", outcome, "job", e.Subject, "code", e.Code)
	if e.Action == "" {
		return
	}
	e.Outcome, e.Address, e.Request = outcome, t.request.Address, t.request.Trace
	if t.user != nil {
		e.User, e.Credential = t.user.ID(), t.user.Credential()
	}
	t.Audit(ctx, e)
}

func sentence(text string) string {
	text = card.Clip(strings.ToUpper(text[:1])+text[1:], 1000)
	if strings.HasSuffix(text, ".") || strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}
