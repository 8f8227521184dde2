package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"saltgate/e2e/harness"
	"saltgate/internal/base/value"
	"saltgate/internal/lab"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// runJob runs a job on one minion, waits for it, and returns its result as JSON.
type runJob func() (result string, err error)

func wantTrue(result string, err error) error {
	if err == nil && result != "true" {
		return fmt.Errorf("a job returned %s", result)
	}
	return err
}

// timed returns a peer for [measure.InTurns].
func timed(b *testing.B, run runJob, want string) func() time.Duration {
	sample := func() time.Duration {
		time.Sleep(100 * time.Millisecond) // for the last job's process to end
		start := time.Now()
		result, err := run()
		if err != nil || result != want {
			b.Fatalf("a job returned %s, with the error %v", result, err)
		}
		return time.Since(start)
	}
	sample() // Salt loads its modules at their first use
	return sample
}

// waiter runs a job through the gateway, on a connection of its own.
func (e endpoint) waiter(b *testing.B, minion, function string, args ...any) runJob {
	body := value.JSON(value.MapOf("target", minion, "function", function, "args", append([]any{}, args...)))
	c := e.caller(b, http.MethodPost, "/v1/jobs?wait=true", string(body))
	return func() (string, error) {
		reply, err := c.call(http.StatusOK)
		if err != nil {
			return "", err
		}
		var job jobs.Job
		if json.Unmarshal(reply, &job) != nil || job.Status != diagnose.Succeeded {
			return "", fmt.Errorf("a job did not succeed: %.1000s", reply)
		}
		return string(job.Minions[0].Result), nil
	}
}

// waitingClient is a bare client that reads its jobs' returns from the bus, and asks nothing else.
type waitingClient struct {
	bareClient
	returns sync.Map // a chan any for each jid
}

func newWaitingClient(b *testing.B, l *lab.Lab) *waitingClient {
	c := &waitingClient{bareClient: newBareClient(b, l)}
	c.listen(b, func(e salt.Event) {
		if tag := salt.ParseTag(e.Tag); tag.Kind == "ret" {
			if waiting, ok := c.returns.LoadAndDelete(tag.JID); ok {
				waiting.(chan any) <- e.Data.Get("return")
			}
		}
	})
	return c
}

func (c *waitingClient) waiter(b *testing.B, minion, function string, args ...any) runJob {
	return func() (string, error) {
		returned := make(chan any, 1)
		_, err := c.Publish(b.Context(), salt.Publication{
			Credentials: c.credentials, Target: minion, Function: function, Args: args,
			Accepted: func(published salt.Published) { c.returns.Store(published.JID, returned) },
		})
		if err != nil {
			return "", err
		}
		select {
		case result := <-returned:
			return string(value.JSON(result)), nil
		case <-time.After(2 * harness.Timeout):
			return "", errors.New("no return came")
		}
	}
}
