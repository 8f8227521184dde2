package chat

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltgate/auth"
	"saltgate/internal/features/audit"
	"saltgate/internal/features/chat/card"
	"saltgate/internal/features/chat/command"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/history"
)

var (
	errRepeated = errors.New("the request came before")
	errTooFast  = errors.New("too many commands")
)

// An exchange is one request on its way to an answer.
type exchange struct {
	*Service
	request Request
	conv    *conversation
	user    *auth.Principal // nil for an account that has none
	// entry is for the audit trail. Without an action, only a refusal is recorded.
	entry    audit.Entry
	repeated bool
}

func (x *exchange) answer(ctx context.Context) Message {
	if err := x.admit(ctx); err != nil {
		x.entry.Action, x.entry.Detail = audit.Request, "a command from "+x.conv.Account
		return x.refuse(ctx, err)
	}
	c, err := command.Parse(x.request.Text, x.aliases)
	if err != nil {
		return say(card.Text(sentence(err.Error())+" See "), x.conv.typed("help"), card.Text("."))
	}
	answer, err := x.do(ctx, c)
	if errors.Is(err, salt.ErrAuthentication) {
		err = x.Accounts.ExplainRefusal(ctx, x.user)
	}
	if err != nil {
		return x.refuse(ctx, err)
	}
	x.record(ctx, audit.OK)
	return answer
}

// admit finds out who asks, and makes sure that a request counts once.
func (x *exchange) admit(ctx context.Context) (err error) {
	account := x.conv.Account
	x.user, err = x.Accounts.Principal(ctx, account)
	if x.user == nil {
		return err
	}
	// Before any other refusal, or a request that was refused could be tried again by a stranger.
	fresh, claimErr := x.Store.Claim(ctx, digest(x.request.Platform, x.request.ID), time.Now().Add(rememberFor))
	switch {
	case claimErr != nil:
		return errors.Join(jobs.ErrStorage, claimErr)
	case !fresh:
		x.repeated = true
		return errRepeated
	case !x.rates.Allow(account):
		return errTooFast
	}
	return err
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}

func (x *exchange) do(ctx context.Context, c command.Command) (Message, error) {
	x.entry.Subject = c.Job
	switch c.Verb {
	case command.Run, command.Rerun:
		return x.run(ctx, c)
	case command.Cancel:
		x.entry.Action = audit.JobCancel
		return x.show(x.Jobs.Cancel(ctx, x.user, c.Job))
	case command.Approve:
		x.entry.Action = audit.JobApprove
		return x.show(x.Jobs.Decide(ctx, x.user, c.Job, true, c.Comment))
	case command.Deny:
		x.entry.Action = audit.JobDeny
		return x.show(x.Jobs.Decide(ctx, x.user, c.Job, false, c.Comment))
	case command.Approvals:
		waiting := history.Filter{Phase: jobs.PhaseAwaitingApproval}
		return x.list(ctx, waiting, "Jobs that wait for approval", "No job that you may see waits for approval.")
	case command.Status:
		if c.Job == "" {
			return x.list(ctx, history.Filter{User: x.user.Name()}, "Your latest jobs", "You have no jobs yet.")
		}
		return x.show(x.History.Get(ctx, x.user, c.Job))
	case command.WhoAmI:
		return x.whoAmI(), nil
	}
	return x.help(), nil
}

func (x *exchange) run(ctx context.Context, c command.Command) (Message, error) {
	// A double click is two requests, which should make one job.
	key := "chat-" + digest(x.request.Platform, x.request.ID)
	if x.request.Pressed {
		key = "chat-" + digest(c.Job, c.Rerun.Only)
	}
	var submitted jobs.Submitted
	var err error
	if c.Verb == command.Rerun {
		x.entry.Action, x.entry.Detail = audit.JobRerun, "rerun of "+c.Job
		c.Rerun.Origin = jobs.OriginChat
		submitted, err = x.Jobs.Rerun(ctx, x.user, c.Job, c.Rerun, key)
	} else {
		x.entry.Action, x.entry.Detail = audit.JobSubmit, audit.DescribeJob(c.Request)
		c.Request.Origin = jobs.OriginChat
		submitted, err = x.Jobs.Submit(ctx, x.user, c.Request, key)
	}
	answer, err := x.show(submitted.Job, err)
	if err != nil {
		return answer, err
	}
	job := submitted.Job
	if submitted.Replayed {
		x.entry.Detail = audit.Replayed(x.entry.Detail)
		answer.Card = append(say(card.Text("You have done that before, so no new job was started.")).Card, answer.Card...)
		return answer, nil
	}
	channels := x.Settings.PublicChannels
	inPublicChannel := slices.Contains(channels, "*") || slices.Contains(channels, x.conv.Channel)
	if inPublicChannel && !c.Private && !job.Sensitive {
		x.conv.audience = channelAwaitsStart
	}
	switch {
	case job.Ended && x.conv.audience == ownerOnly && !mayBeCorrected(job):
	case x.conv.ReplyURL == "" && !x.senders[x.conv.Platform].HasBot():
		answer.Card = answer.Card.Line(card.Text("To see how it ends: "), x.conv.typed("status "+job.ID))
	default:
		x.conv.Job = job.ID
		if job.Ended && x.conv.audience == ownerOnly { // so this answer tells the end
			x.conv.Told, x.conv.ToldAt = verdictOf(job), time.Now()
		}
		x.conv.shown = answer.Card.Markdown()
		x.save(ctx, x.conv)
	}
	return answer, nil
}

func (x *exchange) show(job *jobs.Job, err error) (Message, error) {
	if err != nil {
		return Message{}, err
	}
	x.entry.Subject = job.ID
	return x.jobMessage(x.conv, job, x.user), nil
}

// refuse records an error, and explains it.
func (x *exchange) refuse(ctx context.Context, err error) Message {
	refusal := x.Explain(err)
	var answer Message
	switch {
	case errors.Is(err, auth.ErrUnknownAccount):
		refusal = Refusal{Code: "forbidden"}
		answer = x.howToGetAccess()
	case errors.Is(err, errRepeated):
		refusal = Refusal{Code: "replayed"}
		answer = say(card.Text("This request came before, and is not carried out again. For your jobs, see "),
			x.conv.typed("status"), card.Text("."))
	case errors.Is(err, errTooFast):
		detail := fmt.Sprintf("You can give %d commands a minute. Wait a little.", x.Settings.CommandsPerMinute)
		refusal = Refusal{Code: "rate_limited", Detail: detail}
	case errors.Is(err, jobs.ErrNotFound):
		refusal.Detail = "No job that you may see has this id."
	case refusal.Code == "internal_error":
		refusal.Detail = "Saltgate failed. Its log has the error."
	}
	outcome := audit.Refused
	if refusal.Ours {
		outcome = audit.Failed
		x.Log.Error("a chat command failed", "account", x.conv.Account, "error", err)
	}
	x.entry.Code = refusal.Code
	x.record(ctx, outcome)
	if answer.Card == nil {
		detail := strings.ReplaceAll(refusal.Detail, `set "force": true`, "add --force")
		answer = say(card.Bold("Not done"), card.Text(" ("), card.Code(refusal.Code), card.Text("). "+card.Clip(detail, 1000)))
	}
	return answer
}

func (x *exchange) record(ctx context.Context, outcome string) {
	e := x.entry
	x.Log.Info("chat command", "account", x.conv.Account, "action", cmp.Or(e.Action, "read"), "outcome", outcome,
		"job", e.Subject, "code", e.Code)
	if e.Action == "" {
		return
	}
	e.Outcome, e.Address, e.Request = outcome, x.request.Address, x.request.RequestID
	if x.user != nil {
		e.User, e.Credential = x.user.ID(), x.user.Credential()
	}
	x.Audit(ctx, e)
}

func sentence(text string) string {
	text = card.Clip(strings.ToUpper(text[:1])+text[1:], 1000)
	if strings.HasSuffix(text, ".") || strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}
