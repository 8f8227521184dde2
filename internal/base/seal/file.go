package seal

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"saltgate/internal/base/textfile"
)

const keySize = 32

// ErrDamagedKey means that the key file does not hold a key. The file is left as it is.
var ErrDamagedKey = errors.New("damaged key file")

// Open reads the key at path, which is 64 hexadecimal digits. If there is none, it creates a
// random one that only the owner can read. Processes that race to do so get the same key.
func Open(path string) (*Key, error) {
	key, err := Read(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := create(path); err != nil {
		return nil, fmt.Errorf("create key file %s: %w", path, err)
	}
	return Read(path)
}

// Read is [Open] for a key that must be there.
func Read(path string) (*Key, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read key file: %w", err)
	}
	text, _ := textfile.Clean(raw) // what is no text is no key either
	secret, err := hex.DecodeString(string(bytes.TrimSpace(text)))
	if err != nil || len(secret) != keySize {
		return nil, fmt.Errorf("%w %s: it should hold %d hexadecimal digits", ErrDamagedKey, path, 2*keySize)
	}
	return newKey(secret), nil
}

// create links a finished file into place: unlike a rename, that never replaces a key.
func create(path string) error {
	directory := filepath.Dir(path)
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(directory, ".key-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	secret := make([]byte, keySize)
	rand.Read(secret)
	_, err = draft.WriteString(hex.EncodeToString(secret) + "\n")
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	parent, err := os.Open(directory)
	if err != nil {
		return err
	}
	return errors.Join(parent.Sync(), parent.Close())
}
