package gateway

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"

	"saltgate/internal/config"
)

func serverTLS(files config.TLS, log *slog.Logger) (*tls.Config, error) {
	certificate, err := loadCertificate(files, log)
	if err != nil {
		return nil, err
	}
	settings := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificate.get}
	if files.ClientCA == "" {
		return settings, nil
	}
	settings.ClientAuth = tls.RequireAndVerifyClientCert
	// This runs after the chain is verified, and also for a session that is resumed.
	settings.VerifyConnection = func(state tls.ConnectionState) error {
		name := state.PeerCertificates[0].Subject.CommonName
		if len(files.ClientNames) > 0 && !slices.Contains(files.ClientNames, name) {
			return fmt.Errorf("the client's certificate is for %q, which is not among the allowed names", name)
		}
		return nil
	}
	settings.ClientCAs, err = files.LoadClientCA()
	return settings, err
}

// certificate follows its files, so that a renewal needs no restart.
type certificate struct {
	files config.TLS
	log   *slog.Logger

	mu      sync.Mutex // guards the rest
	current *tls.Certificate
	tried   [3]os.FileInfo // the files as they were at the last attempt; nil for one that was not there
}

func loadCertificate(files config.TLS, log *slog.Logger) (*certificate, error) {
	c := &certificate{files: files, log: log}
	c.tried = c.stat()
	return c, c.loadLocked()
}

func (c *certificate) stat() (infos [3]os.FileInfo) {
	infos[0], _ = os.Stat(c.files.Cert) // loading reports a file that is missing
	infos[1], _ = os.Stat(c.files.Key)
	infos[2], _ = os.Stat(c.files.Chain)
	return infos
}

func (c *certificate) loadLocked() error {
	pair, err := c.files.Load()
	if err != nil {
		return fmt.Errorf("load tls.cert %s and tls.key %s: %w", c.files.Cert, c.files.Key, err)
	}
	c.current = &pair
	return nil
}

// get keeps the old certificate while the files do not make a pair, as between the two writes of a renewal.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	now := c.stat()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.EqualFunc(c.tried[:], now[:], unchanged) {
		c.tried = now
		if err := c.loadLocked(); err != nil {
			c.log.Warn("keeping the old certificate", "error", err)
		} else {
			c.log.Info("loaded a new certificate")
		}
	}
	return c.current, nil
}

func unchanged(before, now os.FileInfo) bool {
	if before == nil || now == nil {
		return before == now
	}
	return os.SameFile(before, now) && before.ModTime().Equal(now.ModTime()) && before.Size() == now.Size() && before.Mode() == now.Mode()
}
