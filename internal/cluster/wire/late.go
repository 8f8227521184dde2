package wire

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// A request can lie in a socket for long, when NATS or its server is frozen, and its caller has then
// told others that it failed. So the server asks before it runs one that is late. Between machines
// whose clocks differ, every request seems late, which only costs that question.

// LateAfter is the age from which a request runs only if its caller still wants it.
const LateAfter = 2 * time.Second

const lateHeader = "Saltgate-Late"

var errLate = errors.New("it came late, and its caller did not say that it still waits")

func (s *server) confirm(ctx context.Context, asked request, replyTo string) error {
	if !asked.Confirms || time.Since(asked.Sent).Abs() < LateAfter {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, LateAfter)
	defer cancel()
	question := &nats.Msg{Subject: replyTo, Header: nats.Header{lateHeader: {"?"}}}
	if _, err := s.conn.client().RequestMsgWithContext(ctx, question); err != nil {
		return errLate
	}
	return nil
}

// confirmWanted answers the question, unless the call is no longer wanted.
func (e Endpoint) confirmWanted(ctx context.Context, question *nats.Msg) error {
	if err := e.wanted(ctx); err != nil {
		return err
	}
	// The server chooses the subject, and the answer goes there with this side's rights.
	if strings.HasPrefix(question.Reply, e.Inbox+".") {
		_ = question.Respond(nil) // or the server refuses
	}
	return nil
}

func (e Endpoint) wanted(ctx context.Context) error {
	if e.Wanted == nil {
		return nil
	}
	if err := e.Wanted(ctx); err != nil {
		return fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	return nil
}
