package lab

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"path/filepath"
)

// A KeyPair is the identity of a master or a minion.
type KeyPair struct{ private, public string }

// NewKeyPair makes a pair, as for [Options.MasterKey].
func NewKeyPair() (KeyPair, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return KeyPair{}, fmt.Errorf("make a key: %w", err)
	}
	der, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	if err != nil {
		return KeyPair{}, fmt.Errorf("encode a key: %w", err)
	}
	return KeyPair{
		private: string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		public:  string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})),
	}, nil
}

// giveKeyPair writes a daemon's keys beforehand, so that a minion's can be accepted before it
// first connects. It makes a new pair in place of the zero value, and returns the public key.
func (d *daemon) giveKeyPair(name string, key KeyPair) (public string, err error) {
	if key == (KeyPair{}) {
		key, err = NewKeyPair()
		if err != nil {
			return "", err
		}
	}
	return key.public, errors.Join(
		writeFile(filepath.Join(d.root, "pki", name+".pem"), key.private),
		writeFile(filepath.Join(d.root, "pki", name+".pub"), key.public),
	)
}
