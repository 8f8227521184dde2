package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"saltgate/internal/base/textfile"
)

// TLS names the PEM files to serve HTTPS with. Cert and Key are both set, or neither.
type TLS struct {
	Cert string `key:"cert" as:"path"`
	Key  string `key:"key" as:"path"`
	// Chain holds certificates to send after those in Cert. It is optional.
	Chain string `key:"chain" as:"path"`
	// ClientCA, if set, is a file or a folder of the authorities from which each client needs a certificate.
	ClientCA string `key:"client_ca" as:"path"`
	// ClientNames, if set, are the common names that such a certificate may have.
	ClientNames []string `key:"client_names"`
}

func (t TLS) check() error {
	switch {
	case (t.Cert == "") != (t.Key == ""):
		return errors.New("tls: set both tls.cert and tls.key (--tls-cert and --tls-key), or neither")
	case t.ClientCA != "" && t.Cert == "":
		return errors.New("tls.client_ca: it needs tls.cert and tls.key, since plain HTTP has no certificates")
	case len(t.ClientNames) > 0 && t.ClientCA == "":
		return errors.New("tls.client_names: it needs tls.client_ca, or anyone could claim a name")
	}
	return nil
}

// Load reads the certificate, its chain and its key.
func (t TLS) Load() (tls.Certificate, error) {
	cert, certErr := textfile.ReadPEM(t.Cert)
	key, keyErr := textfile.ReadPEM(t.Key)
	var chain []byte
	var chainErr error
	if t.Chain != "" {
		chain, chainErr = textfile.ReadPEM(t.Chain)
	}
	if err := errors.Join(certErr, keyErr, chainErr); err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(slices.Concat(cert, []byte("\n"), chain), key)
	if err != nil {
		return pair, fmt.Errorf("%s and %s: %w", t.Cert, t.Key, err)
	}
	return pair, nil
}

// LoadClientCA reads the clients' authorities. In a folder, it passes over what holds no certificate.
func (t TLS) LoadClientCA() (*x509.CertPool, error) {
	pool, found := x509.NewCertPool(), false
	if entries, err := os.ReadDir(t.ClientCA); err == nil {
		for _, entry := range entries {
			text, _ := textfile.ReadPEM(filepath.Join(t.ClientCA, entry.Name()))
			found = pool.AppendCertsFromPEM(text) || found
		}
	} else if text, err := textfile.ReadPEM(t.ClientCA); err == nil {
		found = pool.AppendCertsFromPEM(text)
	} else {
		return nil, fmt.Errorf("load tls.client_ca: %w", err)
	}
	if !found {
		return nil, fmt.Errorf("load tls.client_ca: %s holds no PEM certificate that can be read", t.ClientCA)
	}
	return pool, nil
}
