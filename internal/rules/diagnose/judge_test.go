package diagnose

import (
	"encoding/json"
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// at is a number of seconds after the publish.
func at(seconds float64) time.Time { return start.Add(time.Duration(seconds * float64(time.Second))) }

// newJob has its deadline at 100.
func newJob() *Job {
	return &Job{
		Client: "local", Function: "test.sleep", JID: "1", Published: start, Deadline: at(100),
		StallAfter: 30 * time.Second, ConnectTimeout: 10 * time.Second,
	}
}

// A fact is one thing that has been learned.
type fact func(*Job, *Facts)

func seen(last float64) fact {
	return func(_ *Job, f *Facts) { f.Started, f.LastRunning, f.PID = at(1), at(last), 40 }
}

func gone(since, last float64) fact {
	return func(_ *Job, f *Facts) { f.AbsentSince, f.LastAbsent = at(since), at(last) }
}

func unanswered(probes int, since float64) fact {
	return func(_ *Job, f *Facts) { f.Unanswered, f.SilentSince = probes, at(since) }
}

func idle(sampled float64, seconds time.Duration, why Blocked) fact {
	return func(_ *Job, f *Facts) {
		f.Activity = &Activity{
			At: at(sampled), Idle: seconds * time.Second, Blocked: why, BlockedPID: 41, State: "build",
			Processes: []Process{{PID: 40, Command: "salt-minion"}, {PID: 41, Parent: 40, Command: "sleep 600"}},
		}
	}
}

func key(state string) fact       { return func(_ *Job, f *Facts) { f.Key = state } }
func behind(jid string) fact      { return func(_ *Job, f *Facts) { f.Behind = jid } }
func blind(until float64) fact    { return func(_ *Job, f *Facts) { f.MissedUntil = at(until) } }
func outlived(until float64) fact { return func(_ *Job, f *Facts) { f.OutlivedOutage = at(until) } }
func restarted(when float64) fact { return func(_ *Job, f *Facts) { f.Restarted = at(when) } }
func cutOff(since float64) fact   { return func(j *Job, _ *Facts) { j.DisconnectedAt = at(since) } }
func othersAnswered(last float64) fact {
	return func(j *Job, _ *Facts) { j.LatestFirstSign = at(last) }
}
func died(kind string) fact {
	return func(_ *Job, f *Facts) { f.Death = &Death{Kind: kind, Signal: "SIGSEGV"} }
}
func examining(_ *Job, f *Facts) { f.Examining = true }
func refusing(_ *Job, f *Facts)  { f.Refusal = "Minion in blackout mode" }
func lingering(_ *Job, f *Facts) { f.Lingering = &Lingering{PID: 40} }
func unwatched(j *Job, _ *Facts) { j.Unwatched = true }
func noCache(j *Job, _ *Facts)   { j.NoCache = true }
func noReply(j *Job, _ *Facts)   { j.Unconfirmed = true }

func signalled(when float64) fact {
	return func(_ *Job, f *Facts) {
		f.Signal = &Signal{Number: 9, JID: "2", Function: "saltutil.kill_job", User: "ops", At: at(when)}
	}
}

func returns(retcode int) fact {
	return func(_ *Job, f *Facts) { f.Return = &Return{Value: "", Retcode: retcode, Success: retcode == 0} }
}

func runner(exists bool, missing ...string) fact {
	return func(j *Job, f *Facts) { j.Client, f.Signature = "runner", &Signature{Exists: exists, Missing: missing} }
}

// canceled is a cancel with the given outcome, or with none yet.
func canceled(outcome Outcome) fact {
	return func(_ *Job, f *Facts) {
		f.Stop = (&Stop{Cancel: true, Signalled: outcome != NotRunning && outcome != Unconfirmed})
		if outcome != "" {
			f.Stop.Report = &Termination{Outcome: outcome, Message: "It was " + string(outcome) + "."}
		}
	}
}

func killedAtDeadline(outcome Outcome) fact {
	return func(j *Job, f *Facts) {
		canceled(outcome)(j, f)
		f.Stop.Cancel, f.Stop.Cause = false, NewFinding(Timeout, Confirmed, Yes, "It ran too long.")
	}
}

type claim struct {
	name       string
	now        float64
	facts      []fact
	want, says string
}

func checkClaims(t *testing.T, claims []claim) {
	for _, c := range claims {
		t.Run(c.name, func(t *testing.T) {
			job, facts := newJob(), &Facts{}
			for _, learn := range c.facts {
				learn(job, facts)
			}
			v := Judge(job, facts, at(c.now))
			hint, isHint := strings.CutPrefix(c.says, "hint: ")
			if !isHint {
				check(t, v, c.want, c.says)
				return
			}
			check(t, v, c.want, "")
			if !strings.Contains(v.Error.Hint, hint) {
				t.Errorf("the hint %q lacks %q", v.Error.Hint, hint)
			}
		})
	}
}

func TestBeforeAnySignOfLife(t *testing.T) {
	checkClaims(t, []claim{
		{"an unknown id ran nothing", 0, []fact{key("missing")}, "failed unknown_minion confirmed no", ""},
		{"a pending key ran nothing", 0, []fact{key("pending")}, "failed key_not_accepted confirmed no", "is pending"},
		{"a request with no reply may have run", 0, []fact{noReply}, "unknown submit_unconfirmed confirmed unknown !", ""},
		{"silence with no probe shows nothing", 50, nil, "pending", ""},
		{"a minion gets all of connect_timeout", 9.9, []fact{unanswered(2, 1.5)}, "pending", ""},
		{"then it is unreachable", 10, []fact{unanswered(2, 1.5)}, "failed unreachable inferred unknown !", "in 10 s"},
		{"a probe that waited for its turn gets time too", 22, []fact{unanswered(1, 20)}, "pending", ""},
		{"the wait stretches while others are still answering", 20, []fact{unanswered(3, 1.5), othersAnswered(18)}, "pending", ""},
		{"an error text from a probe is not running", 50, []fact{refusing}, "pending", ""},
		{"and it is shown at the deadline", 100, []fact{refusing}, "failed timeout inferred unknown !", "blackout"},
		{"with probes off the deadline claims little", 100, []fact{unwatched}, "failed timeout inferred unknown !", "no probe showed"},
		{"an unknown runner ran nothing", 4, []fact{runner(false)}, "failed function_unavailable confirmed no", "no runner function"},
		{"a runner's missing argument is named", 4, []fact{runner(true, "mods")}, "failed invalid_arguments confirmed no", "mods"},
		{"a sound runner may be slow to start", 20, []fact{runner(true)}, "pending", ""},
		{"but not for ever", 32, []fact{runner(true)}, "failed no_return inferred unknown", "never reported a start"},
	})
}

func TestWhileTheJobIsThere(t *testing.T) {
	checkClaims(t, []claim{
		{"a slow job is running", 99, []fact{seen(98)}, "running", ""},
		{"a short quiet is nothing", 50, []fact{seen(49), idle(49, 29, "")}, "running", ""},
		{"quiet is not hung before the deadline", 50, []fact{seen(49), idle(49, 40, "")}, "running +stalled", `for 40 s in state "build"`},
		{"nor is a stopped process", 50, []fact{seen(49), idle(49, 40, BlockedStopped)}, "running +stalled", "is stopped"},
		{"a queued run is no failure", 90, []fact{behind("7")}, "pending +queued", "state run 7"},
		{"a run still queued at the deadline may yet run", 100, []fact{behind("7")}, "failed timeout confirmed no !", `"blocking_jid":"7"`},
		{"a busy job times out", 100, []fact{seen(99.7), idle(99, 0, "")}, "failed timeout confirmed yes !", `in state "build"`},
		{"idleness alone infers a hang", 100, []fact{seen(99.7), idle(99, 60, "")}, "failed hung inferred yes !", `"sleep 600" (pid 41)`},
		{"a stopped process confirms it", 100, []fact{seen(99.7), idle(99, 1, BlockedStopped)}, "failed hung confirmed yes !", "is stopped"},
		{
			"a held pipe confirms it", 100, []fact{seen(99.7), idle(99, 60, BlockedHeldPipe)},
			"failed hung confirmed yes !", "holds the output pipe",
		},
		{"a full pipe confirms it", 100, []fact{seen(99.7), idle(99, 60, BlockedFullPipe)}, "failed hung confirmed yes !", "full pipe"},
		{"waiting for input does not", 100, []fact{seen(99.7), idle(99, 60, BlockedStdin)}, "failed hung inferred yes !", "waiting for input"},
		{
			"a pipe that is full for a moment is no hang", 100, []fact{seen(99.7), idle(99, 1, BlockedFullPipe)},
			"failed timeout confirmed yes !", "",
		},
		{"an old sample shows no hang", 100, []fact{seen(99.7), idle(50, 40, "")}, "failed timeout confirmed yes !", ""},
		{"the verdict waits for a probe in flight", 103.9, []fact{seen(99), examining}, "running", ""},
		{"but not past the grace", 104, []fact{seen(99), examining}, "failed timeout confirmed yes !", ""},
		{"an old sighting does not confirm a timeout", 104, []fact{seen(50)}, "failed timeout inferred yes !", ""},
		{"one lost probe is not a lost minion", 60, []fact{seen(10), unanswered(1, 16)}, "running", ""},
		{"nor are many in a short time", 40, []fact{seen(10), unanswered(5, 16)}, "running", ""},
		{
			"a long silence leaves the outcome unknown", 46, []fact{seen(10), unanswered(3, 16)},
			"unknown minion_lost inferred yes !", "3 probes in 30 s",
		},
	})
}

func linked(link Link) fact         { return func(_ *Job, f *Facts) { f.Link = link } }
func heard(when float64) fact       { return func(_ *Job, f *Facts) { f.Heard = at(when) } }
func crowded(_ *Job, f *Facts)      { f.Crowd = 4 }
func slow(_ *Job, f *Facts)         { f.Latency = 20 * time.Second }
func awaitsLink(_ *Job, f *Facts)   { f.AwaitsLink = true }
func noStartEvent(j *Job, _ *Facts) { j.MayStartUnseen = true }

func TestWhatASilenceMeansDependsOnTheMinion(t *testing.T) {
	const gone, mayRun = "failed unreachable inferred unknown", "failed unreachable inferred unknown !"
	silent, silentLater := unanswered(2, 1.5), unanswered(2, 16)
	checkClaims(t, []claim{
		{"one that is not connected did not get the job", 10, []fact{silent, linked(LinkDown)}, gone, `"connected":false`},
		{"unless the job may have cut it off", 10, []fact{silent, linked(LinkDown), noStartEvent, heard(-60)}, mayRun, ""},
		{"which it cannot do to one that is long gone", 10, []fact{silent, linked(LinkDown), noStartEvent, heard(-3600)}, gone, ""},
		{"one behind NAT may be frozen", 10, []fact{silent, linked(LinkUnlisted), heard(-3600)}, mayRun, ""},
		{"a shared address earns no time", 10, []fact{silent, linked(LinkShared)}, mayRun, ""},
		{"the list of connected minions is waited for", 13.9, []fact{silent, awaitsLink}, "pending", ""},
		{"but not for long", 14, []fact{silent, awaitsLink}, mayRun, ""},
		{"a connected one gets longer", 39, []fact{silent, linked(LinkUp)}, "pending", ""},
		{"and may yet start the job", 40, []fact{silent, linked(LinkUp)}, mayRun, "is connected"},
		{"so does one that has spoken since", 45, []fact{silentLater, heard(15)}, "pending", ""},
		{"a slow one gets three times its last answer", 75, []fact{seen(10), silentLater, slow}, "running", ""},
		{"and no more", 76, []fact{seen(10), silentLater, slow}, "unknown minion_lost inferred yes !", ""},
		{"a full one has the job queued", 99, []fact{silent, linked(LinkUp), crowded}, "pending +queued", "process_count_max"},
		{"and is not lost", 99, []fact{seen(10), silentLater, linked(LinkUp), crowded}, "running +stalled", "may also be frozen"},
		{"not even at the deadline", 104, []fact{silent, linked(LinkUp), crowded}, "failed timeout inferred unknown !", `"open_jobs":4`},
		{"one that is not connected is not full", 10, []fact{silent, linked(LinkDown), crowded}, gone, ""},
	})
}

func denied(when float64) fact { return func(_ *Job, f *Facts) { f.Denial = &Denial{At: at(when)} } }
func probed(when float64) fact { return func(_ *Job, f *Facts) { f.LastProbed = at(when) } }
func away(a Away) fact         { return func(_ *Job, f *Facts) { f.Away = &a } }

func TestADeniedKeyExplainsOnlyASilenceThatFollowsIt(t *testing.T) {
	const gone = "failed unreachable inferred unknown"
	silent, down := unanswered(2, 1.5), linked(LinkDown)
	checkClaims(t, []claim{
		{"a rebuilt minion", 10, []fact{silent, down, heard(-900), denied(-60)}, gone, "has denied another key"},
		{"one never heard", 10, []fact{silent, down, denied(-60)}, gone, `"denied_at":"2026-03-01T11:59:00`},
		{"one heard since", 10, []fact{silent, down, heard(-30), denied(-60)}, gone, "hint: Check that salt-minion is running"},
		{"one that is connected", 40, []fact{silent, linked(LinkUp), denied(-60)}, gone + " !", "hint: full disk"},
		{"one that returns", 1, []fact{denied(-60), returns(0)}, "succeeded", ""},
	})
}

func TestAMinionThatStartsNoJobsIsNotCalledDown(t *testing.T) {
	const silent, overdue = "failed unreachable inferred unknown !", "failed timeout inferred unknown !"
	checkClaims(t, []claim{
		{"connected", 40, []fact{unanswered(2, 1.5), linked(LinkUp)}, silent, "is connected, but starts no jobs"},
		{"perhaps connected", 10, []fact{unanswered(2, 1.5), linked(LinkShared)}, silent, "hint: full disk"},
		{"connected, with beacons that break each silence", 104, []fact{heard(103), linked(LinkUp)}, overdue, "hint: full disk"},
		{"behind NAT, with beacons", 104, []fact{heard(103), linked(LinkUnlisted)}, overdue, "hint: is alive"},
	})
}

func TestAMinionThatHadNotConnectedYet(t *testing.T) {
	const missed, mayHaveRun = "failed unreachable inferred no", "unknown minion_restarted inferred unknown"
	joins := func(a Away, more ...fact) []fact { return append(more, away(a), restarted(5), gone(6, 6)) }
	newKey := Away{Since: at(-1), NewKey: true, Until: at(5), Announced: true}
	sameKey := newKey
	sameKey.HeardBefore = at(-60)
	checkClaims(t, []claim{
		{"with a new key", 9, joins(newKey), missed, "had not connected yet"},
		{"and still has not", 10, []fact{unanswered(2, 1.5), away(Away{Since: at(-1), NewKey: true})}, missed, "hint: acceptance_wait_time"},
		{"after it was found offline", 9, joins(Away{Since: at(-60), Until: at(5), Announced: true}), missed, "hint: is connected now"},
		{"but not if that was found later", 9, joins(Away{Since: at(3), Until: at(5), Announced: true}), mayHaveRun, "Either"},
		{"nor if it was back in time", 9, joins(Away{Since: at(-9), NewKey: true, Until: at(-1), Announced: true}), mayHaveRun, ""},
		{"nor if it may have kept its connection", 9, joins(sameKey, noStartEvent), mayHaveRun, ""},
		{"nor if the job was seen", 9, joins(newKey, seen(2)), "unknown minion_restarted confirmed yes", ""},
	})
}

func TestACompanionsReportDoesNotEndAnOutage(t *testing.T) {
	const lost = "unknown master_lost inferred yes"
	reported := func(more ...fact) []fact { return append(more, seen(12), outlived(10)) }
	checkClaims(t, []claim{
		{"its start event is no restart", 50, reported(restarted(14), gone(15, 45)), lost, ""},
		{"unless it had answered a probe", 50, reported(probed(12), restarted(14), gone(15, 45)), "unknown minion_restarted confirmed yes", ""},
		{"it gets the time to rejoin", 60, reported(unanswered(3, 13)), "running", ""},
		{"and is then not called lost", 104, reported(unanswered(3, 13)), lost + " !", ""},
		{"unless it had rejoined", 60, reported(probed(12), unanswered(3, 13)), "unknown minion_lost inferred yes !", ""},
	})
}

func TestOnceTheJobIsGone(t *testing.T) {
	checkClaims(t, []claim{
		{"its return may still be on the way", 41.9, []fact{seen(5), gone(10, 40)}, "running", ""},
		{"until the minion has stopped retrying", 42, []fact{seen(5), gone(10, 40)}, "failed no_return inferred yes", ""},
		{"a job never seen may not have run", 42, []fact{gone(10, 40)}, "failed no_return inferred unknown", ""},
		{"an old stall is not repeated", 20, []fact{seen(5), idle(5, 40, ""), gone(10, 10)}, "running", ""},
		{"a start event alone is no restart", 30, []fact{seen(5), restarted(10)}, "running", ""},
		{
			"a restart that lost the job leaves it unknown", 14, []fact{seen(5), restarted(10), gone(11, 11)},
			"unknown minion_restarted confirmed yes", "",
		},
		{"a restart before any sign is inferred", 14, []fact{restarted(10), gone(11, 11)}, "unknown minion_restarted inferred unknown", ""},
		{"a signal alone kills nothing", 15, []fact{seen(5), signalled(10)}, "running", ""},
		{
			"a kill names its job and user", 11, []fact{seen(5), signalled(10), gone(11, 11)},
			"failed killed confirmed yes", "ops ended the job with signal 9, through saltutil.kill_job in job 2",
		},
		{
			"a kill through Salt is not a death", 11, []fact{seen(5), signalled(10), died("killed"), gone(11, 11)},
			"failed killed confirmed yes", "",
		},
		{"a crash needs no wait", 6, []fact{seen(5), died("crash")}, "failed process_died confirmed yes", "crashed with SIGSEGV"},
		{"the kernel's killer is named", 6, []fact{seen(5), died("oom")}, "failed process_died confirmed yes", "out-of-memory"},
		{
			"a return outweighs all doubt", 200,
			[]fact{seen(5), gone(10, 40), restarted(9), died("killed"), cutOff(50), returns(0)}, "succeeded", "",
		},
		{"a process that stays is only a warning", 9, []fact{returns(0), lingering}, "succeeded +lingering_process", "pid 40"},
	})
}

func TestAroundAnOutage(t *testing.T) {
	checkClaims(t, []claim{
		{"a short one blames no minion", 69, []fact{seen(5), unanswered(9, 6), cutOff(10)}, "running", ""},
		{"a long one leaves the outcome unknown", 70, []fact{seen(5), cutOff(10)}, "unknown master_lost confirmed yes !", ""},
		{"minions get time to find the master again", 80, []fact{seen(5), blind(10), unanswered(9, 11)}, "running", ""},
		{"one that does not is not called lost", 101, []fact{seen(5), blind(10), unanswered(9, 11)}, "unknown master_lost inferred yes !", ""},
		{"nor is one that was still being retried", 90, []fact{seen(40), outlived(10), gone(45, 85)}, "unknown master_lost inferred yes", ""},
		{"but a job that ran on for long is", 90, []fact{seen(40), outlived(-100), gone(45, 85)}, "failed no_return inferred yes", ""},
		{"a missed return is not no_return", 50, []fact{seen(5), blind(10), gone(12, 45)}, "unknown master_lost inferred yes", "job cache"},
		{
			"a missing job cache is admitted", 50, []fact{seen(5), blind(10), gone(12, 45), noCache},
			"unknown master_lost inferred yes", "keeps no job cache",
		},
		{"a minion that rejoins has not restarted", 20, []fact{seen(5), blind(10), restarted(11), gone(12, 12)}, "running", ""},
	})
}

func TestStopping(t *testing.T) {
	checkClaims(t, []claim{
		{"a signal's effect is not read as a fault", 20, []fact{seen(5), returns(-15), canceled("")}, "running", ""},
		{"an ended process is canceled", 20, []fact{seen(5), returns(-15), canceled(Terminated)}, "canceled", ""},
		{"a job that finishes first keeps its success", 20, []fact{seen(5), returns(0), canceled(Terminated)}, "succeeded", ""},
		{"and its own failure", 20, []fact{seen(5), returns(3), canceled(NotRunning)}, "failed nonzero_exit confirmed yes", ""},
		{"a silent minion is not called canceled", 20, []fact{seen(5), canceled(Unconfirmed)}, "unknown minion_lost inferred yes !", ""},
		{"nor is a survivor", 20, []fact{seen(5), canceled(Survived)}, "failed hung confirmed yes !", "could not be canceled"},
		{
			"a deadline's kill keeps its cause", 106, []fact{seen(99), gone(101, 101), killedAtDeadline(Terminated)},
			"failed timeout confirmed yes", "It ran too long. It was terminated.",
		},
		{
			"a kill that is not confirmed may have left it", 120, []fact{seen(99), killedAtDeadline(Unconfirmed)},
			"failed timeout confirmed yes !", "",
		},
	})
}

func TestAnyMovementEndsIdleness(t *testing.T) {
	still := Process{PID: 40, Born: "7", Status: "sleeping", CPU: 1, Bytes: 10}
	for _, c := range []struct {
		name   string
		change func([]Process) []Process
		want   time.Duration
	}{
		{"no change adds up", func(p []Process) []Process { return p }, 25 * time.Second},
		{"background threads do not count", func(p []Process) []Process { p[0].CPU += 0.02; return p }, 25 * time.Second},
		{"CPU counts", func(p []Process) []Process { p[0].CPU += 0.1; return p }, 0},
		{"I/O counts", func(p []Process) []Process { p[0].Bytes++; return p }, 0},
		{"a new child counts", func(p []Process) []Process { return append(p, Process{PID: 41}) }, 0},
		{"a reused pid counts", func(p []Process) []Process { p[0].Born = "8"; return p }, 0},
	} {
		before := &Activity{At: start, Idle: 20 * time.Second, Processes: []Process{still}}
		if got := Observe(before, c.change([]Process{still}), at(5)).Idle; got != c.want {
			t.Errorf("%s: idle for %v, want %v", c.name, got, c.want)
		}
	}
}

type failer interface{ Fatalf(string, ...any) }

// checkSound holds what must be true of every verdict.
func checkSound(t failer, v Verdict) {
	if _, err := json.Marshal(v); err != nil {
		t.Fatalf("%s cannot be stored: %v", summary(v), err)
	}
	e := v.Error
	if (e != nil) != (v.Status == Failed || v.Status == Unknown) {
		t.Fatalf("the status and the error disagree: %s", summary(v))
	}
	if e != nil && (e.Message == "" || e.Hint == "" || !slices.Contains(ErrorCodes(), e.Code)) {
		t.Fatalf("the error is incomplete: %+v", e)
	}
}

func TestAnyFactsEndByTheDeadlineAndItsGrace(t *testing.T) {
	must(t, flag.Set("rapid.seed", "1"))
	must(t, flag.Set("rapid.checks", "1000"))
	rapid.Check(t, func(t *rapid.T) {
		when := func() float64 { return float64(rapid.IntRange(0, 100).Draw(t, "time")) }
		outcome := rapid.SampledFrom([]Outcome{Terminated, NotRunning, Survived, Unconfirmed}).Draw(t, "outcome")
		why := rapid.SampledFrom([]Blocked{"", BlockedStopped, BlockedHeldPipe, BlockedLock, "new"}).Draw(t, "blocked")
		pool := []fact{
			seen(when()), gone(when(), when()), unanswered(int(when()), when()), idle(when(), time.Duration(when()), why),
			behind("unknown"), blind(when()), restarted(when()), cutOff(when()), othersAnswered(when()), signalled(when()),
			examining, refusing, lingering, unwatched, noCache, noReply, key("denied"), died("new"), runner(true),
			linked(LinkUp), linked(LinkShared), heard(when()), crowded, slow, awaitsLink,
			denied(when()), outlived(when()), away(Away{Since: at(-1), NewKey: true, Until: at(when()), Announced: true}),
			returns(1), canceled(outcome), killedAtDeadline(outcome),
		}
		job, facts := newJob(), &Facts{}
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(pool)-1), 0, 7).Draw(t, "facts") {
			pool[i](job, facts)
		}
		before, _ := json.Marshal(facts)
		early, last := Judge(job, facts, at(when())), Judge(job, facts, job.Deadline.Add(DeadlineGrace))
		checkSound(t, early)
		checkSound(t, last)
		if !last.Status.Ended() {
			t.Fatalf("still %s with %s", summary(last), before)
		}
		if after, _ := json.Marshal(facts); string(after) != string(before) {
			t.Fatalf("the facts became %s", after)
		}
	})
}
