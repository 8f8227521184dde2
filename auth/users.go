package auth

import (
	"context"
	"slices"
	"strings"
	"time"

	"saltgate/internal/salt"
)

// Users builds principals. It knows the masters, the grants of the config and each user's last login.
type Users struct {
	masters      []*saltMaster
	grants       []Grant
	method       string // the setting identity.eauth
	lastLogins   *lastLogins
	offboardings OffboardingStore // may be nil
}

func newUsers(options Options) *Users {
	return &Users{
		masters:      newMasters(options),
		grants:       options.Grants,
		method:       options.Identity.Eauth,
		lastLogins:   newLastLogins(options),
		offboardings: options.Offboardings,
	}
}

// principalSpec is what a principal is built from. The first two fields are enough for a session.
type principalSpec struct {
	credential string
	login      loginResult
	// delegated means that Saltgate mints the user's Salt tokens, as it always does for single sign-on.
	delegated bool
	// groupsFrom is set for a program, which has the groups of its owner's last login.
	groupsFrom *lastLoginCell
	key        *activeKey
}

// newPrincipal returns the user on the first master, from which [Principal.At] leads to the others.
func (u *Users) newPrincipal(spec principalSpec) *Principal {
	id := spec.login.Eauth + ":" + spec.login.Name
	shared := &holder{
		id:         id,
		credential: spec.credential,
		expires:    spec.login.Expire.Truncate(time.Second).UTC(), // as a JWT holds it
		grant:      u.grantOf(id),
		groupsFrom: spec.groupsFrom,
		key:        spec.key,
	}
	if spec.key != nil {
		shared.scope = spec.key.Scope
	}
	who := identity{eauth: spec.login.Eauth, name: spec.login.Name}
	if spec.delegated || who.eauth == SSOBackend {
		who.section = Section(u.method, who.eauth)
	}
	for _, master := range u.masters {
		shared.onEachMaster = append(shared.onEachMaster, shared.principalOn(master, who, spec.login.answerOf(master)))
	}
	return shared.onEachMaster[0]
}

// grantOf merges all of a user's grants.
func (u *Users) grantOf(user string) (merged Grant) {
	for _, grant := range u.grants {
		if grant.User == user {
			merged.Read = append(merged.Read, grant.Read...)
			merged.Fire = append(merged.Fire, grant.Fire...)
		}
	}
	return merged
}

// isKnown reports whether a master's ACL lists a name, or its user has logged in.
func (u *Users) isKnown(ctx context.Context, eauth, name string) bool {
	section := eauth
	if eauth == SSOBackend {
		section = Section(u.method, eauth)
	}
	listsUser := func(master *saltMaster) bool { return master.Config().ExternalAuth.Map(section).Has(name) }
	return slices.ContainsFunc(u.masters, listsUser) || u.lastLogins.exists(ctx, eauth+":"+name)
}

// withoutPassword stands in for the login of a user, "eauth:name", who is known in some other way.
func withoutPassword(user string) loginResult {
	eauth, name, _ := strings.Cut(user, ":")
	return loginResult{Token: salt.Token{Eauth: eauth, Name: name}, byMaster: map[string]masterAnswer{}}
}

// ServicePrincipal returns the rights of a user whom Saltgate's config names, as "eauth:name", for
// work that goes on without them. The principal never expires and has no Salt token, so it can see
// and fire events but run no job. Like an API key, it has the groups of the user's last login.
func (u *Users) ServicePrincipal(ctx context.Context, user, credential string) (*Principal, error) {
	lastLogin, err := u.lastLogins.of(ctx, user)
	if err != nil {
		return nil, err
	}
	return u.newPrincipal(principalSpec{credential: credential, login: withoutPassword(user), groupsFrom: lastLogin}), nil
}

// MintToken gets a Salt token for a name under a section from the first master, as is done for an
// API key. It lets the doctor check that the master trusts Saltgate.
func (u *Users) MintToken(ctx context.Context, section, name string) (salt.Token, error) {
	master := u.masters[0]
	if err := checkSection(master.Config(), section); err != nil {
		return salt.Token{}, err
	}
	return master.delegation.mint(ctx, identity{eauth: section, name: name})
}
