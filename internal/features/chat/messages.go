package chat

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"saltgate/auth"
	"saltgate/internal/base/value"
	"saltgate/internal/features/chat/card"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
	"saltgate/jobs/history"
)

const (
	listedJobs = 8
	// helpRoom is how many characters the aliases may take before only their names are listed.
	helpRoom = 2000
)

// jobMessage shows a job to a reader, or with none to the whole channel, which gets no results.
func (s *Service) jobMessage(conv *conversation, job *jobs.Job, reader *auth.Principal) Message {
	m := Message{Public: reader == nil}
	m.Card = card.Job(job, card.View{Base: s.Settings.URL, Results: !m.Public})
	add := func(name, command, confirm string) { m.Buttons = append(m.Buttons, Button{name, command, confirm}) }
	if job.Phase == jobs.PhaseAwaitingApproval {
		switch {
		case reader != nil && reader.Name() == job.User:
			m.Card = m.Card.Line(card.Text("Ask someone to look at "), conv.typed("status "+job.ID), card.Text(" and approve it."))
		case card.ShowsCall(job):
			add("Approve", "approve "+job.ID, "The job then runs with its owner's rights.")
			add("Deny", "deny "+job.ID, "")
		default:
			m.Card = m.Card.Line(card.Text("This job is too long to show whole. Follow the link to decide on it."))
		}
	}
	if !job.Ended || job.Cancel == nil && job.MayBeRunningOn() != nil {
		add("Cancel", "cancel "+job.ID, "This ends the job's processes.")
	}
	switch {
	case !job.Ended:
	case job.Status != diagnose.Succeeded && m.Public:
		add("Rerun failed", "rerun "+job.ID+" failed", "The job runs again, as you, wherever it did not succeed.")
	case job.Status != diagnose.Succeeded:
		add("Rerun failed", "rerun "+job.ID+" failed --private", "The job runs again wherever it did not succeed.")
	}
	if m.Public {
		add("Details", "status "+job.ID, "")
	}
	return m
}

func (x *exchange) list(ctx context.Context, filter history.Filter, title, none string) (Message, error) {
	filter.Limit = listedJobs
	page, err := x.History.List(ctx, x.user, filter)
	if err != nil || len(page.Items) == 0 {
		return say(card.Text(none)), err
	}
	m := say(card.Bold(title))
	for _, job := range page.Items {
		m.Card = m.Card.Line(card.Row(&job, card.View{Base: x.Settings.URL})...)
	}
	if page.Next != nil {
		m.Card = m.Card.Line(card.Text("The dashboard has the older ones."))
	}
	m.Card = m.Card.Line(card.Text("For one of them: "), x.conv.typed("status ID"))
	return m, nil
}

func (x *exchange) whoAmI() Message {
	m := say(card.Text("Your account "), card.Code(x.request.Account), card.Text(" acts as "), card.Code(x.user.ID()), card.Text("."))
	if groups := x.user.Groups(); len(groups) > 0 {
		m.Card = m.Card.Line(card.Text("Groups: "), card.Code(card.Clip(strings.Join(groups, ", "), 500)))
	}
	m.Card = m.Card.Line(card.Text("Rights: "), card.Code(card.Clip(string(value.JSON(x.user.Permissions())), 1500))).
		Line(card.Text("This channel is "), card.Code(x.conv.Channel), card.Text("."))
	return m
}

func (x *exchange) howToGetAccess() Message {
	advice := cmp.Or(x.Settings.AccessHelp, "Ask whoever runs Saltgate to add it to chat.users in its config, like this:")
	return Message{Card: card.Card{}.
		Line(card.Bold("Your chat account has no Salt user yet."), card.Text(" "+advice)).
		List(`- {user: "EAUTH:NAME", ` + x.request.Platform + ": " + card.Clip(x.request.Account, 100) + "}")}
}

const usage = `TARGET FUNCTION [ARG...] [NAME=VALUE...]
runner FUNCTION ..., wheel FUNCTION ...
status [ID]               a job, or your latest
cancel ID
rerun ID [failed|skipped|CAUSE] [--force] [--for-real]
approvals                 jobs that wait for one
approve ID [COMMENT], deny ID [COMMENT]
whoami

Target types  -L -E -G -P -I -J -S -N -C, as in salt
Deadline      --timeout 10m  --on-timeout kill
Rollout       --batch 10%  --canary 1  --max-errors 2  --pause 30s
Others        --label NAME=VALUE  --private  --sensitive`

func (x *exchange) help() Message {
	c := card.Card{}.Line(card.Bold("Run Salt jobs under your own name."),
		card.Text(" Try "), x.conv.typed("web* state.apply nginx test=true")).List(usage)
	names := slices.Sorted(maps.Keys(x.aliases))
	var lines []string
	for _, name := range names {
		lines = append(lines, strings.TrimSuffix(x.aliases[name].Usage+": "+x.aliases[name].Help, ": "))
	}
	if text := strings.Join(lines, "\n"); len(text) > helpRoom {
		c = c.Line(card.Bold("Aliases")).List(card.Clip(strings.Join(names, " "), helpRoom))
	} else if text != "" {
		c = c.Line(card.Bold("Aliases")).List(text)
	}
	return Message{Card: c}
}
