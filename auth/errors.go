package auth

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// The reasons for which a token is refused, or a stream is ended.
var (
	ErrTokenInvalid = errors.New("the token is not valid")
	ErrTokenExpired = errors.New("the token has expired")
	ErrTokenRevoked = errors.New("the token was revoked")
	// ErrKeyUnconfirmed is for an API key that a restore has brought back.
	ErrKeyUnconfirmed = errors.New("the database was restored from a backup, so this API key waits until an admin confirms it")
)

// ErrNoRights means that the password was right, but the master's ACL gives the user nothing.
var ErrNoRights = errors.New("the master's external_auth gives this user no rights")

// ErrNotSetUp means that the master cannot be told who is behind an API key or a single sign-on.
var ErrNotSetUp = errors.New("the set-up is not complete")

// RateLimitError means that nothing was tried, and says when it may be.
type RateLimitError struct{ RetryAfter time.Duration }

func (e *RateLimitError) Error() string {
	return fmt.Sprintf("too many attempts; try again in %v", e.RetryAfter)
}

// BackendError means that a login named no eauth backend where it must, or an unknown one.
type BackendError struct {
	Given     string
	Available []string
}

func (e *BackendError) Error() string {
	choices := strings.Join(e.Available, ", ")
	switch {
	case len(e.Available) == 0:
		return "the master has no external_auth backend that takes passwords; add one to its config"
	case e.Given == "":
		return "the master has several eauth backends; set eauth to one of: " + choices
	}
	return fmt.Sprintf("the master has no eauth backend %.64q; set eauth to one of: %s", e.Given, choices)
}
