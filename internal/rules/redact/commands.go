package redact

import (
	"slices"
	"strings"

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
