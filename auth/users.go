package auth

import (
	"context"
	"strings"

	"saltgate/internal/salt"
)

// Standing returns the rights of a user whom Saltgate's config names, as "eauth:name", for work
// that goes on without them. The principal never expires and has no Salt token, so it can see
// and fire events but run no job. Like an API key, it has the groups of the user's last login.
func (s *Sessions) Standing(ctx context.Context, user, credential string) (*Principal, error) {
	login, err := s.lastLoginOf(ctx, user)
	if err != nil {
		return nil, err
	}
	eauth, name, _ := strings.Cut(user, ":")
	p := s.newPrincipal(credential, salt.Token{Eauth: eauth, Name: name})
	p.key = &keyUse{lastLogin: login, maxAge: s.keySettings.GroupsMaxAge}
	return p, nil
}
