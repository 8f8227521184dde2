package sso

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/golang-jwt/jwt/v5"
)

const longestToken = 32 << 10

// User is someone whom the provider vouches for.
type User struct {
	Name    string
	Groups  []string
	Expires time.Time
}

type claims map[string]any

// Issued reports whether a token says that it is the provider's. It proves nothing.
func (p *Provider) Issued(token string) bool {
	_, issuer := peek(token)
	return issuer == p.settings.Issuer
}

func peek(token string) (keyID, issuer string) {
	if len(token) > longestToken {
		return "", ""
	}
	parsed, _, err := jwt.NewParser().ParseUnverified(token, jwt.MapClaims{})
	if err != nil {
		return "", ""
	}
	keyID, _ = parsed.Header["kid"].(string)
	issuer, _ = parsed.Claims.GetIssuer()
	return keyID, issuer
}

// Bearer checks a JWT that a client presents: an ID token, or an access token as in RFC 9068.
func (p *Provider) Bearer(ctx context.Context, token string) (User, error) {
	verified, fields, err := p.verify(ctx, token)
	if err != nil {
		return User{}, err
	}
	if !slices.ContainsFunc(verified.Audience, func(audience string) bool { return slices.Contains(p.settings.Audiences, audience) }) {
		return User{}, refused("the token's audience is not in sso.audiences")
	}
	return p.userOf(fields, fields, verified.Expiry)
}

// verify checks the signature, the issuer and the times. The audience is the caller's to check.
func (p *Provider) verify(ctx context.Context, token string) (*oidc.IDToken, claims, error) {
	keyID, _ := peek(token)
	known, err := p.metadata.get(ctx, keyID)
	if err != nil {
		return nil, nil, err
	}
	verified, err := oidc.NewVerifier(p.settings.Issuer, &oidc.StaticKeySet{PublicKeys: known.keysFor(keyID)}, &oidc.Config{
		SkipClientIDCheck: true,
		SupportedSigningAlgs: []string{
			oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA,
		},
	}).Verify(ctx, token)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return nil, nil, ErrExpired
	}
	var fields claims
	if err != nil || verified.Claims(&fields) != nil {
		return nil, nil, refused("the token is not signed by the provider, or is not valid yet")
	}
	// A logout token has the same issuer and audience, and is no proof of a login.
	if fields["events"] != nil || verified.Subject == "" {
		return nil, nil, refused("the token is neither an ID token nor an access token")
	}
	return verified, fields, nil
}

// userOf takes an address and its email_verified from the same claims.
func (p *Provider) userOf(named, grouped claims, expires time.Time) (User, error) {
	claim := p.settings.UsernameClaim
	name, _ := named.find(claim).(string)
	if name == "" {
		return User{}, refused("the provider sent no claim %q; see sso.username_claim and sso.scopes", claim)
	}
	isAddress := claim == "email" || claim != "sub" && strings.Contains(name, "@")
	// Amazon Cognito sends the boolean as text.
	verified := named["email"] == name && (named["email_verified"] == true || named["email_verified"] == "true")
	if isAddress && !verified && !p.settings.AllowUnverifiedEmail {
		return User{}, refused("the provider has not verified the address %.100q", name)
	}
	listed := grouped.find(p.settings.GroupsClaim)
	items, isList := listed.([]any)
	if !isList {
		items = []any{listed}
	}
	user := User{Name: name, Expires: expires}
	for _, item := range items {
		if group, _ := item.(string); group != "" {
			user.Groups = append(user.Groups, group)
		}
	}
	return user, nil
}

// find prefers a claim of exactly this name, which may be a URL, to a path into an object.
func (c claims) find(name string) any {
	if found, ok := c[name]; ok {
		return found
	}
	outer, rest, dotted := strings.Cut(name, ".")
	if inner, isObject := c[outer].(map[string]any); dotted && isObject {
		return claims(inner).find(rest)
	}
	return nil
}
