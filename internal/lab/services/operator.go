package services

import (
	"fmt"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
)

// CredsFile is the credentials file of a user of a server with [NATSOptions.Operator].
func (n *NATS) CredsFile(user string) string { return n.path(user + ".creds") }

// operator does what nsc would: it makes an operator and an account with JetStream, and writes each
// user's credentials. It returns the server's configuration for them.
func (n *NATS) operator(t testing.TB, users []NATSUser) string {
	t.Helper()
	identity := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		pair, err := create()
		must(t, err)
		public, err := pair.PublicKey()
		must(t, err)
		return pair, public
	}
	sign := func(claims jwt.Claims, by nkeys.KeyPair) string {
		token, err := claims.Encode(by)
		must(t, err)
		return token
	}
	operator, operatorID := identity(nkeys.CreateOperator)
	_, systemID := identity(nkeys.CreateAccount)
	account, accountID := identity(nkeys.CreateAccount)
	for _, user := range users {
		pair, id := identity(nkeys.CreateUser)
		claims := jwt.NewUserClaims(id)
		claims.Pub.Allow, claims.Sub.Allow = user.Publish, user.Subscribe
		seed, err := pair.Seed()
		must(t, err)
		creds, err := jwt.FormatUserConfig(sign(claims, account), seed)
		must(t, err)
		must(t, n.write(user.Name+".creds", creds))
	}
	claims := jwt.NewAccountClaims(accountID)
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{
		DiskStorage: jwt.NoLimit, MemoryStorage: jwt.NoLimit, Streams: jwt.NoLimit, Consumer: jwt.NoLimit,
	}
	return fmt.Sprintf("operator: %q\nsystem_account: %q\nresolver: MEMORY\nresolver_preload: {%s: %q, %s: %q}\n",
		sign(jwt.NewOperatorClaims(operatorID), operator), systemID, systemID, sign(jwt.NewAccountClaims(systemID),
			operator), accountID, sign(claims, operator))
}
