package wire

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"saltgate/internal/base/retry"
	"saltgate/internal/config"
	"saltgate/internal/lab/services"
)

var long = flag.Bool("long", false, "lose each of three servers in turn, and not only one")

func TestAStreamWithThreeReplicasOutlivesAServer(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("needs NATS")
	}
	servers := services.StartNATSCluster(t, 3)
	conn, err := dial(t, config.NATS{URLs: []string{servers[0].URL, servers[1].URL, servers[2].URL}}, "inbox")
	must(t, err)
	ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
	persist := func(try func() error) {
		t.Helper()
		must(t, retry.Until(ctx, retryPause, try, func(err error) { t.Log("trying again:", err) }))
	}
	stream := Stream{Name: "TEST", Subjects: "stored", Bytes: 1 << 20, Replicas: 3}
	var first Place
	persist(func() (err error) { first, err = conn.Ensure(ctx, stream); return err })

	received := make(chan Message, 1000)
	var following sync.WaitGroup
	defer following.Wait()
	defer stop()
	following.Go(func() { conn.Follow(ctx, stream, "stored", Place{}, func(m Message) { received <- m }) })
	var stored, read []string
	exchange := func(when string) {
		began := time.Now()
		for range 3 {
			id := fmt.Sprint(len(stored))
			persist(func() error { _, err := conn.Store(ctx, "stored", id, []byte(id)); return err })
			stored = append(stored, id)
		}
		for !slices.Contains(read, stored[len(stored)-1]) {
			select {
			case m := <-received:
				read = append(read, m.ID)
				if m.Place.Stream != first.Stream {
					t.Fatalf("%s, the stream passes for one that was made again", when)
				}
			case <-ctx.Done():
				t.Fatalf("%s, only %v came of %v", when, read, stored)
			}
		}
		t.Logf("%s, messages came after %.1f s", when, time.Since(began).Seconds())
		if !slices.Equal(slices.Compact(slices.Clone(read)), stored) {
			t.Fatalf("%s, got %v, want %v", when, read, stored)
		}
	}
	exchange("with all servers")

	// The first to go is the stream's leader.
	var leader int
	persist(func() error {
		opened, err := conn.open(ctx, stream)
		if err == nil {
			_, err = fmt.Sscanf(opened.CachedInfo().Cluster.Leader, "server%d", &leader)
		}
		return err
	})
	servers[leader].Kill()
	exchange("without the stream's leader")
	if !*long {
		return
	}
	for range 6 { // some of which get the lost server for their consumer
		following, stop := context.WithCancel(ctx)
		conn.Follow(following, stream, "stored", Place{}, func(Message) { stop() })
		stop()
		must(t, ctx.Err())
	}
	for i := 1; i <= 2*len(servers); i++ {
		servers[(leader+i-1)%3].Start(t)
		persist(func() error { return conn.whole(ctx, stream) })
		if next := servers[(leader+i)%3]; i < len(servers) {
			next.Kill()
			exchange("with another killed")
		} else {
			next.Pause(t)
			exchange("with one frozen")
		}
	}
}

// whole fails unless each replica is up to date.
func (c *Conn) whole(ctx context.Context, s Stream) error {
	opened, err := c.open(ctx, s)
	if err != nil {
		return err
	}
	current := 1
	for _, replica := range opened.CachedInfo().Cluster.Replicas {
		if replica.Current {
			current++
		}
	}
	if current < s.Replicas {
		return fmt.Errorf("%d replicas are up to date", current)
	}
	return nil
}
