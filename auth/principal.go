package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	access "saltgate/internal/rules/rights"
	"saltgate/internal/salt"
)

// Principal is a user who has proved who they are. Its rights follow the master's current
// config, however long it is held. It is safe for concurrent use, and prints as its ID.
type Principal struct {
	identity
	id        string
	session   string
	expires   time.Time
	grant     Grant
	admission access.Admission

	key   *keyUse // nil unless it is an API key
	scope *Scope

	// Closures, which reflection cannot look into.
	ownToken func() string
	site     func() *site
	// everywhere gives the user on each master, in order.
	everywhere func() []*Principal

	compiled atomic.Pointer[rights]
}

// identity is what the master's ACL goes by.
type identity struct {
	eauth, name string
	groups      []string
	authList    []any // the ACL that the Salt token carries, if hasAuthList
	hasAuthList bool
	// section is the part of external_auth under which Saltgate mints the user's Salt tokens. It
	// is empty after a login with a password, which gives a token of the user's own.
	section string
}

// as returns the identity, with the groups of a login if it is that of an API key.
func (p *Principal) as(login *lastLogin) identity {
	who := p.identity
	if login != nil {
		who.groups = login.Groups
	}
	return who
}

func (s *Sessions) newPrincipal(session string, token salt.Token) *Principal {
	return s.provedPrincipal(session, proof{Token: token})
}

func (s *Sessions) provedPrincipal(session string, shown proof) *Principal {
	p := &Principal{
		identity: identity{eauth: shown.Eauth, name: shown.Name},
		id:       shown.Eauth + ":" + shown.Name,
		session:  session,
		expires:  shown.Expire.Truncate(time.Second).UTC(), // as a JWT holds it
	}
	p.place(s.sites[0], shown)
	p.everywhere = sync.OnceValue(func() []*Principal { return s.spread(p, shown) })
	if p.eauth == SSOBackend {
		p.section = Section(s.method, SSOBackend)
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

// Eauth is the backend that checked the password, or [SSOBackend].
func (p *Principal) Eauth() string { return p.eauth }

// Groups are the user's groups at the time of the login. An API key has those of its owner's
// last login, until that is too long ago.
func (p *Principal) Groups() []string { return slices.Clone(p.as(p.key.current(p.site())).groups) }

// ExpiresAt is when the session ends.
func (p *Principal) ExpiresAt() time.Time { return p.expires }

// SaltToken is for requests to the master. It must not leave the server. For an API key or
// a single sign-on it may wait for the master. If no token can be had, or none may be used, a
// request with the result fails with [salt.ErrAuthentication], and [Sessions.Refused] says why.
func (p *Principal) SaltToken() string {
	token, err := p.saltToken(context.Background())
	if err != nil || token == "" {
		return noSaltToken
	}
	return token
}

func (p *Principal) saltToken(ctx context.Context) (string, error) {
	r := p.rights()
	switch {
	case r.refusal != nil:
		return "", r.refusal
	case p.section == "" || p.admission != access.Admitted:
		return p.ownToken(), nil
	}
	return p.site().delegation.token(ctx, p.as(r.login).acting())
}

// entitled says why the user has no right at all, on any master, if so.
func (p *Principal) entitled() error { return p.somewhere((*Principal).entitledHere) }

func (p *Principal) entitledHere() error {
	r := p.rights()
	if r.refusal == nil && len(r.list) == 0 {
		return fmt.Errorf("%w: its section %s has none for %s", ErrNoRights, cmp.Or(p.section, p.eauth), p.name)
	}
	return r.refusal
}

// ready says why a job in the principal's name could not be sent now, to any master, if so.
func (p *Principal) ready(ctx context.Context) error {
	return p.somewhere(func(there *Principal) error {
		if err := there.entitledHere(); err != nil {
			return err
		}
		_, err := there.saltToken(ctx)
		return err
	})
}

// Credential names the session, API key or provider's token behind the principal, for
// [Sessions.Resume]. It is no secret.
func (p *Principal) Credential() string { return p.session }

// Automated reports that the principal is an API key.
func (p *Principal) Automated() bool { return p.key != nil }

// Narrowed reports that the principal is an API key with a scope.
func (p *Principal) Narrowed() bool { return p.scope != nil }

// Format prints the ID, whatever the verb.
func (p *Principal) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, p.id) }

// LogValue is the ID.
func (p *Principal) LogValue() slog.Value { return slog.StringValue(p.id) }

// MarshalJSON writes the ID.
func (p *Principal) MarshalJSON() ([]byte, error) { return json.Marshal(p.id) }
