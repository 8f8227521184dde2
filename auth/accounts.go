package auth

import (
	"context"
	"errors"
	"slices"
	"strings"

	"saltgate/internal/rules/rights"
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
	users       *Users
	credentials *Credentials
	owners      map[string]Owner
}

// Accounts takes the owners by the ids of their accounts, which hold no "=".
func (s *Service) Accounts(owners map[string]Owner) *Accounts {
	return &Accounts{users: s.Users, credentials: s.Credentials, owners: owners}
}

// Principal returns an account's owner, without asking the master. Do not hold it for long: its
// groups are those of now. It fails with [ErrUnknownAccount] or [ErrOffboarded]. With [ErrNoRights] and
// [ErrNotSetUp] it also returns the principal, who may do nothing.
func (a *Accounts) Principal(ctx context.Context, account string) (*Principal, error) {
	owner, known := a.owners[account]
	if !known {
		return nil, ErrUnknownAccount
	}
	if err := a.users.checkNotOffboarded(ctx, owner.User); err != nil {
		return nil, err
	}
	login := withoutPassword(owner.User)
	login.Groups = owner.Groups
	if len(owner.Groups) == 0 {
		lastLogin, err := a.users.lastLogins.of(ctx, owner.User)
		if err != nil {
			return nil, err
		}
		for _, master := range a.users.masters {
			if last := lastLogin.current(master); last != nil {
				login.byMaster[master.name] = masterAnswer{rights.Admitted, salt.Token{Groups: last.Groups}}
			}
		}
	}
	credential := accountPrefix + account + "=" + owner.User
	p := a.users.newPrincipal(principalSpec{credential: credential, login: login, delegated: true})
	return p, p.checkHasRights()
}

// of lists the accounts of a user.
func (a *Accounts) of(user string) []string {
	accounts := []string{}
	for account, owner := range a.owners {
		if owner.User == user {
			accounts = append(accounts, account)
		}
	}
	slices.Sort(accounts)
	return accounts
}

// Resume is [Credentials.Resume] for the credentials of accounts too. That of an account which has
// since been removed or given to another user, or whose user was offboarded, is revoked.
func (a *Accounts) Resume(ctx context.Context, credential string) (*Principal, error) {
	rest, ours := strings.CutPrefix(credential, accountPrefix)
	if !ours {
		return a.credentials.Resume(ctx, credential)
	}
	account, user, _ := strings.Cut(rest, "=")
	if owner, known := a.owners[account]; !known || owner.User != user {
		return nil, ErrTokenRevoked
	}
	p, err := a.Principal(ctx, account)
	if errors.Is(err, ErrOffboarded) {
		return nil, ErrTokenRevoked
	}
	if err == nil {
		err = p.checkCanRunJobs(ctx)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// ExplainRefusal is [Credentials.ExplainRefusal].
func (a *Accounts) ExplainRefusal(ctx context.Context, p *Principal) error {
	return a.credentials.ExplainRefusal(ctx, p)
}
