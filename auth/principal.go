package auth

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"saltgate/internal/salt"
)

// Principal is a user who has proved who they are. Its rights follow the master's current
// config, however long it is held. It is safe for concurrent use, and prints as its ID.
type Principal struct {
	identity
	id      string
	session string
	expires time.Time
	grant   Grant
	master  Master
	grains  *grainCache

	saltToken func() string // a closure, which reflection cannot look into
	compiled  atomic.Pointer[rights]
}

// identity is what the master's ACL goes by.
type identity struct {
	eauth, name string
	groups      []string
	authList    []any // the ACL that the Salt token carries, if hasAuthList
	hasAuthList bool
}

func (s *Sessions) newPrincipal(session string, token salt.Token) *Principal {
	secret := token.Token
	p := &Principal{
		identity:  identity{token.Eauth, token.Name, token.Groups, token.AuthList, token.HasAuthList},
		id:        token.Eauth + ":" + token.Name,
		session:   session,
		expires:   token.Expire.Truncate(time.Second).UTC(), // as a JWT holds it
		master:    s.master,
		grains:    s.grains,
		saltToken: func() string { return secret },
	}
	for _, grant := range s.grants {
		if grant.User == p.id {
			p.grant.Read = append(p.grant.Read, grant.Read...)
			p.grant.Fire = append(p.grant.Fire, grant.Fire...)
		}
	}
	return p
}

// ID is "eauth:name". The same name under two backends is two users.
func (p *Principal) ID() string { return p.id }

// Name is the user's name as the master knows it.
func (p *Principal) Name() string { return p.name }

// Eauth is the backend that checked the password.
func (p *Principal) Eauth() string { return p.eauth }

// Groups are the user's groups at the time of the login.
func (p *Principal) Groups() []string { return slices.Clone(p.groups) }

// ExpiresAt is when the session ends.
func (p *Principal) ExpiresAt() time.Time { return p.expires }

// SaltToken is for requests to the master. It must not leave the server.
func (p *Principal) SaltToken() string { return p.saltToken() }

// Credential names the session, API key or provider's token behind the principal, for
// [Sessions.Resume]. It is no secret.
func (p *Principal) Credential() string { return p.session }

// Automated reports that the principal is an API key.
func (p *Principal) Automated() bool { return false }

// Narrowed reports that the principal is an API key with a scope.
func (p *Principal) Narrowed() bool { return false }

// Format prints the ID, whatever the verb.
func (p *Principal) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, p.id) }

// LogValue is the ID.
func (p *Principal) LogValue() slog.Value { return slog.StringValue(p.id) }

// MarshalJSON writes the ID.
func (p *Principal) MarshalJSON() ([]byte, error) { return json.Marshal(p.id) }
