package auth

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltgate/internal/base/validation"
)

// The reasons for which an offboarded user, or a request about one, is refused.
var (
	ErrOffboarded      = errors.New("this user was offboarded, and cannot act until someone with full rights reinstates them")
	ErrNeedsFullRights = errors.New("this takes full rights")
	ErrUserNotFound    = errors.New("no such user")
)

// Offboarding says that a user has left. While it stands, the user gets no session, key or chat account.
type Offboarding struct {
	User string    `json:"user"` // "eauth:name"
	At   time.Time `json:"offboarded_at"`
	By   string    `json:"offboarded_by"`
}

// Ended is what an offboarding has taken from its user.
type Ended struct {
	Offboarding
	Sessions     int      `json:"sessions"`
	Keys         []string `json:"keys"`
	ChatAccounts []string `json:"chat_accounts"`
}

// OffboardingStore keeps who has left.
type OffboardingStore interface {
	// AddOffboarding leaves an earlier one of the same user as it is.
	AddOffboarding(ctx context.Context, o Offboarding) error
	// Offboardings lists that of one user, or for "" all, newest first.
	Offboardings(ctx context.Context, user string) ([]Offboarding, error)
	DeleteOffboarding(ctx context.Context, user string) error

	// SessionsOf leaves out those that have expired.
	SessionsOf(ctx context.Context, eauth, name string) ([]SessionRecord, error)
	// EndCredentials deletes the sessions and revokes all live keys of the user, whose ids it returns.
	EndCredentials(ctx context.Context, user string, sessions []string) (keys []string, err error)
}

// checkNotOffboarded asks the store each time, since another gateway may have written to it.
func (u *Users) checkNotOffboarded(ctx context.Context, user string) error {
	if u.offboardings == nil {
		return nil
	}
	found, err := u.offboardings.Offboardings(ctx, user)
	if err != nil {
		return fmt.Errorf("read who was offboarded: %w", err)
	}
	if len(found) > 0 {
		return ErrOffboarded
	}
	return nil
}

// Offboardings ends all the credentials of users who leave. Each method takes full rights.
type Offboardings struct {
	store    OffboardingStore
	users    *Users
	sessions *Sessions
	cache    *credentialCache
	accounts *Accounts
}

// Offboardings needs [Options.Offboardings].
func (s *Service) Offboardings(accounts *Accounts) *Offboardings {
	return &Offboardings{store: s.Users.offboardings, users: s.Users, sessions: s.Sessions, cache: s.Sessions.cache, accounts: accounts}
}

// Add offboards a user. Their streams on this gateway end at once, and those on others when these next
// look. To do it twice is no error, and finishes what a failure left undone.
func (o *Offboardings) Add(ctx context.Context, by *Principal, user string) (Ended, error) {
	if err := o.check(ctx, by, user); err != nil {
		return Ended{}, err
	}
	// This is committed before the sessions are read, and a login looks for it after saving its session.
	// So one of the two sees the other.
	err := o.store.AddOffboarding(ctx, Offboarding{User: user, At: time.Now(), By: by.ID()})
	if err != nil {
		return Ended{}, fmt.Errorf("store an offboarding: %w", err)
	}
	stored, err := o.find(ctx, user)
	if err != nil {
		return Ended{}, err
	}
	ended := Ended{Offboarding: stored, ChatAccounts: o.accounts.of(user)}
	ended.Sessions, ended.Keys, err = o.endCredentials(ctx, user)
	return ended, err
}

// check refuses a name that nobody has, so that a slip of the finger does not pass for a success.
func (o *Offboardings) check(ctx context.Context, by *Principal, user string) error {
	eauth, name, _ := strings.Cut(user, ":")
	switch {
	case !by.FullRights():
		return ErrNeedsFullRights
	case eauth == "" || name == "" || len(user) > 2*longestName:
		return validation.NewError("/user", `user takes a backend and a name, such as "pam:alice" or "sso:ada@example.com".`)
	case user == by.ID():
		return validation.NewError("/user", "You cannot offboard yourself, as nobody might be left to undo it.")
	case o.users.isKnown(ctx, eauth, name) || len(o.accounts.of(user)) > 0:
		return nil
	}
	sessions, err := o.store.SessionsOf(ctx, eauth, name)
	if err != nil || len(sessions) > 0 {
		return err
	}
	if _, err := o.find(ctx, user); !errors.Is(err, ErrUserNotFound) {
		return err
	}
	return fmt.Errorf("%w: %.100q has never logged in, and neither the master's ACL nor chat.users names them", ErrUserNotFound, user)
}

func (o *Offboardings) find(ctx context.Context, user string) (Offboarding, error) {
	found, err := o.store.Offboardings(ctx, user)
	if err != nil {
		return Offboarding{}, fmt.Errorf("read who was offboarded: %w", err)
	}
	if user == "" || len(found) == 0 {
		return Offboarding{}, fmt.Errorf("%w: %.100q is not offboarded", ErrUserNotFound, user)
	}
	return found[0], nil
}

func (o *Offboardings) endCredentials(ctx context.Context, user string) (sessions int, keys []string, err error) {
	eauth, name, _ := strings.Cut(user, ":")
	records, err := o.store.SessionsOf(ctx, eauth, name)
	if err != nil {
		return 0, nil, fmt.Errorf("read sessions: %w", err)
	}
	// A provider's token that was logged out stays so, also if the user comes back.
	records = slices.DeleteFunc(records, func(r SessionRecord) bool { return string(r.Sealed) == tombstone })
	var ids []string
	for _, record := range records {
		ids = append(ids, record.ID)
		if !record.isOver() {
			sessions++
		}
	}
	keys, err = o.store.EndCredentials(ctx, user, ids)
	for _, id := range slices.Concat(ids, keys) {
		o.cache.end(id, ErrTokenRevoked)
	}
	if err != nil {
		return 0, nil, fmt.Errorf("end sessions and keys: %w", err)
	}
	o.revokeHeldSaltTokens(ctx, records)
	return sessions, append([]string{}, keys...), nil
}

// revokeHeldSaltTokens is best effort, and only for the tokens that the user got from the master. No
// other has left the server, and each costs the master a runner.
func (o *Offboardings) revokeHeldSaltTokens(ctx context.Context, records []SessionRecord) {
	deadline := time.Now().Add(cleanupTimeout)
	for _, record := range records {
		if !strings.HasPrefix(record.ID, saltTokenPrefix) || time.Now().After(deadline) {
			continue
		}
		if login, err := unsealLogin(o.sessions.key, record); err == nil {
			o.sessions.revokeSaltTokens(ctx, o.users.newPrincipal(principalSpec{credential: record.ID, login: login}))
		}
	}
}

// List returns all who are offboarded, newest first.
func (o *Offboardings) List(ctx context.Context, viewer *Principal) ([]Offboarding, error) {
	if !viewer.FullRights() {
		return nil, ErrNeedsFullRights
	}
	return o.store.Offboardings(ctx, "")
}

// Remove reinstates a user, who can then log in and use chat again. What was ended stays so.
func (o *Offboardings) Remove(ctx context.Context, by *Principal, user string) error {
	if !by.FullRights() {
		return ErrNeedsFullRights
	}
	if _, err := o.find(ctx, user); err != nil {
		return err
	}
	// The offboarding may have failed halfway, or a key may have been made while it ran.
	if _, _, err := o.endCredentials(ctx, user); err != nil {
		return err
	}
	return o.store.DeleteOffboarding(ctx, user)
}
