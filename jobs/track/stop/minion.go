package stop

import (
	"cmp"
	"slices"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
	"saltgate/jobs/probe"
	"saltgate/jobs/report"
	"saltgate/jobs/track/verdict"
)

const (
	// outageWait is how long a stop waits for a master that has gone away.
	outageWait = time.Minute
	// maxRetries is for a minion that had the job and does not answer.
	maxRetries = 2
	// arrivalTime is how long after the publish a job may still be on its way to a minion.
	arrivalTime = 3 * time.Second
)

// minionAttempt ends a job on a minion.
type minionAttempt struct {
	attempt
	retries int
	// withoutCompanion means that the companion cannot do it, or has had its last try.
	withoutCompanion bool
	lookedAhead      bool
	// inSaltQueue means that the minion itself says that the job is queued.
	inSaltQueue bool
	// left are the processes that the last check found.
	left []int
}

// Advance implements [open.StopAttempt].
func (a *minionAttempt) Advance(now time.Time) {
	if !a.takeTurn(now) {
		return
	}
	switch a.state {
	case askCompanion:
		a.askCompanion()
	case findJob:
		a.askForJob(a.handleJob)
	case findRunAhead:
		a.ask(a.Watcher.ListRunning(a.m.Conn()), func(*probe.Answer) { a.goTo(findJob, 0) })
	case waitInQueue:
		a.waitInQueue()
	case listProcesses:
		a.listProcesses()
	case sendTerm:
		a.send("TERM", a.aboutJob(probe.TermJob), pidsOf(a.processes))
	case check:
		a.check()
	case sendKill:
		a.sendKill()
	}
}

func (a *minionAttempt) aboutJob(function string) probe.Question {
	return probe.Question{Function: function, Args: []any{a.m.PublishJID()}}
}

// ask asks in the name of the user who wants the job ended. After silence it either enters the
// same state again, since asking twice does no harm, or ends the attempt.
func (a *minionAttempt) ask(q probe.Question, then func(*probe.Answer)) {
	conn := a.m.Conn()
	outages := conn.Outages
	q.User, q.Priority = a.request.User, probe.Urgent
	q.Timeout += max(a.m.Publish.ConnectTimeout, probe.DefaultTimeout)
	a.m.Ask(q, func(answer *probe.Answer) {
		switch {
		case a.isOver():
		case answer != nil:
			then(answer)
		case conn.Outages != outages || !conn.IsConnected() && time.Since(conn.DisconnectedAt) < outageWait:
			a.goTo(a.state, time.Second)
		case !conn.IsConnected():
			a.finish(diagnose.Unconfirmed, "The master is out of reach, so the job may still be running.")
		case !a.m.Facts.Started.IsZero() && a.retries < maxRetries: // it was there, and may only be slow
			a.retries++
			a.goTo(a.state, 0)
		default:
			a.finish(diagnose.Unconfirmed, "The minion did not answer, so the job may still be running.")
		}
	})
}

func (a *minionAttempt) askCompanion() {
	m := a.m
	m.Facts.Stop.Signalled = true
	q := probe.Question{
		Function: probe.CompanionEnd, Args: []any{cmp.Or(m.LocalJID, m.PublishJID())},
		Kwargs: value.MapOf("grace", termGrace.Seconds()), Timeout: 2 * termGrace,
	}
	a.ask(q, func(answer *probe.Answer) {
		if termination := m.Job.Reports().Termination(answer.Map()); termination != nil {
			a.Judge.FinishStop(m, termination)
			return
		}
		m.Facts.Stop.Signalled = false
		a.withoutCompanion = a.withoutCompanion || answer.Failure != ""
		a.goTo(findJob, 0)
	})
}

// askForJob calls then with the job's load, or with nil if the minion does not have it.
func (a *minionAttempt) askForJob(then func(load value.Map)) {
	a.ask(a.aboutJob(jobs.FindJob), func(answer *probe.Answer) {
		load, isMap := answer.Value.(value.Map)
		switch {
		case !isMap:
			a.finish(diagnose.Unconfirmed, "The minion refused to look for the job: "+a.m.Job.Masker.Text(answer.Failure))
		case load.Str("jid") == a.m.PublishJID():
			then(load)
		default:
			then(nil)
		}
	})
}

func (a *minionAttempt) handleJob(load value.Map) {
	m, f, now := a.m, &a.m.Facts, time.Now()
	a.inSaltQueue = load.Bool("queued")
	queued := a.inSaltQueue || load == nil && f.Behind != ""
	switch {
	case queued && now.After(m.Publish.Deadline):
		a.finish(diagnose.Unconfirmed, "The job is in the minion's queue, from which Salt cannot remove it, so it may yet run.")
	case queued:
		f.Behind = cmp.Or(f.Behind, verdict.UnknownJob)
		a.goTo(waitInQueue, 0)
	case load == nil && f.PID == 0 && !a.lookedAhead && diagnose.IsStateFunction(m.Job.Function):
		a.lookedAhead = true
		a.goTo(findRunAhead, 0)
	case load == nil && f.Started.IsZero() && now.Sub(m.Publish.Published) < arrivalTime:
		a.goTo(findJob, checkInterval)
	case load == nil:
		a.finish(diagnose.NotRunning, "The minion no longer had the job, so nothing was signalled.")
	case !a.withoutCompanion && m.HasCompanion():
		a.withoutCompanion = true // this is its second try, and its last
		a.goTo(askCompanion, 0)
	default:
		a.Judge.SeenRunning(m, report.PID(load), now)
		a.goTo(a.firstStockState(), 0)
	}
}

func (a *minionAttempt) firstStockState() state {
	// Following processes up takes a publish for each minion, which for a large job would take hours.
	if !a.Table.Settings.ProcessProbes || a.m.Watch.NoProcessTable || a.m.Job.IsLarge() {
		return sendTerm
	}
	return listProcesses
}

func (a *minionAttempt) waitInQueue() {
	a.m.Ask(a.Watcher.ListRunning(a.m.Conn()), func(*probe.Answer) {
		if f := &a.m.Facts; !f.AbsentSince.IsZero() && !a.inSaltQueue {
			f.Behind = ""
		}
		a.goTo(findJob, time.Second)
	})
}

func (a *minionAttempt) listProcesses() {
	pid := a.m.Facts.PID
	a.ask(probe.JobProcesses(pid), func(answer *probe.Answer) {
		table, _ := probe.ReadProcessTable(answer)
		a.processes = slices.DeleteFunc(table.Tree(a.m.Job.Masker, pid), isZombie)
		a.goTo(sendTerm, 0)
	})
}

func (a *minionAttempt) sendKill() {
	if len(a.processes) == 0 {
		a.send("KILL", a.aboutJob(jobs.KillJob), nil)
	} else {
		a.send("KILL", probe.Kill(a.left), a.left)
	}
}

func (a *minionAttempt) send(signal string, q probe.Question, pids []int) {
	a.m.Facts.Stop.Signalled = true
	a.ask(q, func(answer *probe.Answer) {
		if answer.Failure != "" {
			a.finish(diagnose.Unconfirmed, "The minion refused to signal the job: "+a.m.Job.Masker.Text(answer.Failure))
			return
		}
		a.signalled(signal, pids)
		a.goTo(check, 0)
	})
}

func (a *minionAttempt) check() {
	if len(a.processes) == 0 {
		a.askForJob(func(load value.Map) { a.checked(load != nil) })
		return
	}
	a.ask(probe.Processes(pidsOf(a.processes)), func(answer *probe.Answer) {
		table, ok := probe.ReadProcessTable(answer)
		if !ok {
			a.processes = nil
			a.goTo(check, 0)
			return
		}
		a.left = pidsOf(a.survivors(table))
		a.checked(len(a.left) > 0)
	})
}

// survivors returns the listed processes that are still alive, and adds the children that they have had since.
func (a *minionAttempt) survivors(table probe.ProcessTable) []diagnose.Process {
	var alive []int
	for _, row := range table {
		// A pid alone could by now be another program's.
		if slices.ContainsFunc(a.processes, func(p diagnose.Process) bool { return p.PID == row.PID && p.Born == row.Born }) {
			alive = append(alive, row.PID)
		}
	}
	left := slices.DeleteFunc(table.Tree(a.m.Job.Masker, alive...), isZombie)
	for _, p := range left {
		if !slices.Contains(pidsOf(a.processes), p.PID) && len(a.processes) < probe.MaxProcesses {
			a.processes = append(a.processes, p)
		}
	}
	return left
}

func isZombie(p diagnose.Process) bool { return p.Status == "zombie" }

func pidsOf(processes []diagnose.Process) []int {
	pids := make([]int, len(processes))
	for i, p := range processes {
		pids[i] = p.PID
	}
	return pids
}
