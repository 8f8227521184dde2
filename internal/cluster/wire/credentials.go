package wire

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"saltgate/internal/base/textfile"
	"saltgate/internal/config"
)

// credentials checks each file. The client reads the password, the certificate and the creds again at each connect.
func credentials(settings config.NATS) (options []nats.Option, err error) {
	if settings.CredsFile != "" {
		if _, _, err := readCreds(settings.CredsFile); err != nil {
			return nil, fmt.Errorf("nats.creds_file: %w", err)
		}
		options = append(options, credsOption(settings.CredsFile))
	}
	if settings.User != "" {
		if _, err := textfile.Read(settings.PasswordFile); err != nil {
			return nil, fmt.Errorf("nats.password_file: %w", err)
		}
		options = append(options, nats.UserInfoHandler(func() (string, string) {
			password, _ := textfile.Read(settings.PasswordFile) // without one, the refused login is logged
			return settings.User, strings.TrimSpace(string(password))
		}))
	}
	if !settings.UsesTLS() {
		return options, nil
	}
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if settings.CA != "" {
		authorities, err := textfile.ReadPEM(settings.CA)
		if err != nil {
			return nil, fmt.Errorf("nats.ca: %w", err)
		}
		secure.RootCAs = x509.NewCertPool()
		if !secure.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("nats.ca: %s holds no certificate in PEM", settings.CA)
		}
	}
	options = append(options, nats.Secure(secure))
	if settings.Cert != "" {
		pair := config.TLS{Cert: settings.Cert, Key: settings.Key}
		if _, err := pair.Load(); err != nil {
			return nil, fmt.Errorf("nats.cert and key: %w", err)
		}
		options = append(options, nats.ClientTLSConfig(pair.Load, nil))
	}
	return options, nil
}

// credsOption is [nats.UserCredentials] for a file in any encoding that [textfile.Read] takes.
func credsOption(path string) nats.Option {
	readJWT := func() (string, error) {
		token, _, err := readCreds(path)
		return token, err
	}
	sign := func(nonce []byte) ([]byte, error) {
		_, key, err := readCreds(path)
		if err != nil {
			return nil, err
		}
		defer key.Wipe()
		return key.Sign(nonce)
	}
	return nats.UserJWT(readJWT, sign)
}

// readCreds wants both halves. Without the first, the client would send the seed in its place.
func readCreds(path string) (token string, key nkeys.KeyPair, err error) {
	content, err := textfile.Read(path)
	if err != nil {
		return "", nil, err
	}
	key, err = nkeys.ParseDecoratedUserNKey(content)
	if err != nil || !bytes.Contains(content, []byte("BEGIN NATS USER JWT")) {
		return "", nil, errors.New(path + " must hold a user's JWT and seed, as `nsc generate creds` writes them")
	}
	token, err = nkeys.ParseDecoratedJWT(content)
	return token, key, err
}
