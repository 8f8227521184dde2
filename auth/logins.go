package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"

	"saltgate/auth/sso"
	"saltgate/internal/salt"
)

// longestName is above what any directory allows. The master compiles a name as a pattern.
const longestName = 256

// Login is an attempt to log in.
type Login struct {
	Username, Password string
	Eauth              string // may be empty if the master has just one backend
	Address            string // the client's, without a port
	// Routine marks a client that logs in for each thing that it does, as many of salt-api's do.
	// Only its failures count against its address.
	Routine bool
}

// LogValue leaves the password out.
func (l Login) LogValue() slog.Value {
	return slog.GroupValue(slog.String("username", l.Username), slog.String("eauth", l.Eauth), slog.String("address", l.Address))
}

// Logins checks a password or a single sign-on, within the limits on guessing, and starts a session.
type Logins struct {
	users    *Users
	sessions *Sessions
	provider *sso.Provider
	limits   *loginLimits
	log      *slog.Logger
}

func newLogins(options Options, users *Users, sessions *Sessions) *Logins {
	return &Logins{
		users:    users,
		sessions: sessions,
		provider: options.Provider,
		limits:   newLoginLimits(options.LoginsPerMinute),
		log:      options.Log,
	}
}

// Login checks a password with the master and starts a session, which lasts as long as its
// Salt token. Besides the master's errors, such as [salt.ErrAuthentication], it fails with
// [*BackendError], [*RateLimitError] or [ErrNoRights].
func (l *Logins) Login(ctx context.Context, login Login) (string, *Principal, error) {
	result, err := l.checkPassword(ctx, login, func(ctx context.Context, login Login) (loginResult, error) {
		return logInOnEach(ctx, l.users.masters, login)
	})
	if err != nil {
		return "", nil, err
	}
	return l.sessions.start(ctx, rand.Text(), result)
}

// askMaster tries a login, whose backend has been chosen, on the master.
type askMaster func(context.Context, Login) (loginResult, error)

// checkPassword gets a Salt token through ask, within the limits on guessing.
func (l *Logins) checkPassword(ctx context.Context, login Login, ask askMaster) (loginResult, error) {
	eauth, err := l.chooseBackend(login.Eauth)
	if err != nil {
		return loginResult{}, err
	}
	login.Eauth = eauth
	if _, err := l.users.addressRefusals(login.Username, login.Address); err != nil {
		l.log.InfoContext(ctx, "login refused by the master's api_acl", "eauth", login.Eauth, "address", login.Address)
		return loginResult{}, err
	}
	if login.Username == "" || len(login.Username) > longestName {
		return loginResult{}, fmt.Errorf("a user name has 1 to %d bytes: %w", longestName, salt.ErrAuthentication)
	}
	attempt, err := l.limits.begin(ctx, login)
	if err != nil {
		return loginResult{}, err
	}
	defer attempt.done()
	// A guesser who hangs up must still hold the slot and be charged. The pool bounds the wait.
	result, err := ask(context.WithoutCancel(ctx), login)
	if err == nil {
		attempt.succeeded()
		return result, nil
	}
	if errors.Is(err, salt.ErrAuthentication) {
		attempt.failed()
		// Not the name: people type their password into that field.
		l.log.InfoContext(ctx, "login refused", "eauth", login.Eauth, "address", login.Address)
	}
	return loginResult{}, fmt.Errorf("log in: %w", err)
}

func (l *Logins) chooseBackend(given string) (string, error) {
	var available []string
	known := false
	for _, master := range l.users.masters {
		config := master.Config()
		if config == nil || !config.Known() {
			continue
		}
		known = true
		for _, backend := range config.ExternalAuth {
			if TakesPasswords(l.users.method, backend.Key) && !slices.Contains(available, backend.Key) {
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

// KnownUser returns the ID of the user that a failed login names, or "" if the ACL does not
// list them and they have never logged in: people type their password into that field.
func (l *Logins) KnownUser(ctx context.Context, login Login) string {
	eauth, err := l.chooseBackend(login.Eauth)
	if err != nil || len(login.Username) > longestName || !l.users.isKnown(ctx, eauth, login.Username) {
		return ""
	}
	return eauth + ":" + login.Username
}

// Provider returns the OpenID Connect provider, or nil if single sign-on is off.
func (l *Logins) Provider() *sso.Provider { return l.provider }

// SSOLogin is the outcome of [Logins.FinishSSO].
type SSOLogin struct {
	User        string
	Token, Next string
	Principal   *Principal
}

// FinishSSO starts a session for a browser that is back from the provider, as
// [sso.Provider.Finish] describes. If it fails, User and Next are set as far as they are known.
func (l *Logins) FinishSSO(ctx context.Context, answer url.Values, sealed, address string) (SSOLogin, error) {
	if err := l.limits.allowAddress(address); err != nil {
		return SSOLogin{}, err
	}
	user, next, err := l.provider.Finish(ctx, answer, sealed)
	done := SSOLogin{Next: next}
	if err != nil {
		return done, err
	}
	token, err := ssoToken(user)
	if err != nil {
		return done, err
	}
	done.User = SSOBackend + ":" + user.Name
	refusals, err := l.users.addressRefusals(user.Name, address)
	if err != nil {
		return done, fmt.Errorf("%w: the master's api_acl does not let %s log in from %s", sso.ErrRefused, user.Name, address)
	}
	done.Token, done.Principal, err = l.sessions.start(ctx, rand.Text(), loginResult{Token: token, byMaster: refusals})
	return done, err
}
