package services

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"

	"saltgate/internal/lab/process"
)

const (
	authorityFile   = "ca.pem"
	certificateFile = "server.pem"
	keyFile         = "server.key"

	clientCertificateFile = "client.pem"
	clientKeyFile         = "client.key"
)

// writeCertificates makes an authority, and from it a certificate for loopback and one for a client.
func (s *server) writeCertificates() error {
	authorityKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	from, until := time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Saltgate lab authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	certificate := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Saltgate lab server"}, NotBefore: from, NotAfter: until,
		IPAddresses: []net.IP{net.ParseIP(process.Loopback)}, DNSNames: []string{"localhost"},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	clientKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	client := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Saltgate lab client"}, NotBefore: from, NotAfter: until,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	write := func(name, kind string) func([]byte, error) error {
		return func(der []byte, err error) error {
			return errors.Join(err, s.write(name, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
		}
	}
	return errors.Join(
		write(authorityFile, "CERTIFICATE")(x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey)),
		write(certificateFile, "CERTIFICATE")(x509.CreateCertificate(rand.Reader, certificate, authority, key.Public(), authorityKey)),
		write(keyFile, "PRIVATE KEY")(x509.MarshalPKCS8PrivateKey(key)),
		write(clientCertificateFile, "CERTIFICATE")(x509.CreateCertificate(rand.Reader, client, authority, clientKey.Public(), authorityKey)),
		write(clientKeyFile, "PRIVATE KEY")(x509.MarshalPKCS8PrivateKey(clientKey)),
	)
}
