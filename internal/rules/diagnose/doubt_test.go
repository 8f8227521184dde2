package diagnose

import "testing"

func TestAVerdictClaimsNoMoreThanIsKnown(t *testing.T) {
	noCause := func(_ *Job, f *Facts) { f.Stop.Cancel = false }
	checkClaims(t, []claim{
		{
			"a minion that then fell silent is not said to be alive", 46,
			[]fact{seen(5), gone(10, 10), unanswered(5, 11)}, "unknown minion_lost inferred yes", "",
		},
		{
			"a timeout is not confirmed when the last probe got no answer", 104, []fact{seen(93), unanswered(1, 99.6)},
			"failed timeout inferred yes !", "",
		},
		{"nor by a start event when probes are off", 100, []fact{seen(90), unwatched}, "failed timeout inferred yes !", ""},
		{
			"a runner is not blamed for a start that could not be seen", 70, []fact{runner(true), cutOff(1)},
			"unknown master_lost confirmed unknown !", "",
		},
		{"a job that ended by itself was not canceled", 20, []fact{seen(5), canceled(NotRunning)}, "running", ""},
		{"a deadline that passed unwatched waits for a probe", 201, []fact{seen(5), blind(200)}, "running", ""},
		{"and for the first word from the master", 201, []fact{seen(5), cutOff(200)}, "running", ""},
		{"a second cancel has no cause to adjust", 20, []fact{seen(5), returns(-15), canceled(Terminated), noCause}, "canceled", ""},
	})
}
