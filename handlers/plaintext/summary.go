package plaintext

import (
	"fmt"
	"slices"
	"strings"

	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// summary closes the stream with the causes, and then the verdict as the very last line.
func (p *Printer) summary(job *jobs.Job) {
	p.header(job)
	if job.Client != jobs.ClientLocal {
		p.outcome("", string(job.Status), &job.Outcome, nil)
	}
	p.linef("")
	explained := false
	for _, cause := range job.Explanations() {
		explained = explained || job.Error != nil && job.Error.Code == cause.Code
		p.cause("", cause)
	}
	if job.RootCausesOmitted > 0 {
		p.linef("and %s; each minion's error has its own", plural(job.RootCausesOmitted, "more root cause"))
		p.linef("")
	}
	if e := job.Error; e != nil && !explained {
		p.finding("", e)
	}
	for _, master := range job.Masters {
		// The causes have one message for each code, and two masters may refuse alike.
		if e := master.Error; e != nil && !slices.ContainsFunc(job.Causes, func(c jobs.Cause) bool { return c.Message == e.Message }) {
			p.finding("", e)
		}
	}
	if job.Client == jobs.ClientLocal { // a runner's came with its outcome
		for _, warning := range job.Warnings {
			p.finding("warning ", warning)
		}
	}
	if len(job.LeftOut) > 0 {
		p.linef("left out: %s", strings.Join(job.LeftOut, ", "))
	}
	if job.Partial {
		p.linef("Your rights hide some minions of this job.")
	}
	verdict := fmt.Sprintf("job %s %s", job.ID, job.Status)
	if job.Status == diagnose.Unknown {
		verdict = fmt.Sprintf("job %s ended with an unknown outcome", job.ID)
	}
	if took, isKnown := job.Took(); isKnown {
		verdict += " in " + elapsed(took)
	}
	p.linef("%s%s", verdict, tally(job.Counts, p.changed()))
}

func (p *Printer) finding(prefix string, f *diagnose.Finding) {
	p.cause(prefix, jobs.Cause{Code: f.Code, Certainty: f.Certainty, Message: f.Message, Hint: f.Hint})
}

func (p *Printer) cause(prefix string, cause jobs.Cause) {
	title := fmt.Sprintf("%s%s (%s)", prefix, cause.Code, cause.Certainty)
	if len(cause.Minions) > 0 {
		title += " on " + strings.Join(cause.Minions, ", ")
		if more := cause.Count - len(cause.Minions); more > 0 {
			title += fmt.Sprintf(" and %d more", more)
		}
	}
	p.linef("%s", title)
	for _, line := range lines(cause.Message) {
		p.linef("  %s", line)
	}
	if cause.Hint != "" {
		p.linef("  hint: %s", oneLine(cause.Hint))
	}
	p.linef("")
}

func tally(counts jobs.Counts, changed string) string {
	var parts []string
	add := func(count int, word string) {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, word))
		}
	}
	add(counts.Succeeded, "succeeded")
	add(counts.Failed, "failed")
	add(counts.Canceled, "canceled")
	add(counts.Unknown, "unknown")
	add(counts.Skipped, "skipped")
	if parts == nil {
		return ""
	}
	text := ": " + strings.Join(parts, ", ")
	if counts.Changed > 0 {
		text += fmt.Sprintf(" (%d %s)", counts.Changed, changed)
	}
	return text
}
