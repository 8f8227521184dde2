// Package command reads what people type after /salt. It takes the syntax of Salt's CLI, and
// forgives what chat programs do to it. Its errors are for the user, and quote no argument.
package command

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"saltgate/internal/base/suggest"
	"saltgate/jobs"
	"saltgate/jobs/service"
)

// Verb says what a command does.
type Verb string

// The verbs. All but Run are the command's first word.
const (
	Run       Verb = "run"
	Status    Verb = "status"
	Cancel    Verb = "cancel"
	Rerun     Verb = "rerun"
	Approve   Verb = "approve"
	Deny      Verb = "deny"
	Approvals Verb = "approvals"
	WhoAmI    Verb = "whoami"
	Help      Verb = "help"
)

var verbs = []string{
	string(Status), string(Cancel), string(Rerun), string(Approve), string(Deny), string(Approvals), string(WhoAmI), string(Help),
}

// longest is the most that either platform sends, give or take its escapes.
const longest = 16 << 10

// jobID also takes a link to the job.
var jobID = regexp.MustCompile(`^(?:https?://\S+/jobs/)?(j_[0-9A-Za-z]{1,40}|\d{20}(?:_\d{1,10})?)$`)

// likeFunction tells test.ping from the version 1.2, which may follow a misspelt alias.
var likeFunction = regexp.MustCompile(`^[A-Za-z_].*\.`)

// Command is one thing to do.
type Command struct {
	Verb    Verb
	Request jobs.Request // of Run
	Job     string       // an id; Status may have none
	Rerun   service.Rerun
	Comment string // on a decision
	// Private keeps a job out of a public channel.
	Private bool
}

// Parse reads a command. Where a job's fields are wrong, the error is a [*validation.Error].
func Parse(text string, aliases Aliases) (Command, error) {
	if len(text) > longest {
		return Command{}, fmt.Errorf("a command can have at most %d bytes", longest)
	}
	text = normalize(text)
	// A comment is prose, in which an apostrophe opens no quote.
	if fields := strings.Fields(text); len(fields) > 0 {
		if verb := Verb(strings.ToLower(fields[0])); verb == Approve || verb == Deny {
			return decision(verb, fields[1:])
		}
	}
	words, err := split(text)
	switch {
	case err != nil:
		return Command{}, err
	case len(words) == 0, words[0].is("--help"), words[0].is("-h"):
		return Command{Verb: Help}, nil
	case words[0].quoted:
	case slices.ContainsFunc(verbs, words[0].is):
		return builtIn(Verb(strings.ToLower(words[0].text)), words[1:])
	default:
		if alias, found := aliases[strings.ToLower(words[0].whole())]; found {
			return alias.expand(words[1:])
		}
	}
	d, err := readJob(words)
	if !likeFunction.MatchString(d.body.Str("function")) {
		if near, ok := suggest.Nearest(strings.ToLower(words[0].whole()), slices.AppendSeq(slices.Clone(verbs), maps.Keys(aliases))); ok {
			return Command{}, fmt.Errorf("there is no command %s; did you mean %s?", words[0].whole(), near)
		}
	}
	if err != nil {
		return Command{}, err
	}
	return d.command()
}

func decision(verb Verb, fields []string) (Command, error) {
	if len(fields) == 0 {
		fields = []string{""}
	}
	id, err := readID(verb, strings.Trim(fields[0], "`"))
	comment := strings.Join(fields[1:], " ")
	if inside, length := readQuoted([]rune(comment)); length > 0 && length == len([]rune(comment)) && isQuote(rune(comment[0])) {
		comment = string(inside)
	}
	return Command{Verb: verb, Job: id, Comment: comment}, err
}

func readID(verb Verb, text string) (string, error) {
	if found := jobID.FindStringSubmatch(text); found != nil {
		return found[1], nil
	}
	return "", fmt.Errorf("%[1]s needs a job's id, such as j_01JN8Z4K7Q; if you mean a minion of that name, start with: run %[1]s", verb)
}

func builtIn(verb Verb, words []word) (c Command, err error) {
	c.Verb = verb
	if verb == Help {
		return c, nil
	}
	if verb == Cancel || verb == Rerun || verb == Status && len(words) > 0 {
		if len(words) == 0 {
			words = []word{{}}
		}
		c.Job, err = readID(verb, words[0].whole())
		if err != nil {
			return c, err
		}
		words = words[1:]
	}
	for _, w := range words {
		switch {
		case verb != Rerun:
			return c, fmt.Errorf("%s takes nothing more", verb)
		case w.is("--force"):
			c.Rerun.Force = true
		case w.is("--for-real"):
			c.Rerun.ForReal = true
		case w.is(privateOption):
			c.Private = true
		case c.Rerun.Only == "" && !strings.HasPrefix(w.text, "-"):
			c.Rerun.Only = strings.ToLower(w.whole())
		default:
			return c, errors.New("rerun takes a job's id, then failed, skipped or an error code, and the options --force, --for-real and --private")
		}
	}
	return c, nil
}
