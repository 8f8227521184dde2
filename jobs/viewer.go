package jobs

import (
	"context"

	"saltgate/events"
	"saltgate/internal/rules/rights"
)

// Viewer is a user with their rights.
type Viewer = rights.Viewer

// Resume returns the viewer behind a [Viewer.Credential], for work that is done later or on
// another gateway. It fails with [ErrCredentialOver] if that session or key has ended.
type Resume func(ctx context.Context, credential string) (Viewer, error)

// Audience is an event's Subject that decides who sees it.
type Audience interface {
	// Present returns the event as the viewer may see it, or nil.
	Present(v Viewer, e *events.Event) *events.Event
}
