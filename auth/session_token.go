package auth

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"
	lru "github.com/hashicorp/golang-lru/v2"

	"saltgate/internal/base/seal"
	"saltgate/internal/base/value"
	access "saltgate/internal/rules/rights"
	"saltgate/internal/salt"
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
	verified, _ := lru.New[[sha256.Size]byte, verifiedToken](rememberedSessions) // fails only for a size below 1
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

// sealLabel binds a sealed token to its row, so that an edit of the database cannot rename a user.
func sealLabel(record SessionRecord) string {
	return fmt.Sprintf("session %q %q %q", record.ID, record.Eauth, record.Name)
}

func tokenFields(token salt.Token) value.Map {
	fields := value.MapOf("token", token.Token, "groups", token.Groups, "expire", token.Expire.Unix())
	if token.HasAuthList {
		fields = fields.With("auth_list", token.AuthList)
	}
	return fields
}

func tokenOf(fields value.Map, record SessionRecord) salt.Token {
	expire, _ := fields.Int("expire")
	return salt.Token{
		Token: fields.Str("token"), Name: record.Name, Eauth: record.Eauth,
		Start: record.CreatedAt, Expire: time.Unix(expire, 0), Groups: fields.Strings("groups"),
		AuthList: fields.List("auth_list"), HasAuthList: fields.Has("auth_list"),
	}
}

func sealProof(key *seal.Key, record SessionRecord, shown proof) ([]byte, error) {
	fields := tokenFields(shown.Token)
	for master, answer := range shown.byMaster {
		fields = fields.With("masters", fields.Map("masters").With(master, tokenFields(answer.token).With("admission", int64(answer.Admission))))
	}
	plain, err := value.EncodeMsgpack(fields)
	if err != nil {
		return nil, fmt.Errorf("encode session: %w", err)
	}
	return key.Seal(plain, sealLabel(record)), nil
}

func unsealProof(key *seal.Key, record SessionRecord) (proof, error) {
	plain, err := key.Unseal(record.Sealed, sealLabel(record))
	if err != nil {
		return proof{}, fmt.Errorf("unseal session: %w", err)
	}
	decoded, err := value.DecodeMsgpack(plain)
	if err != nil {
		return proof{}, fmt.Errorf("decode session: %w", err)
	}
	fields, _ := decoded.(value.Map)
	shown := proof{Token: tokenOf(fields, record)}
	if masters := fields.Map("masters"); masters != nil {
		shown.byMaster = map[string]admission{}
		for _, master := range masters {
			said, _ := masters.Map(master.Key).Int("admission")
			shown.byMaster[master.Key] = admission{access.Admission(said), tokenOf(masters.Map(master.Key), record)}
		}
	}
	return shown, nil
}
