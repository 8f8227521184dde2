package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	access "saltgate/internal/rules/rights"
	"saltgate/internal/salt"
)

// The masters of a cluster must agree on who a name is. Each then says for itself whether it
// admits that user, and what they may do there.

// site is one master.
type site struct {
	Master
	name       string
	first      bool
	grains     *grainCache
	delegation *delegation
}

// admission is one master's answer to a login with a password.
type admission struct {
	access.Admission
	token salt.Token
}

// proof is what a login has shown. The token is that of the first master that gave one.
type proof struct {
	salt.Token
	// byMaster is nil if no master but the first was asked for a password.
	byMaster map[string]admission
}

// askEach tries a password on every master that has the backend. One is enough to log in.
func (s *Sessions) askEach(ctx context.Context, eauth, username, password string) (proof, error) {
	if len(s.sites) == 1 {
		token, err := s.sites[0].Login(ctx, eauth, username, password)
		return proof{Token: token}, err
	}
	tokens, failures := make([]salt.Token, len(s.sites)), make([]error, len(s.sites))
	var asking sync.WaitGroup
	for i, site := range s.sites {
		if config := site.Config(); config.Known() && !config.ExternalAuth.Has(eauth) {
			failures[i] = errNoBackend
			continue
		}
		asking.Go(func() { tokens[i], failures[i] = site.Login(ctx, eauth, username, password) })
	}
	asking.Wait()
	shown := proof{byMaster: map[string]admission{}}
	var failure error
	for i, site := range s.sites {
		answer := admission{access.Unasked, tokens[i]}
		switch err := failures[i]; {
		case err == nil && shown.Token.Token == "":
			answer.Admission, shown.Token = access.Admitted, tokens[i]
		case err == nil && (tokens[i].Name != shown.Name || tokens[i].Eauth != shown.Eauth): // it admitted somebody else
			answer.Admission = access.Refused
		case err == nil:
			if answer.Admission = access.Admitted; tokens[i].Expire.Before(shown.Expire) {
				shown.Expire = tokens[i].Expire
			}
		case errors.Is(err, errNoBackend):
			answer.Admission = access.Refused
		case errors.Is(err, salt.ErrAuthentication):
			answer.Admission, failure = access.Refused, err
		case failure == nil:
			failure = err
		}
		shown.byMaster[site.name] = answer
	}
	if shown.Token.Token == "" {
		return proof{}, cmp.Or(failure, salt.ErrAuthentication)
	}
	return shown, nil
}

var errNoBackend = errors.New("the master has no such backend")

// place gives a principal its master, and what that said at the login.
func (p *Principal) place(at *site, shown proof) {
	answer, asked := shown.byMaster[at.name]
	switch {
	case asked:
	case at.first && shown.byMaster == nil, shown.Token.Token == "": // those who gave no password are vouched for to each master
		answer = admission{access.Admitted, shown.Token}
	default:
		answer.Admission = access.Unasked
	}
	if p.admission = answer.Admission; p.admission == access.Admitted {
		p.groups, p.authList, p.hasAuthList = answer.token.Groups, answer.token.AuthList, answer.token.HasAuthList
	}
	secret := answer.token.Token
	p.ownToken, p.site = func() string { return secret }, func() *site { return at }
}

// spread returns the principal on each master. It must not be called until the principal is complete.
func (s *Sessions) spread(p *Principal, shown proof) []*Principal {
	all := []*Principal{p}
	for _, at := range s.sites[1:] {
		there := p.twin()
		there.place(at, shown)
		all = append(all, there)
	}
	return all
}

func (p *Principal) twin() *Principal {
	return &Principal{
		identity: identity{eauth: p.eauth, name: p.name, section: p.section}, id: p.id, session: p.session, expires: p.expires,
		grant: p.grant, key: p.key, scope: p.scope, everywhere: p.everywhere, site: p.site, ownToken: func() string { return "" },
	}
}

// On returns the user with their rights on a master. The empty name means the first, and on a
// master that is not ours they have no right.
func (p *Principal) On(master string) access.Viewer { return p.At(master) }

// At is [Principal.On] for a caller that needs the whole principal.
func (p *Principal) At(master string) *Principal {
	all := p.everywhere()
	if master == "" {
		return all[0]
	}
	if i := slices.IndexFunc(all, func(there *Principal) bool { return there.site().name == master }); i >= 0 {
		return all[i]
	}
	nowhere := p.twin()
	nowhere.admission = access.Refused
	return nowhere
}

// Admission says whether the master has admitted the user.
func (p *Principal) Admission() access.Admission {
	if config := p.site().Config(); p.admission == access.Admitted && config != nil && !config.Known() {
		return access.Unasked
	}
	return p.admission
}

// OnAll reports whether check holds for the user on every master.
func (p *Principal) OnAll(check func(*Principal) bool) bool {
	return !slices.ContainsFunc(p.everywhere(), func(there *Principal) bool { return !check(there) })
}

// withheld lists the masters that have not admitted a session. Saltgate vouches for a key's owner
// without a password, so one made in it must not work there. It fails if one may yet admit the user.
func (p *Principal) withheld() (masters []string, err error) {
	for _, there := range p.everywhere() {
		switch at := there.site(); {
		case there.admission == access.Admitted:
		case there.admission == access.Unasked && at.Config().Known():
			return nil, fmt.Errorf("%w that every master has answered, or the key would lack %s for good; log in again while that is up", ErrNeedsLogin, at.name)
		default:
			masters = append(masters, at.name)
		}
	}
	return masters, nil
}

// somewhere returns nil if check does on one master, and otherwise the first error that says
// more than that the user has no right.
func (p *Principal) somewhere(check func(*Principal) error) (failure error) {
	for _, there := range p.everywhere() {
		switch err := check(there); {
		case err == nil:
			return nil
		case failure == nil, errors.Is(failure, ErrNoRights) && !errors.Is(err, ErrNoRights):
			failure = err
		}
	}
	return failure
}
