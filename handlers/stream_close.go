package handlers

import (
	"context"
	"errors"
	"os"

	"github.com/gorilla/websocket"

	"saltgate/auth"
	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/jobs"
)

// errWrite is wrapped by a failure to reach the client, after which it can be told nothing.
var errWrite = errors.New("write to the client")

const reasonSlow = "slow_client"

// closeReason is why a stream stops before its natural end.
type closeReason struct {
	reason    string
	closeCode int // on a WebSocket
	message   string
}

// closeReasonOf returns false if the stream is simply over, or its client has left.
func closeReasonOf(err error) (closeReason, bool) {
	switch {
	case errors.Is(err, auth.ErrTokenExpired):
		return closeReason{"token_expired", 4001, "The session has expired."}, true
	case errors.Is(err, auth.ErrTokenRevoked):
		return closeReason{"token_revoked", 4002, "The session was logged out, or the key was revoked."}, true
	case errors.Is(err, jobs.ErrStopped):
		return closeReason{"shutdown", websocket.CloseGoingAway, "Saltgate is shutting down."}, true
	case errors.Is(err, errWaitOver):
		return closeReason{"wait_elapsed", websocket.CloseNormalClosure, "The time given in wait is up."}, true
	case errors.Is(err, errWrite) && errors.Is(err, os.ErrDeadlineExceeded):
		return closeReason{reasonSlow, 4003, "The client stopped reading."}, true
	case errors.Is(err, errNoPong):
		return closeReason{"ping_timeout", 4004, "The client did not answer pings."}, true
	case errors.Is(err, errBinaryFrame):
		return closeReason{"binary_frame", websocket.CloseUnsupportedData, "Send JSON in text frames."}, true
	case errors.Is(err, errFrameTooLarge):
		return closeReason{"frame_too_large", websocket.CloseMessageTooBig, "A message is larger than limits.body."}, true
	case err == nil, errors.Is(err, errWrite), errors.Is(err, context.Canceled):
		return closeReason{}, false
	}
	return closeReason{"internal_error", websocket.CloseInternalServerErr, "Saltgate failed. Its log has the error."}, true
}

func (e closeReason) event(cursor string) *events.Event {
	data := value.JSON(value.MapOf("reason", e.reason, "message", e.message))
	return events.Event{ID: cursor, Type: events.TypeStreamClosed, Data: data}.Encoded()
}
