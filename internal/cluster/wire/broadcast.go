package wire

import (
	"crypto/rand"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go"

	"saltgate/internal/base/seal"
)

// announcementLabel is part of the seal, and so of the protocol.
const announcementLabel = "news"

// Announce tells whoever listens now. Nothing is kept for those who do not.
func (c *Conn) Announce(subject string, key *seal.Key, message any) error {
	packed, err := Pack(message)
	if err != nil {
		return err
	}
	for _, part := range c.split(subject, rand.Text(), key.Seal(packed, announcementLabel)) {
		if err := c.client().PublishMsg(part); err != nil {
			return fmt.Errorf("announce on %s: %w", subject, err)
		}
	}
	return nil
}

// Listen calls handle for each announcement, one at a time, until stop is called. The error is
// that of one which could not be read, as when its sender has another key.
func Listen[Body any](c *Conn, subject string, key *seal.Key, handle func(Body, error)) (stop func(), err error) {
	var mu sync.Mutex // the last call from one client may overlap the first from the next
	parts := newJoiner()
	return c.subscribe(subject, "", func(part *nats.Msg) {
		mu.Lock()
		defer mu.Unlock()
		if message, done := parts.add(part.Header, part.Data, 0); done {
			var body Body
			packed, err := key.Unseal(message.data, announcementLabel)
			if err == nil {
				err = Unpack(packed, &body)
			}
			handle(body, err)
		}
	})
}
