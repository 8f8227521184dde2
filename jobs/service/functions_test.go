package service_test

import (
	"errors"
	"testing"

	"saltgate/internal/base/validation"
	"saltgate/internal/base/value"
	"saltgate/jobs"
)

// hasFunctions gives a master's minions these, each with the master's name as its doc and its one parameter.
func hasFunctions(m *master, names ...string) {
	describe := func(what any) func(p publication) any {
		return func(p publication) any {
			if name := p.Args[0].(string); matches(names, name) {
				return value.MapOf(name, what)
			}
			return value.Map{}
		}
	}
	m.answers = map[string]func(publication) any{
		"sys.list_functions": func(publication) any { return list(names) },
		"sys.doc":            describe(m.name),
		"sys.argspec":        describe(value.MapOf("args", []any{m.name})),
	}
}

func twoFleets(t *testing.T, test func(w *world)) {
	twoMasters(t, func(w *world) {
		hasFunctions(w.master, "apt.install", "test.ping")
		hasFunctions(w.west, "test.ping", "yum.install")
		test(w)
	})
}

func TestTheFunctionsOfSeveralMasters(t *testing.T) {
	const ofEast, ofWest = "[[apt.install test.ping] [east]]", "[[test.ping yum.install] [west]]"
	for _, c := range []struct {
		name    string
		as      jobs.Viewer
		before  func(w *world)
		masters []string
		want    string
	}{
		{"are one list", ops, func(*world) {}, nil, "[[apt.install test.ping yum.install] [east west]]"},
		{"can be asked of one", ops, func(w *world) { _, _ = w.Functions(w.ctx, ops, "local", "east") }, []string{"west"}, ofWest},
		{"go by the rights on each", pinger{ops}, func(*world) {}, nil, "[[apt.install test.ping] [east west]]"},
		{"leave out one that refused the login", westAdmin, func(*world) {}, nil, ofWest},
		{"leave out one that is lost", ops, func(w *world) { w.lose(w.master) }, nil, ofWest},
		{"leave out one whose minions are silent", ops, func(w *world) { w.west.offline = []string{"*"} }, nil, ofEast},
	} {
		t.Run(c.name, func(t *testing.T) {
			twoFleets(t, func(w *world) {
				c.before(w)
				got, err := w.Functions(w.ctx, c.as, "local", c.masters...)
				must(w.t, err)
				w.equal([][]string{got.Items, got.Masters}, c.want)
			})
		})
	}
}

func TestFunctionsThatNoMasterTellsOfAreAnError(t *testing.T) {
	twoFleets(t, func(w *world) {
		w.lose(w.west)
		_, err := w.Functions(w.ctx, ops, "local", "west")
		w.fails(err, jobs.ErrNoAnswer)
		_, err = w.Functions(w.ctx, ops, "local", "wets")
		_, invalid := errors.AsType[*validation.Error](err)
		w.equal(invalid, true)
	})
}

func TestAFunctionIsDescribedByAMasterThatHasIt(t *testing.T) {
	twoFleets(t, func(w *world) {
		doc := func(as jobs.Viewer, name string, masters ...string) any {
			text, err := w.FunctionDoc(w.ctx, as, "local", name, masters...)
			return []any{text, errors.Is(err, jobs.ErrNoFunction)}
		}
		w.equal(doc(ops, "yum.install"), "[west false]")
		w.equal(doc(ops, "test.ping", "east"), "[east false]")
		w.equal(doc(ops, "test.ping", "west"), "[west false]")
		w.equal(doc(ops, "yum.install", "east"), "[ true]")
		w.equal(doc(pinger{ops}, "yum.install"), "[ true]")
	})
}

func TestEachMastersMinionsNameTheirOwnParameters(t *testing.T) {
	twoFleets(t, func(w *world) {
		w.submit(ops, `{"target": "*", "function": "test.ping", "args": ["a=b"]}`)
		for _, m := range []*master{w.master, w.west} {
			w.equal(m.published("test.ping")[0].Kwargs.Str(m.name), "a=b")
		}
	})
}
