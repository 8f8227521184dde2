package wire

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"saltgate/internal/config"
)

// credentials checks each file. The client reads the certificate and the creds again at each connect.
func credentials(settings config.NATS) (options []nats.Option, err error) {
	if settings.CredsFile != "" {
		if err := checkCreds(settings.CredsFile); err != nil {
			return nil, fmt.Errorf("nats.creds_file: %w", err)
		}
		options = append(options, nats.UserCredentials(settings.CredsFile))
	}
	if settings.User != "" {
		password, err := os.ReadFile(settings.PasswordFile)
		if err != nil {
			return nil, fmt.Errorf("nats.password_file: %w", err)
		}
		options = append(options, nats.UserInfo(settings.User, strings.TrimSpace(string(password))))
	}
	if !settings.UsesTLS() {
		return options, nil
	}
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if settings.CA != "" {
		authorities, err := os.ReadFile(settings.CA)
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
		if _, err := tls.LoadX509KeyPair(settings.Cert, settings.Key); err != nil {
			return nil, fmt.Errorf("nats.cert and key: %w", err)
		}
		options = append(options, nats.ClientCert(settings.Cert, settings.Key))
	}
	return options, nil
}

// checkCreds wants both halves. Without the first, the client would send the seed in its place.
func checkCreds(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if _, err := nkeys.ParseDecoratedUserNKey(content); err != nil || !bytes.Contains(content, []byte("BEGIN NATS USER JWT")) {
		return errors.New(path + " must hold a user's JWT and seed, as `nsc generate creds` writes them")
	}
	return nil
}
