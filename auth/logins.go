package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"saltgate/internal/salt"
)

// longestName is above what any directory allows. The master compiles a name as a pattern.
const longestName = 256

// Login is an attempt to log in.
type Login struct {
	Username, Password string
	Eauth              string // may be empty if the master has just one backend
	Address            string // the client's, with or without a port
	// Routine marks a client that logs in for each thing that it does, as many of salt-api's do.
	// Only its failures count against its address.
	Routine bool
}

// LogValue leaves the password out.
func (l Login) LogValue() slog.Value {
	return slog.GroupValue(slog.String("username", l.Username), slog.String("eauth", l.Eauth), slog.String("address", l.Address))
}

// Login checks a password with the master and starts a session, which lasts as long as its
// Salt token. Besides the master's errors, such as [salt.ErrAuthentication], it fails with
// [*BackendError], [*RateLimitError] or [ErrNoRights].
func (s *Sessions) Login(ctx context.Context, login Login) (string, *Principal, error) {
	token, err := s.checkPassword(ctx, login, s.askEach)
	if err != nil {
		return "", nil, err
	}
	return s.start(ctx, token)
}

func (s *Sessions) chooseBackend(given string) (string, error) {
	var available []string
	known := false
	for _, at := range s.sites {
		config := at.Config()
		if config == nil || !config.Known() {
			continue
		}
		known = true
		for _, backend := range config.ExternalAuth {
			if TakesPasswords(s.method, backend.Key) && !slices.Contains(available, backend.Key) {
				available = append(available, backend.Key)
			}
		}
	}
	if !known {
		return "", fmt.Errorf("the master's config is not known yet: %w", salt.ErrUnreachable)
	}
	switch {
	case given == "" && len(available) == 1:
		return available[0], nil
	case slices.Contains(available, given):
		return given, nil
	}
	return "", &BackendError{Given: given, Available: available}
}

// checkPassword gets a Salt token through ask, within the limits on guessing.
func (s *Sessions) checkPassword(ctx context.Context, login Login, ask func(ctx context.Context, eauth, username, password string) (proof, error)) (proof, error) {
	var err error
	if login.Eauth, err = s.chooseBackend(login.Eauth); err != nil {
		return proof{}, err
	}
	if s.mayLogIn != nil && !s.mayLogIn(login.Username, login.Address) {
		return proof{}, fmt.Errorf("this name may not log in from this address: %w", salt.ErrAuthentication)
	}
	if login.Username == "" || len(login.Username) > longestName {
		return proof{}, fmt.Errorf("a user name has 1 to %d bytes: %w", longestName, salt.ErrAuthentication)
	}
	attempt, err := s.limits.begin(ctx, login)
	if err != nil {
		return proof{}, err
	}
	defer attempt.done()
	// A guesser who hangs up must still hold the slot and be charged. The pool bounds the wait.
	token, err := ask(context.WithoutCancel(ctx), login.Eauth, login.Username, login.Password)
	if err == nil {
		attempt.succeeded()
		return token, nil
	}
	if errors.Is(err, salt.ErrAuthentication) {
		attempt.failed()
		// Not the name: people type their password into that field.
		s.log.InfoContext(ctx, "login refused", "eauth", login.Eauth, "address", login.Address)
	}
	return proof{}, fmt.Errorf("log in: %w", err)
}

// start opens a session for a Salt token, however that was obtained. It gives the token back
// to the master if it fails.
func (s *Sessions) start(ctx context.Context, token proof) (string, *Principal, error) {
	return s.startAs(ctx, rand.Text(), token)
}

func (s *Sessions) startAs(ctx context.Context, session string, token proof) (string, *Principal, error) {
	principal := s.provedPrincipal(session, token)
	// Even if the login is refused next: whoever has lost a group must lose it for their keys too.
	err := s.noteLogin(ctx, principal)
	var signed string
	if err == nil {
		signed, err = s.save(ctx, principal, token)
	}
	if err != nil {
		s.revoke(ctx, principal)
		return "", nil, err
	}
	if principal, err = s.remember(principal.session, principal); err != nil {
		return "", nil, err
	}
	s.log.InfoContext(ctx, "login", "user", principal.ID())
	return signed, principal, nil
}

func (s *Sessions) save(ctx context.Context, p *Principal, token proof) (string, error) {
	if err := p.entitled(); err != nil {
		return "", err
	}
	record := SessionRecord{ID: p.session, Eauth: p.Eauth(), Name: p.Name(), CreatedAt: time.Now(), ExpiresAt: p.ExpiresAt()}
	var err error
	if record.Sealed, err = sealProof(s.key, record, token); err != nil {
		return "", err
	}
	signed, err := s.signer.sign(record)
	if err != nil {
		return "", err
	}
	if err := s.store.SaveSession(ctx, record); err != nil {
		return "", fmt.Errorf("save session: %w", err)
	}
	return signed, nil
}
