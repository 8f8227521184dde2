package auth

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"
	lru "github.com/hashicorp/golang-lru/v2"

	"saltgate/internal/base/seal"
)

const issuer = "saltgate"

// signer makes and checks the JWTs that clients hold. One names a session, and carries no right.
type signer struct {
	secret []byte
	parser *jwt.Parser
	// verified spares a token that comes again its parsing. It says nothing of whether the session still exists.
	verified *lru.Cache[[sha256.Size]byte, verifiedToken]
}

type verifiedToken struct {
	session string
	expires time.Time
}

func newSigner(key *seal.Key) signer {
	verified, _ := lru.New[[sha256.Size]byte, verifiedToken](cachedCredentials) // fails only for a size below 1
	return signer{
		secret: key.Derive("session jwt"), verified: verified,
		parser: jwt.NewParser(jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}),
			jwt.WithIssuer(issuer), jwt.WithExpirationRequired(), jwt.WithStrictDecoding()),
	}
}

func (s signer) sign(record SessionRecord) (string, error) {
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{
		Issuer:    issuer,
		ID:        record.ID,
		Subject:   record.Eauth + ":" + record.Name,
		IssuedAt:  jwt.NewNumericDate(record.CreatedAt),
		ExpiresAt: jwt.NewNumericDate(record.ExpiresAt),
	}).SignedString(s.secret)
	if err != nil {
		return "", fmt.Errorf("sign token: %w", err)
	}
	return signed, nil
}

// verify returns the id of the session. Only a token that we signed can be called expired.
func (s signer) verify(token string) (string, error) {
	const longestToken = 4096
	if len(token) > longestToken {
		return "", ErrTokenInvalid
	}
	digest := sha256.Sum256([]byte(token))
	if known, ok := s.verified.Get(digest); ok && time.Now().Before(known.expires) {
		return known.session, nil
	}
	var claims jwt.RegisteredClaims
	_, err := s.parser.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return s.secret, nil })
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return "", ErrTokenExpired
	case err != nil || claims.ID == "":
		return "", ErrTokenInvalid
	}
	s.verified.Add(digest, verifiedToken{claims.ID, claims.ExpiresAt.Time})
	return claims.ID, nil
}
