package verdict

import (
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/probe"
	"saltgate/jobs/track/open"
)

const clearCache = "saltutil.clear_cache"

var (
	signalFunctions = []string{
		jobs.KillJob, probe.TermJob, "saltutil.signal_job", "saltutil.kill_all_jobs", "saltutil.term_all_jobs", probe.CompanionEnd,
	}
	signalSent = regexp.MustCompile(`Signal (\d+) sent to job (\S+) at pid \d+`)
	// harmlessSignals do not end a process: 0, CHLD, CONT, STOP, TSTP, URG and WINCH, as Linux numbers them.
	harmlessSignals = []int{0, 17, 18, 19, 20, 23, 28}
)

// NoteSignals takes any job's return, and notes what it says it did to other jobs on its minion.
// Saltgate's own signals are probes, and never come here.
func (j *Judge) NoteSignals(sender *open.Job, tag salt.Tag, e salt.Event) {
	if sender.Function == clearCache {
		j.noteClearedCache(tag.Minion, sender)
	}
	if !slices.Contains(signalFunctions, sender.Function) {
		return
	}
	signals := map[string]int{} // by jid
	for _, match := range signalSent.FindAllStringSubmatch(string(value.JSON(e.Data.Get("return"))), -1) {
		signals[match[2]], _ = strconv.Atoi(match[1])
	}
	args := e.Data.List("fun_args")
	if sender.Function == probe.CompanionEnd && len(args) > 0 && len(e.Data.Map("return").List("processes")) > 0 {
		jid, _ := args[0].(string)
		signals[jid] = int(syscall.SIGTERM)
	}
	for _, m := range j.Table.OpenRuns(tag.Minion) {
		if number, ok := signals[m.PublishJID()]; ok && !slices.Contains(harmlessSignals, number) {
			m.Facts.Signal = &diagnose.Signal{Number: number, JID: tag.JID, Function: sender.Function, User: sender.User, At: e.Received}
			m.Watch.AskNow = true
		}
	}
}

// noteClearedCache takes the news that a minion has deleted its records of the jobs that it runs.
func (j *Judge) noteClearedCache(minion string, sender *open.Job) {
	for _, m := range j.Table.OpenRuns(minion) {
		if m.Job != sender && m.IsSent() && !m.Publish.Published.After(sender.CreatedAt) {
			m.Facts.RecordLost = true
			m.Facts.AbsentSince, m.Facts.LastAbsent = time.Time{}, time.Time{}
			m.MarkDirty()
		}
	}
}

// signalInFlight reports whether a job that sends signals has yet to return from the minion.
func (j *Judge) signalInFlight(minion string) bool {
	return slices.ContainsFunc(j.Table.OpenRuns(minion), func(m *open.Minion) bool {
		return m.Publish != nil && slices.Contains(signalFunctions, m.Job.Function)
	})
}
