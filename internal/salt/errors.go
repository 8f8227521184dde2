package salt

import (
	"errors"
	"fmt"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/salt/channel"
)

// Errors for [errors.Is]. Of a request that failed, only [ErrUnconfirmed] leaves
// open whether it ran.
var (
	// ErrUnreachable means that nothing was sent.
	ErrUnreachable = channel.ErrUnreachable
	// ErrUnconfirmed means that the request was sent and no reply came.
	ErrUnconfirmed = channel.ErrUnconfirmed
	// ErrBusy means that no connection came free in time. Nothing was sent.
	ErrBusy = channel.ErrBusy
	// ErrInvalid means that the request's form was refused. The message says why.
	ErrInvalid = channel.ErrInvalid

	ErrAuthentication = errors.New("the Salt master does not accept the credentials")
	ErrDenied         = errors.New("the Salt master denies the request")
	ErrNoMinions      = errors.New("no minion matches the target")
	ErrNoJobCache     = errors.New("the Salt master keeps no job cache to look in")
)

// fieldsOf returns a reply's fields, or the refusal that it holds.
func (r *requestChannel) fieldsOf(reply any) (value.Map, error) {
	if text, ok := reply.(string); ok && text != "" {
		return nil, fmt.Errorf("%w: the master says: %s", ErrInvalid, r.secrets.maskText(text))
	}
	fields, _ := reply.(value.Map)
	if fields.Get("error") == nil {
		return fields, nil
	}
	name, message := fields.Map("error").Str("name"), fields.Map("error").Str("message")
	switch {
	case name == "AuthorizationError":
		return nil, ErrDenied
	case name == "TokenAuthenticationError" && strings.Contains(message, " for user "):
		// Runners and wheels give one name to both cases, but name the user only if the token was good.
		return nil, ErrDenied
	case strings.HasSuffix(name, "AuthenticationError"):
		return nil, ErrAuthentication
	case message == "":
		message = fmt.Sprint(fields.Get("error"))
	}
	return nil, fmt.Errorf("%w: the master says: %s", ErrInvalid, r.secrets.maskText(message))
}
