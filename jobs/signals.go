package jobs

import (
	"regexp"
	"slices"
	"strconv"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
)

// signalPatience is how long a job may outlive a signal and still be said to die of it.
const signalPatience = 10 * time.Second

var (
	signalFunctions = []string{
		"saltutil.kill_job", "saltutil.term_job", "saltutil.signal_job", "saltutil.kill_all_jobs", "saltutil.term_all_jobs", companionEnd,
	}
	signalSent = regexp.MustCompile(`Signal (\d+) sent to job (\S+) at pid \d+`)
	// harmlessSignals do not end a process: 0, CHLD, CONT, STOP, TSTP, URG and WINCH, as Linux numbers them.
	harmlessSignals = []int{0, 17, 18, 19, 20, 23, 28}
)

// hearSignal notes what another job says it did to jobs on its minion. Saltgate's
// own signals are probes, and never come here.
func (t *tracker) hearSignal(signaller *run, tag salt.Tag, e salt.Event) {
	if tag.Kind != "ret" || !slices.Contains(signalFunctions, signaller.Job.Function) {
		return
	}
	signals := map[string]int{}
	for _, m := range signalSent.FindAllStringSubmatch(string(value.JSON(e.Data.Get("return"))), -1) {
		signals[m[2]], _ = strconv.Atoi(m[1])
	}
	if args := e.Data.List("fun_args"); signaller.Job.Function == companionEnd && len(args) > 0 && len(e.Data.Map("return").List("processes")) > 0 {
		jid, _ := args[0].(string)
		signals[jid] = 15
	}
	for _, u := range t.open[tag.Minion] {
		if number, ok := signals[u.jid()]; ok && !slices.Contains(harmlessSignals, number) {
			u.facts.Signal = &diagnose.Signal{Number: number, JID: tag.JID, Function: signaller.Job.Function, User: signaller.Job.User, At: e.Received}
			u.watch.askNow = true
		}
	}
}

// signalInFlight reports whether a job that sends signals has yet to return from the minion.
func (t *tracker) signalInFlight(minion string) bool {
	return slices.ContainsFunc(t.open[minion], func(u *unit) bool { return u.plan != nil && slices.Contains(signalFunctions, u.run.Job.Function) })
}
