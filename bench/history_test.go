package bench

import (
	"cmp"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"saltgate/bench/measure"
	"saltgate/bench/replay"
	"saltgate/bench/table"
	"saltgate/e2e/harness"
	"saltgate/internal/base/paging"
	"saltgate/internal/lab"
	"saltgate/internal/store"
	"saltgate/jobs"
)

// rebooter may see only the rare jobs.
var rebooter = lab.User{Name: "rebooter", Password: "rebooter-Pw-40c1", ACL: []any{"system.reboot"}}

// listing is a query, and the jobs that its first page must have in a history of any size.
type listing struct {
	user  string
	query string
	items int
}

const fullPage = 100

// listings name the first, middle and last day of a history, and the day after it.
func listings() []listing {
	var all []listing
	add := func(user lab.User, items int, queries ...string) {
		for _, query := range queries {
			all = append(all, listing{user.Name, query, items})
		}
	}
	add(harness.Admin, fullPage, "", "status=failed", "function=cmd.run", "function=state.*",
		"user=user07", "minion=web007", "origin=chat", "client=runner",
		"cause=timeout", "label=team=data", "label=ticket", "since={last}", "until={second}", "since={middle}&until={after}",
		"status=failed&function=state.*&label=team=web", "minion=lb1&function=test.*&until={second}")
	add(harness.Admin, rareJobs, "status=unknown", "function=system.reboot", "function=sys*",
		"user=auditor", "minion=vault1", "origin=orchestration",
		"cause=minion_lost", "label=audit", "parent=j_PARENT", "label=audit=yes&client=local")
	add(harness.Admin, 1, "label=ticket&label=ticket=DAY000-500")
	add(harness.Admin, 0, "phase=paused", "client=wheel", "user=nobody", "since={after}", "function=test.ping&status=failed",
		"origin=reactor&user=user07", "cause=timeout&function=test.*", "minion=lb1&user=auditor", "label=team&status=unknown")
	add(harness.Limited, fullPage, "", "status=succeeded", "label=team=web", "function=test.ping&until={second}")
	add(harness.Limited, 0, "status=failed", "status=unknown", "function=cmd.run", "client=runner")
	add(rebooter, rareJobs, "", "status=unknown")
	return all
}

// apart is the worst case: the minion and the status are both common, and never meet.
var apart = listing{harness.Admin.Name, "minion=lb1&status=failed", 0}

// fruitless are searches that find nothing, and so spend all that one request may.
var fruitless = []string{"q=apache", "minion=lb1&minion_status=failed"}

// servedHistory is a history behind a gateway.
type servedHistory struct {
	history
	*gateway
	startCPU time.Duration
	readers  map[string]*reader
}

func serveHistory(b *testing.B, master *replay.Master, days int) *servedHistory {
	h := &servedHistory{history: seedHistory(b, days), readers: map[string]*reader{}}
	h.gateway = startGateway(b, master, h.dir, "history: {retention: 365d, max_jobs: 2000000}")
	h.startCPU = h.CPU(b)
	for _, user := range []lab.User{harness.Admin, harness.Limited, rebooter} {
		h.readers[user.Name] = newReader(b, h.gateway, user)
	}
	return h
}

func (h *servedHistory) dated(path string) string {
	day := func(n int) string { return h.day(n).Format(time.RFC3339) }
	return strings.NewReplacer("{second}", day(1), "{middle}", day(h.days/2), "{last}", day(h.days-1), "{after}", day(h.days)).Replace(path)
}

// timer checks the listing's page, and returns a peer that reads it again.
func (h *servedHistory) timer(b *testing.B, l listing) func() time.Duration {
	var page paging.Page[jobs.Job]
	path := h.dated("/v1/jobs?" + l.query)
	h.readers[l.user].get(path, &page)
	if len(page.Items) != l.items || (page.Next != nil) != (l.items == fullPage) {
		b.Fatalf("in %d days, %+v has %d jobs and the cursor %v", h.days, l, len(page.Items), page.Next)
	}
	return h.readers[l.user].timer(path)
}

// prune stops the gateway, and times the removal of the oldest 5,000 jobs.
func (h *servedHistory) prune(b *testing.B) time.Duration {
	const surplus = 5000
	h.Stop()
	db, err := store.Open(b.Context(), h.file())
	harness.Must(b, err)
	defer db.Close()
	began := time.Now()
	deleted, err := jobsIn(db).Prune(b.Context(), h.first, rareJobs+h.days*jobsPerDay-surplus, began)
	harness.Must(b, err)
	if deleted != surplus {
		b.Fatalf("pruned %d jobs, want %d", deleted, surplus)
	}
	return time.Since(began)
}

// BenchmarkHistory reads the same pages from a long history and a short one, in turns.
func BenchmarkHistory(b *testing.B) {
	master := replay.Start(b, replay.Options{Users: []lab.User{harness.Admin, harness.Limited, rebooter}})
	if comparing() {
		then, now := formatOf(b, master, harness.BuildOf(b, *base)), formatOf(b, master, harness.Current(b))
		if then != now {
			leaveOut(b, fmt.Sprintf("it is seeded in the database format %d, and %s has the format %d", now, *base, then))
		}
	}
	eachBuild(b, func(b *testing.B) { loadHistory(b, master) })
}

// formatOf returns the version of the database that a build makes.
func formatOf(b *testing.B, master *replay.Master, build harness.Build) (format int) {
	g := harness.StartGatewayWith(b, master, harness.GatewayOptions{Build: build})
	g.Stop(b)
	db, err := sql.Open("sqlite", history{dir: g.Data}.file())
	harness.Must(b, err)
	defer db.Close()
	harness.Must(b, db.QueryRowContext(b.Context(), "PRAGMA user_version").Scan(&format))
	return format
}

func loadHistory(b *testing.B, master *replay.Master) {
	long, short := serveHistory(b, master, sized(100)), serveHistory(b, master, 1)
	row := func(load string, times ...time.Duration) table.Row {
		return table.Row{
			Load: load, Saltgate: table.Milliseconds(times[0]), Peer: count(jobsPerDay) + " jobs",
			Against: table.Milliseconds(times[1]),
		}
	}
	page := func(l listing) table.Row {
		r := row(fmt.Sprintf("`?%s` as %s", l.query, l.user), measure.InTurns(21, long.timer(b, l), short.timer(b, l))...)
		r.Target = table.RatioAtMost(3)
		return r
	}
	var pages, full []table.Row
	for _, l := range listings() {
		r := page(l)
		pages = append(pages, r)
		if l.items == fullPage {
			full = append(full, r)
		}
	}
	if testing.Verbose() {
		fmt.Println(table.Markdown(pages))
	}
	name := fmt.Sprintf("A history of %s jobs (seeded)", count(long.days*jobsPerDay))
	if comparing() {
		// The median and the worst page would be other queries in each run.
		report(b, total(fmt.Sprintf("%s: %d pages together", name, len(pages)), pages))
	} else {
		slices.SortFunc(full, byRatio)
		median, worst := full[len(full)/2], slices.MaxFunc(pages, byRatio)
		median.Load = fmt.Sprintf("%s: a page of %d, the median of %d filters", name, fullPage, len(full))
		worst.Load = fmt.Sprintf("The same: the worst of %d, with short and empty pages, %s", len(pages), worst.Load)
		report(b, median, worst)
	}

	never := page(apart)
	never.Load = "The same: a common minion and a common status that never meet"
	for _, query := range fruitless {
		search := func(h *servedHistory) func() time.Duration {
			return h.readers[harness.Admin.Name].timer("/v1/jobs?" + query)
		}
		report(b, row(fmt.Sprintf("The same: one request of the search `?%s`", query), measure.InTurns(5, search(long), search(short))...))
	}
	stats := func(h *servedHistory) func() time.Duration {
		return h.readers[harness.Admin.Name].timer(h.dated("/v1/stats?since={last}&until={after}"))
	}
	report(b, never,
		row("The same: `/v1/stats` for a day", measure.InTurns(5, stats(long), stats(short))...),
		row("The same: CPU to start", long.startCPU, short.startCPU),
	)
	if !comparing() { // pruning runs in this process, which has only the present code
		report(b, row("The same: pruning 5,000 jobs", long.prune(b), short.prune(b)))
	}
}

func byRatio(x, y table.Row) int {
	return cmp.Compare(x.Saltgate.Value/x.Against.Value, y.Saltgate.Value/y.Against.Value)
}

func total(load string, rows []table.Row) table.Row {
	sum := table.Row{Load: load, Saltgate: table.Figure{Unit: rows[0].Saltgate.Unit}}
	for _, r := range rows {
		sum.Saltgate.Value += r.Saltgate.Value
	}
	return sum
}
