package auth

import (
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"saltgate/internal/base/seal"
	"saltgate/internal/base/value"
)

// PublicKeySetting is the key, in the master's config, of what the eauth module checks claims with.
const PublicKeySetting = "saltgate_public_key"

const claimLifetime = 30 * time.Second

// claimSigner makes the passwords that the eauth module takes. The master holds only the
// public key, so nothing that can be read from its config makes one.
type claimSigner struct{ private ed25519.PrivateKey }

func newClaimSigner(key *seal.Key) claimSigner {
	return claimSigner{ed25519.NewKeyFromSeed(key.Derive("eauth claim"))}
}

// PublicKey returns the value for [PublicKeySetting]. The prefix keeps YAML from reading a number.
func PublicKey(key *seal.Key) string { return newClaimSigner(key).public() }

func (c claimSigner) public() string {
	return "ed25519-" + hex.EncodeToString(c.private[ed25519.SeedSize:])
}

func (c claimSigner) trustedBy(settings value.Map) bool {
	return slices.Contains(asList(settings.Get(PublicKeySetting)), any(c.public()))
}

// sign takes the time on the master's clock, by which the module checks the claim.
func (c claimSigner) sign(who identity, now time.Time) (string, error) {
	signed, err := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{
		"aud": who.eauth, "sub": who.name, "groups": append([]string{}, who.groups...), "exp": now.Add(claimLifetime).Unix(),
	}).SignedString(c.private)
	if err != nil {
		return "", fmt.Errorf("sign a claim: %w", err)
	}
	return signed, nil
}
