package auth

import (
	"fmt"
	"slices"

	"saltgate/internal/rules/rights"
	"saltgate/internal/salt"
)

// A master's rest_cherrypy.api_acl says who may log in from where. It holds on every way to log in,
// or one of them would be a way round it.

var errNotFromHere = fmt.Errorf("api_acl does not let this name log in from this address: %w", salt.ErrAuthentication)

// refusesAddress applies the master's api_acl as it is now.
func (m *saltMaster) refusesAddress(username, address string) bool {
	config := m.Config()
	return config != nil && !config.Rest.MayLogIn(username, address)
}

// addressRefusals answers for each master whose api_acl keeps a login out. It fails if all of them do.
func (u *Users) addressRefusals(username, address string) (map[string]masterAnswer, error) {
	refusals := map[string]masterAnswer{}
	for _, master := range u.masters {
		if master.refusesAddress(username, address) {
			refusals[master.name] = masterAnswer{admission: rights.Refused}
		}
	}
	if len(refusals) == len(u.masters) {
		return nil, errNotFromHere
	}
	return refusals, nil
}

// CheckAddress applies api_acl to a provider's JWT, whose holder has never logged in here. It is for all
// masters at once, so each must agree. Other credentials come from a login, and pass.
func (c *Credentials) CheckAddress(p *Principal, address string) error {
	refuses := func(master *saltMaster) bool { return master.refusesAddress(p.name, address) }
	if p.isBearer() && slices.ContainsFunc(c.users.masters, refuses) {
		return &BearerError{fmt.Errorf("the master's api_acl does not let %s in from %s", p.name, address)}
	}
	return nil
}
