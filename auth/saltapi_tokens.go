package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"saltgate/internal/salt"
)

// salt-api's clients expect tokens of hex digits. Such a token names a session by its digest,
// so the store cannot give it away.
const (
	hexPrefix = "h_"
	// lentPrefix marks the session of a Salt token that its holder got from the master.
	lentPrefix = "s_"

	// The lengths of salt-api's session ids, and of Salt's tokens under the default hash_type.
	SessionDigits = 40
	TokenDigits   = 64
)

func isHexToken(token string) bool {
	const md5Digits, sha512Digits = 32, 128
	return len(token) >= md5Digits && len(token) <= sha512Digits && strings.Trim(token, "0123456789abcdef") == ""
}

func hexID(prefix, token string) string {
	digest := sha256.Sum256([]byte(token))
	return prefix + base32.StdEncoding.EncodeToString(digest[:20])
}

// hexSession remembers nothing of a token that it does not know, which anyone can make up.
func (s *Sessions) hexSession(ctx context.Context, token string) (*Principal, error) {
	p, err := s.stored(ctx, hexID(hexPrefix, token))
	switch {
	case err != nil:
		return nil, err
	case p == nil:
		return nil, ErrTokenInvalid
	case !time.Now().Before(p.expires):
		return nil, ErrTokenExpired
	}
	return p, nil
}

// TokenMaster is what [HexTokens] needs from the Salt master. [salt.Master] documents the methods.
type TokenMaster interface {
	LoginFor(ctx context.Context, eauth, username, password string, lifetime time.Duration) (salt.Token, error)
	LookupToken(ctx context.Context, token string) (salt.Token, error)
}

// HexTokens gives sessions tokens of salt-api's shape, and takes Salt's own tokens as well.
type HexTokens struct {
	*Sessions
	tokens TokenMaster
	// strange bounds the look-ups of tokens that are new to us, which anyone can cause.
	strange *rate.Limiter
}

// NewHexTokens returns a view of the sessions, which stay the same ones.
func NewHexTokens(sessions *Sessions, master TokenMaster) HexTokens {
	const lookupsPerSecond = 50
	return HexTokens{sessions, master, rate.NewLimiter(lookupsPerSecond, 4*lookupsPerSecond)}
}

// HexLogin is a session that has just begun.
type HexLogin struct {
	Token         string
	User          *Principal
	Start, Expire time.Time
}

// Login is [Sessions.Login] for a token of so many digits. A lifetime above zero is a wish
// that the master may ignore.
func (h HexTokens) Login(ctx context.Context, login Login, digits int, lifetime time.Duration) (HexLogin, error) {
	token, err := h.checkPassword(ctx, login, func(ctx context.Context, eauth, username, password string) (proof, error) {
		token, err := h.tokens.LoginFor(ctx, eauth, username, password, lifetime)
		return proof{Token: token}, err
	})
	if err != nil {
		return HexLogin{}, err
	}
	random := make([]byte, digits/2)
	rand.Read(random)
	done := HexLogin{Token: hex.EncodeToString(random), Start: token.Start, Expire: token.Expire}
	_, done.User, err = h.startAs(ctx, hexID(hexPrefix, done.Token), token)
	return done, err
}

// Authenticate is [Sessions.Authenticate], but asks the master about a token that may be one
// of Salt's. It does so each time, since the holder can revoke it there. For that it can also
// fail as a login does.
func (h HexTokens) Authenticate(ctx context.Context, token string) (*Principal, error) {
	p, err := h.Sessions.Authenticate(ctx, token)
	if !errors.Is(err, ErrTokenInvalid) || !isHexToken(token) {
		return p, err
	}
	id := hexID(lentPrefix, token)
	if p, err = h.stored(ctx, id); err != nil {
		return nil, err
	} else if p != nil {
		return p, h.Recheck(ctx, p)
	}
	// Dashboards keep sending the session ids of the salt-api that was here before.
	if len(token) == SessionDigits && h.sites[0].Config().HashType != "sha1" {
		return nil, ErrTokenInvalid
	}
	if !h.strange.Allow() {
		return nil, &RateLimitError{RetryAfter: time.Second}
	}
	found, err := h.tokens.LookupToken(ctx, token)
	if errors.Is(err, salt.ErrAuthentication) {
		return nil, ErrTokenInvalid
	} else if err != nil {
		return nil, fmt.Errorf("look up a Salt token: %w", err)
	}
	// A token that was minted for Saltgate's own use never leaves it, and is no login.
	if !TakesPasswords(h.method, found.Eauth) {
		return nil, ErrTokenInvalid
	}
	p = h.newPrincipal(id, found)
	if _, err := h.save(ctx, p, proof{Token: found}); err != nil {
		return nil, err
	}
	return h.remember(id, p)
}

// Recheck ends the session of a Salt token that the master no longer knows, and fails with
// [ErrTokenExpired] then. For other sessions it does nothing.
func (h HexTokens) Recheck(ctx context.Context, p *Principal) error {
	if !strings.HasPrefix(p.session, lentPrefix) {
		return nil
	}
	_, err := h.tokens.LookupToken(ctx, p.ownToken())
	if errors.Is(err, salt.ErrAuthentication) {
		h.Expire(ctx, p)
		return ErrTokenExpired
	}
	return err
}
