package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"saltgate/internal/config"
)

const (
	secretPrefix = "whsec_"
	// shortestSecret is for the schemes in which people make the secret up.
	shortestSecret = 16
)

// standardSecret takes a secret in the form, and of the length, that Standard Webhooks prescribes.
func standardSecret(secret string) (*standard.Webhook, error) {
	encoded, prefixed := strings.CutPrefix(secret, secretPrefix)
	key, err := base64.StdEncoding.DecodeString(encoded)
	if !prefixed || err != nil || len(key) < 24 || len(key) > 64 {
		return nil, errors.New(`secret: want whsec_ and 24 to 64 bytes in base64; make one with: echo "whsec_$(openssl rand -base64 32)"`)
	}
	return standard.NewWebhookRaw(key)
}

// A verifier checks a request against one secret, in constant time. It returns what makes the
// request the same as its retries and replays. That is nothing that can be changed without the secret.
type verifier func(header http.Header, body []byte) (identity string, err error)

func newVerifier(scheme, secret string) (verifier, error) {
	switch {
	// GitLab's signing token is Standard Webhooks. With one, its plain token is not taken instead.
	case scheme == config.SchemeStandard, scheme == config.SchemeGitLab && strings.HasPrefix(secret, secretPrefix):
		key, err := standardSecret(secret)
		return verifyStandard(key), err
	case len(secret) < shortestSecret:
		return nil, fmt.Errorf("secret: want at least %d characters; make one with: openssl rand -hex 32", shortestSecret)
	case scheme == config.SchemeGitHub:
		return verifyGitHub(secret), nil
	}
	return verifyGitLabToken(secret), nil
}

func unsigned(reason string) error { return fmt.Errorf("%w: %s", ErrSignature, reason) }

func verifyStandard(key *standard.Webhook) verifier {
	return func(header http.Header, body []byte) (string, error) {
		id := header.Get(standard.HeaderWebhookID)
		switch err := key.Verify(body, header); {
		// A dot joins the signed parts, so with one in the id they could be cut up anew.
		case strings.Contains(id, "."):
			return "", unsigned("webhook-id must hold no dot")
		case errors.Is(err, standard.ErrMessageTooOld), errors.Is(err, standard.ErrMessageTooNew):
			return "", unsigned("webhook-timestamp must be within 5 minutes of the gateway's clock")
		case errors.Is(err, standard.ErrNoMatchingSignature):
			return "", unsigned("webhook-signature does not match the body and the secret")
		case err != nil:
			return "", unsigned("it must have the headers webhook-id, webhook-timestamp (in seconds) and webhook-signature")
		}
		return id, nil
	}
}

// verifyGitHub goes by the body, since GitHub signs neither its delivery's id nor a time.
func verifyGitHub(secret string) verifier {
	return func(header http.Header, body []byte) (string, error) {
		given, found := strings.CutPrefix(header.Get("X-Hub-Signature-256"), "sha256=")
		if !found {
			return "", unsigned("it has no X-Hub-Signature-256, which GitHub sends once the webhook has a secret")
		}
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(body)
		if signature, err := hex.DecodeString(given); err != nil || !hmac.Equal(signature, mac.Sum(nil)) {
			return "", unsigned("X-Hub-Signature-256 does not match the body and the secret")
		}
		return digest(body), nil
	}
}

// verifyGitLabToken can trust any header, since whoever has seen a request has the token.
func verifyGitLabToken(secret string) verifier {
	return func(header http.Header, body []byte) (string, error) {
		if !hmac.Equal([]byte(digest([]byte(header.Get("X-Gitlab-Token")))), []byte(digest([]byte(secret)))) {
			return "", unsigned("X-Gitlab-Token is missing, or is not the secret")
		}
		if key := header.Get("Idempotency-Key"); key != "" {
			return key, nil // the same as webhook-id, so a retry is known also after a change to a signing token
		}
		return digest(body), nil
	}
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}
