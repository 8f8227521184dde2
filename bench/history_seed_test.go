package bench

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/store"
	"saltgate/internal/store/commit"
	"saltgate/internal/store/jobstore"
	"saltgate/jobs"
)

const (
	jobsPerDay = 10_000
	// rareJobs are the oldest of every history, and share no value with the others.
	rareJobs = 10
)

// history is a data folder with days of jobs, which ended yesterday.
type history struct {
	dir   string
	first time.Time
	days  int
}

func (h history) file() string { return filepath.Join(h.dir, "saltgate.db") }

func (h history) day(n int) time.Time { return h.first.AddDate(0, 0, n) }

// jobsIn returns the history in a database. Nobody reads its events.
func jobsIn(db *store.DB) jobs.Store {
	return jobstore.New(db, commit.New(db, commit.Local(events.NewLog(0))))
}

func historyID(day, n int) string { return fmt.Sprintf("j_DAY%03d%020d", day, n) }

// seedHistory commits the first day through the store. The others are copies of its rows
// with other ids and dates, since a million commits would take minutes.
func seedHistory(b *testing.B, days int) history {
	h := history{b.TempDir(), time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -days), days}
	db, err := store.Open(b.Context(), h.file())
	harness.Must(b, err)
	var batch jobs.Batch
	random := rand.New(rand.NewPCG(1, 2))
	for n := range rareJobs + jobsPerDay {
		batch.Changes = append(batch.Changes, historicJob(n, h.first.Add(time.Duration(n)*8*time.Second), random))
	}
	harness.Must(b, jobsIn(db).Commit(b.Context(), batch))
	harness.Must(b, db.Close())
	h.copyDays(b)
	return h
}

func historicJob(n int, at time.Time, random *rand.Rand) jobs.Change {
	pick := func(choices ...string) string {
		return choices[min(random.IntN(len(choices)), random.IntN(len(choices)))]
	}
	jid := at.Format("20060102150405") + "000000"
	job := jobs.Job{
		ID: historyID(0, n), JID: &jid, Status: diagnose.Succeeded, Ended: true, Revision: 4, Client: jobs.ClientLocal, TargetType: "glob",
		Function: pick("test.ping", "state.apply", "cmd.run", "pkg.install", "state.sls", "service.restart",
			"test.version", "grains.items", "disk.usage"),
		User: fmt.Sprintf("user%02d", random.IntN(40)), Eauth: "file", Origin: pick(jobs.OriginAPI, jobs.OriginSaltAPI, jobs.OriginChat),
		Labels:   map[string]string{"team": pick("web", "data", "infra"), "ticket": fmt.Sprintf("DAY000-%d", n)},
		SaltJobs: []jobs.SaltJob{{Master: "salt", JID: jid}}, CreatedAt: at, StartedAt: &at,
		EndedAt: new(at.Add(time.Second)), Deadline: new(at.Add(time.Hour)),
	}
	minions := []string{fmt.Sprintf("%s%03d", pick("web", "db"), random.IntN(50))}
	var cause diagnose.Code
	switch roll := random.IntN(100); {
	case n < rareJobs:
		job.Function, job.User, job.Origin, job.Parent = "system.reboot", "auditor", jobs.OriginOrchestration, new("j_PARENT")
		job.Labels, minions, cause = map[string]string{"audit": "yes"}, []string{"vault1"}, diagnose.MinionLost
	case roll < 10:
		job.Client, job.Function, minions = jobs.ClientRunner, "state.orchestrate", []string{""}
		job.User, job.Eauth, job.Origin = "Reactor", "", jobs.OriginReactor
	case roll < 25:
		minions = append(minions, "lb1")
	case roll < 40 && !strings.HasPrefix(job.Function, "test."):
		cause = diagnose.Code(pick(string(diagnose.StateFailed), string(diagnose.NonzeroExit), string(diagnose.Timeout)))
	}
	job.Target.Expression = strings.Join(minions, ",")
	job.Request = jobs.Request{
		Client: job.Client, Target: job.Target, TargetType: "glob", Function: job.Function, Args: jobs.Args{"nginx"},
		Timeout: jobs.Seconds(time.Hour), Labels: job.Labels,
	}
	var problem *diagnose.Finding
	job.Counts = jobs.Counts{Total: len(minions), Succeeded: len(minions)}
	if cause != "" {
		problem = diagnose.NewFinding(cause, diagnose.Confirmed, diagnose.Yes, "It went wrong.")
		job.Status, job.Counts = diagnose.Failed, jobs.Counts{Total: 1, Failed: 1}
		job.Causes = []jobs.Cause{
			{Code: cause, Message: problem.Message, Hint: problem.Hint, Certainty: problem.Certainty, Count: 1, Minions: minions},
		}
	}
	if cause == diagnose.MinionLost {
		job.Status, job.Counts = diagnose.Unknown, jobs.Counts{Total: 1, Unknown: 1}
	}
	change := jobs.Change{Record: jobs.Record{Job: job}}
	if job.Eauth != "" {
		change.Record.Owner = job.Eauth + ":" + job.User
	}
	for _, id := range minions {
		outcome := jobs.Outcome{Retcode: new(0), ResultBytes: 4, Error: problem}
		change.Minions = append(change.Minions, jobs.MinionRecord{
			Minion: jobs.Minion{ID: id, Status: job.Status, EndedAt: job.EndedAt, Outcome: outcome}, Returned: true,
			Result: json.RawMessage("true"),
		})
	}
	return change
}

func (h history) copyDays(b *testing.B) {
	db, err := sql.Open("sqlite", "file:"+h.file()+"?_pragma=journal_mode(OFF)&_pragma=synchronous(OFF)&_pragma=cache_size(-200000)")
	harness.Must(b, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	run := func(format string, args ...any) {
		_, err := db.ExecContext(b.Context(), fmt.Sprintf(format, args...))
		harness.Must(b, err)
	}
	run(`BEGIN`)
	for day := 1; day < h.days; day++ {
		moved := func(column string) string {
			return fmt.Sprintf(`replace(replace(replace(%s, 'DAY000', 'DAY%03d'), '%s', '%s'), '%s', '%s')`, column, day,
				h.first.Format(time.DateOnly), h.day(day).Format(time.DateOnly), h.first.Format("20060102"), h.day(day).Format("20060102"))
		}
		shift, later := day*jobsPerDay, h.day(day).Sub(h.first).Microseconds()
		firstDay := fmt.Sprintf("BETWEEN %d AND %d", rareJobs+1, rareJobs+jobsPerDay)
		run(`INSERT INTO jobs SELECT position + %d, %s, %s, owner, user, origin, client, function, status, parent,
			created_at + %d, ended_at + %[4]d, unsettled, NULL, %s
			FROM jobs WHERE position %s`, shift, moved("id"), moved("jid"), later, moved("record"), firstDay)
		run(`INSERT INTO listing SELECT job + %d, kind, created_at + %d FROM listing WHERE job %s`, shift, later, firstDay)
		run(`INSERT INTO marks SELECT job + %d, %s FROM marks WHERE job %s`, shift, moved("mark"), firstDay)
		run(`INSERT INTO parts SELECT job + %d, minion, status, rank, cause, changed, extra, result + 2 * %[1]d, record
			FROM parts WHERE job %s`, shift, firstDay)
		run(`INSERT INTO results SELECT id + 2 * %d, job + %[1]d, record, result FROM results WHERE job %s`, shift, firstDay)
	}
	run(`REPLACE INTO spans SELECT job / 1024, min(created_at), max(created_at) FROM listing GROUP BY 1`)
	run(`COMMIT`)
}
