package auth

import (
	"context"
	"errors"
	"strings"

	access "saltgate/internal/rules/rights"
	"saltgate/internal/salt"
)

// accountPrefix starts the credential of an account elsewhere. The account and its user follow.
const accountPrefix = "chat:"

// ErrUnknownAccount means that the config gives an account no user.
var ErrUnknownAccount = errors.New("this chat account belongs to no Salt user")

// Owner is the user behind an account.
type Owner struct {
	User string // "eauth:name"
	// Groups, if there are any, stand in for those of the user's last login.
	Groups []string
}

// Accounts lets people act from a service that has checked who they are, such as a chat. They
// get a Salt token as an API key would, but count as persons. It is safe for concurrent use.
type Accounts struct {
	sessions *Sessions
	owners   map[string]Owner
}

// Accounts takes the owners by the ids of their accounts, which hold no "=".
func (s *Sessions) Accounts(owners map[string]Owner) *Accounts { return &Accounts{s, owners} }

// Principal returns an account's owner, without asking the master. Do not hold it for long: its
// groups are those of now. It fails with [ErrUnknownAccount]. With [ErrNoRights] and
// [ErrNotSetUp] it also returns the principal, who may do nothing.
func (a *Accounts) Principal(ctx context.Context, account string) (*Principal, error) {
	owner, known := a.owners[account]
	if !known {
		return nil, ErrUnknownAccount
	}
	s := a.sessions
	eauth, name, _ := strings.Cut(owner.User, ":")
	shown := proof{Token: salt.Token{Eauth: eauth, Name: name, Groups: owner.Groups}, byMaster: map[string]admission{}}
	if len(owner.Groups) == 0 && s.keys != nil {
		cell, err := s.lastLoginOf(ctx, owner.User)
		if err != nil {
			return nil, err
		}
		for _, at := range s.sites {
			if login := (&keyUse{lastLogin: cell, maxAge: s.keySettings.GroupsMaxAge}).current(at); login != nil {
				shown.byMaster[at.name] = admission{access.Admitted, salt.Token{Groups: login.Groups}}
			}
		}
	}
	p := s.provedPrincipal(accountPrefix+account+"="+owner.User, shown)
	p.section = Section(s.method, eauth)
	return p, p.entitled()
}

// Resume is [Sessions.Resume] for the credentials of accounts too. That of an account which has
// since been removed, or given to another user, is revoked.
func (a *Accounts) Resume(ctx context.Context, credential string) (*Principal, error) {
	rest, ours := strings.CutPrefix(credential, accountPrefix)
	if !ours {
		return a.sessions.Resume(ctx, credential)
	}
	account, user, _ := strings.Cut(rest, "=")
	if owner, known := a.owners[account]; !known || owner.User != user {
		return nil, ErrTokenRevoked
	}
	p, err := a.Principal(ctx, account)
	if err == nil {
		err = p.ready(ctx)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Refused is [Sessions.Refused].
func (a *Accounts) Refused(ctx context.Context, p *Principal) error {
	return a.sessions.Refused(ctx, p)
}
