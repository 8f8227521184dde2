package config

import (
	"crypto/tls"
	"errors"
	"os"
)

// Load reads the certificate, its chain and its key.
func (t TLS) Load() (tls.Certificate, error) {
	cert, certErr := os.ReadFile(t.Cert)
	key, keyErr := os.ReadFile(t.Key)
	var chain []byte
	var chainErr error
	if t.Chain != "" {
		chain, chainErr = os.ReadFile(t.Chain)
	}
	if err := errors.Join(certErr, keyErr, chainErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(append(append(cert, '\n'), chain...), key)
}
