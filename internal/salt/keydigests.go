package salt

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"saltgate/internal/base/value"
)

// printedKeysLifetime is how long keys that had to be asked of the master are taken to be unchanged.
const printedKeysLifetime = time.Minute

// Digest stands for the accepted key of a minion. It is empty if that is not known.
func (k Keys) Digest(id string) string {
	if i, found := slices.BinarySearch(k.Accepted, id); found && i < len(k.Digests) {
		return k.Digests[i]
	}
	return ""
}

// keyDigests remembers the digests of the accepted keys, so that an unchanged key is read once.
type keyDigests struct {
	mu   sync.Mutex // held while reading
	byID map[string]keyDigest
}

type keyDigest struct {
	text string
	// at is when the key's file was written, or else when the master printed the key.
	at time.Time
}

// KeysWithDigests is [minionData.Keys] with [Keys.Digests], which tell apart two machines of one id.
func (d *minionData) KeysWithDigests(ctx context.Context) (Keys, error) {
	keys, err := d.Keys(ctx)
	if err != nil {
		return keys, err
	}
	d.digests.mu.Lock()
	defer d.digests.mu.Unlock()
	if cfg := d.config.get(); cfg.KeysDriver == "localfs_key" {
		d.digests.readFiles(filepath.Join(cfg.PKIDir, "minions"), keys.Accepted)
	} else if d.digests.lacksRecent(keys.Accepted) {
		printed, err := d.lookups.ownWheel(ctx, "key.print", value.MapOf("match", "*"))
		if err != nil {
			return Keys{}, err
		}
		byState, _ := printed.(value.Map)
		d.digests.takePrinted(byState.Map("minions"))
	}
	keys.Digests = make([]string, len(keys.Accepted))
	for i, id := range keys.Accepted {
		keys.Digests[i] = d.digests.byID[id].text
	}
	return keys, nil
}

func (k *keyDigests) readFiles(dir string, ids []string) {
	current := make(map[string]keyDigest, len(ids))
	for _, id := range ids {
		path := filepath.Join(dir, id)
		info, err := os.Stat(path)
		if err != nil { // it was deleted just now
			continue
		}
		if known := k.byID[id]; known.at.Equal(info.ModTime()) {
			current[id] = known
		} else if pem, err := os.ReadFile(path); err == nil && len(pem) > 0 {
			current[id] = keyDigest{digestOf(string(pem)), info.ModTime()}
		}
	}
	k.byID = current
}

func (k *keyDigests) lacksRecent(ids []string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return time.Since(k.byID[id].at) > printedKeysLifetime })
}

func (k *keyDigests) takePrinted(accepted value.Map) {
	k.byID = make(map[string]keyDigest, len(accepted))
	for _, e := range accepted {
		if pem, ok := e.Value.(string); ok {
			k.byID[e.Key] = keyDigest{digestOf(pem), time.Now()}
		}
	}
}

// digestOf ignores white space, as a key that was copied by hand may have other line ends.
func digestOf(pem string) string {
	sum := sha256.Sum256([]byte(strings.Join(strings.Fields(pem), "")))
	return hex.EncodeToString(sum[:8])
}
