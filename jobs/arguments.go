package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
)

// commandFunctions take the command first, under the name cmd, in every supported release.
var commandFunctions = []string{"cmd.run", "cmd.run_all", "cmd.run_stdout", "cmd.run_stderr", "cmd.run_bg", "cmd.retcode", "cmd.shell"}

// protectArguments keeps a positional string such as "FOO=1 make" from being taken
// for a keyword by the minion. The wire cannot quote it, so it is passed under its
// parameter's name, as are the arguments after it.
func (s *Service) protectArguments(ctx context.Context, l *leg, p *salt.Publication) error {
	v, r := l.viewer, l.request
	first := slices.IndexFunc(r.Args, salt.ReadAsKeyword)
	if first < 0 || r.Verbatim != nil {
		return nil
	}
	if !v.MayRunSomewhere(r.Function) {
		return denied(v, r.Client, *p)
	}
	names, err := s.parameterNames(ctx, l)
	if err != nil {
		return err
	}
	pointer := fmt.Sprintf("/args/%d", first)
	const advice = "If it is meant as a keyword, put it in kwargs."
	switch {
	case names == nil:
		return invalid(pointer, "A minion would take this argument for a keyword, and none said which parameter of "+r.Function+
			" it belongs to. Pass it in kwargs under that parameter's name. "+advice)
	case len(names) < len(r.Args):
		return invalid(pointer, fmt.Sprintf("A minion would take this argument for a keyword, and %s has no named parameter left to carry it as text. %s", r.Function, advice))
	}
	p.Args = r.Args[:first]
	for i := first; i < len(r.Args); i++ {
		if p.Kwargs.Has(names[i]) {
			return invalid(fmt.Sprintf("/args/%d", i), fmt.Sprintf("This argument is %s, which kwargs gives as well.", names[i]))
		}
		p.Kwargs = p.Kwargs.With(names[i], r.Args[i])
	}
	return nil
}

// parameterNames returns the names of a function's positional parameters, or nil
// if no minion of the target tells.
func (s *Service) parameterNames(ctx context.Context, l *leg) ([]string, error) {
	v, r := l.viewer, l.request
	if len(r.Args) == 1 && slices.Contains(commandFunctions, r.Function) {
		return []string{"cmd"}, nil
	}
	minions, err := l.mayMatch(ctx)
	if err != nil {
		return nil, err
	}
	minions = slices.DeleteFunc(minions, func(id string) bool { return !v.MayRun(id, r.Function, r.Args, r.Kwargs) })
	described, err := s.describe(ctx, l.link, minions, "sys.argspec", r.Function)
	if errors.Is(err, ErrNoAnswer) {
		return nil, nil
	}
	specs, _ := described.(value.Map)
	if !specs.Has(r.Function) {
		return nil, err
	}
	return append([]string{}, specs.Map(r.Function).Strings("args")...), nil
}
