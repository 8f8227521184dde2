// Package seal encrypts what Saltgate must keep but never show, with a key that lives in a
// file of its own, outside the database.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
)

// A sealed value is the version, a random salt, and the AES-256-GCM ciphertext under a key
// derived from that salt. A key for each value lifts GCM's limit on the number of messages.
const (
	version    = 1
	saltSize   = 24
	headerSize = 1 + saltSize
)

// ErrUnseal means that a value was changed, or was sealed with another key or label.
var ErrUnseal = errors.New("the sealed value is damaged, or was sealed with another key")

// Key seals and derives. It is safe for concurrent use, and no formatter can print it.
type Key struct {
	expand func(domain string, info []byte) []byte
}

func newKey(secret []byte) *Key {
	return &Key{expand: func(domain string, info []byte) []byte {
		mac := hmac.New(sha256.New, secret)
		mac.Write([]byte(domain + "\x00"))
		mac.Write(info)
		return mac.Sum(nil)
	}}
}

// Temporary returns a random key that no file holds, for work that keeps nothing.
func Temporary() *Key {
	secret := make([]byte, keySize)
	rand.Read(secret)
	return newKey(secret)
}

// Derive returns 32 secret bytes that are always the same for this key and purpose, and say
// nothing about the key or another purpose.
func (k *Key) Derive(purpose string) []byte { return k.expand("derive", []byte(purpose)) }

// Check is what a database keeps of its key, to tell it from others. It is no secret.
func (k *Key) Check() string { return hex.EncodeToString(k.Derive("cluster check")[:8]) }

// Sub returns a key of its own for a purpose. A file that holds [Key.Derive] of the purpose, in
// hexadecimal digits, opens as the same key.
func (k *Key) Sub(purpose string) *Key { return newKey(k.Derive(purpose)) }

// Seal encrypts plain. The label, such as the id of the row that will hold the result, is
// authenticated but not stored, so a sealed value cannot be moved to another place.
func (k *Key) Seal(plain []byte, label string) []byte {
	header := make([]byte, headerSize)
	header[0] = version
	rand.Read(header[1:])
	aead := k.aead(header)
	return aead.Seal(slices.Clip(header), make([]byte, aead.NonceSize()), plain, []byte(label))
}

// Unseal reverses [Key.Seal]. Its errors wrap [ErrUnseal].
func (k *Key) Unseal(sealed []byte, label string) ([]byte, error) {
	if len(sealed) < headerSize {
		return nil, ErrUnseal
	}
	if sealed[0] != version {
		return nil, fmt.Errorf("unknown format %d, perhaps from a newer Saltgate: %w", sealed[0], ErrUnseal)
	}
	aead := k.aead(sealed[:headerSize])
	plain, err := aead.Open(nil, make([]byte, aead.NonceSize()), sealed[headerSize:], []byte(label))
	if err != nil {
		return nil, ErrUnseal
	}
	return plain, nil
}

func (k *Key) aead(header []byte) cipher.AEAD {
	block, err := aes.NewCipher(k.expand("seal", header))
	if err != nil {
		panic(err) // a SHA-256 sum is always a valid key
	}
	aead, err := cipher.NewGCM(block)
	if err != nil {
		panic(err) // AES has the block size that GCM needs
	}
	return aead
}
