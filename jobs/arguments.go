package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"saltgate/internal/salt"
	"saltgate/internal/value"
)

// signatureWait bounds the wait for a minion to describe a function.
const signatureWait = 5 * time.Second

// commandFunctions take the command first, under the name cmd, in every supported release.
var commandFunctions = []string{"cmd.run", "cmd.run_all", "cmd.run_stdout", "cmd.run_stderr", "cmd.run_bg", "cmd.retcode", "cmd.shell"}

// protectArguments keeps a positional string such as "FOO=1 make" from being taken
// for a keyword by the minion. The wire cannot quote it, so it is passed under its
// parameter's name, as are the arguments after it.
func (s *Service) protectArguments(ctx context.Context, v Viewer, r Request, p *salt.Publication) error {
	first := slices.IndexFunc(r.Args, salt.ReadAsKeyword)
	if first < 0 {
		return nil
	}
	if !v.MayRunSomewhere(r.Function) {
		return denied(v, r.Client, *p)
	}
	names, err := s.parameterNames(ctx, v, r)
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
func (s *Service) parameterNames(ctx context.Context, v Viewer, r Request) ([]string, error) {
	if len(r.Args) == 1 && slices.Contains(commandFunctions, r.Function) {
		return []string{"cmd"}, nil
	}
	minions, err := s.mayMatch(ctx, r)
	if err != nil {
		return nil, err
	}
	minions = slices.DeleteFunc(minions, func(id string) bool { return !v.MayRun(id, r.Function, r.Args, r.Kwargs) })
	// A few are enough, and those heard from lately are the likeliest to answer.
	slices.SortStableFunc(minions, func(a, b string) int { return s.Sighting(b).LastSeen.Compare(s.Sighting(a).LastSeen) })
	minions = minions[:min(len(minions), 3)]

	answers := make(chan []string, len(minions))
	s.inbox.post(func(t *tracker) {
		q := question{function: "sys.argspec", args: []any{r.Function}, priority: urgent, patience: signatureWait}
		for _, id := range minions {
			t.prober.add(q, id, waiter{answer: func(a *answer) { answers <- namesIn(a, r.Function) }})
		}
		t.sendProbes(time.Now())
	})
	for range minions {
		select {
		case names := <-answers:
			if names != nil {
				return names, nil
			}
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), salt.ErrBusy)
		case <-s.stopped:
			return nil, ErrStopped
		}
	}
	return nil, nil
}

func namesIn(a *answer, function string) []string {
	if a == nil {
		return nil
	}
	specs, _ := a.value.(value.Map)
	if !specs.Has(function) {
		return nil
	}
	return append([]string{}, specs.Map(function).Strings("args")...)
}
