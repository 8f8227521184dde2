package redact

import (
	"slices"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact/scan"
)

// signsOfCommands are parts of the names of the functions and states that take a command, such
// as cmd.run, docker.exec and cron.set_job.
var signsOfCommands = []string{
	"cmd", "run", "exec", "shell", "script", "cron", "at.at", "schedule.", "module.", "state.high", "state.low", "state.template",
}

// readingOf says how the arguments of a function are read. A command that is taken for text could
// hide behind a mask, so the doubtful ones count as commands.
func readingOf(function string) scan.Reading {
	function = bareFunction(function)
	takesCommands := slices.ContainsFunc(signsOfCommands, func(sign string) bool { return strings.Contains(function, sign) })
	if takesCommands || callsAnother(function) {
		return scan.AsCommand
	}
	return scan.AsText
}

// readsCommands reports that the text at hand may be run, and that a person may have to approve it.
func (p *pass) readsCommands() bool { return p.inRequest && p.reading == scan.AsCommand }

// argv follows a list that may be the words of a command.
type argv struct {
	scan.CommandLine
	// mayBeShell means that a shell may read the next item, as after "sh -c", or among a function's arguments.
	mayBeShell bool
}

// declaresCommand reports the body of a state that runs one, as state.high takes it:
// {"cmd.run": [...]}, or {"cmd": ["run", ...]}.
func declaresCommand(v any) bool {
	body, _ := v.(value.Map)
	return slices.ContainsFunc(body, func(entry value.Entry) bool {
		items, isList := entry.Value.([]any)
		module, function, _ := strings.Cut(entry.Key, ".")
		hasFunction := function != "" || slices.ContainsFunc(items, func(item any) bool {
			return item == "run" || item == "wait" || item == "script" || item == "present"
		})
		return isList && hasFunction && (module == "cmd" || module == "module" || module == "cron")
	})
}

// hideVariable masks the value of a command's secret variable, up to what plainly is a command itself.
func (p *pass) hideVariable(text string) string {
	end := scan.PlainLiteral(text)
	if end == 0 {
		return p.text(text)
	}
	return Mask + p.text(text[end:])
}

// onlyLiterals drops the places where a known secret is part of what a command does. Otherwise
// "token=reboot; reboot" would hide its second half.
func onlyLiterals(spans []scan.Span, command string) []scan.Span {
	if len(spans) == 0 {
		return nil
	}
	shell := scan.ReadShell(command)
	return slices.DeleteFunc(spans, func(span scan.Span) bool {
		return !shell.IsLiteral(span) || scan.IsPlainWord(command[span.Start:span.End])
	})
}

// readAs changes how texts are read, until the function that it returns is called.
func (p *pass) readAs(reading scan.Reading) (restore func()) {
	before := p.reading
	p.reading = reading
	return func() { p.reading = before }
}
