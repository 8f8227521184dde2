package cluster_test

import (
	"fmt"
	"testing"
	"time"

	"saltgate/e2e/harness"
)

func TestLongThreeNATSServers(t *testing.T) {
	w := startLong(t, 3)
	for i, broker := range w.Brokers {
		t.Run(fmt.Sprint("server ", i, " is killed in a rollout"), func(t *testing.T) {
			c, m := w.admin(t), harness.NewJournal(t)
			stream := c.Stream("/v1/events")
			job := c.Submit(m.Job(eastMinions, bothMinion, `,"rollout":{"batch":1}`))
			m.AwaitStart(t, bothMinion)
			broker.Kill()
			killed := time.Now()
			m.Release(t)
			read := stream.Until(endOf(job.ID))
			t.Logf("its end was streamed %.1f s after the kill", time.Since(killed).Seconds())
			w.AwaitHealthy(t)
			job = c.Job(job.ID)
			harness.WantSuccess(t, job, "")
			m.WantOnce(t, eastMinions...)
			wantCompleteStream(t, c.Through(w.Leader(t)), read, job)
		})
		broker.Start(t)
		w.AwaitHealthy(t)
	}
}
