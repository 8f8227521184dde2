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

// tlsFiles follows the certificate's files, so that a renewal needs no restart.
type tlsFiles struct {
	files config.TLS
	log   *slog.Logger

	mu      sync.Mutex // guards the rest
	current *tls.Config
	tried   [3]os.FileInfo // the files as they were at the last attempt; nil for one that was not there
}

func loadTLSFiles(files config.TLS, log *slog.Logger) (*tlsFiles, error) {
	f := &tlsFiles{files: files, log: log}
	return f, f.loadLocked()
}

// forClient first reads the files again if they have changed.
func (f *tlsFiles) forClient(*tls.ClientHelloInfo) (*tls.Config, error) {
	now := f.stat()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.EqualFunc(f.tried[:], now[:], unchanged) {
		f.reloadLocked()
	}
	return f.current, nil
}

// reload also catches what forClient does not look for: new authorities for clients, or a file's new owner.
func (f *tlsFiles) reload() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reloadLocked()
}

// reloadLocked keeps the old certificate while the files do not make a pair, as between the two writes of a renewal.
func (f *tlsFiles) reloadLocked() {
	if err := f.loadLocked(); err != nil {
		f.log.Warn("keeping the old certificate", "error", err)
	} else {
		f.log.Info("loaded a new certificate")
	}
}

func (f *tlsFiles) loadLocked() error {
	f.tried = f.stat()
	pair, err := f.files.Load()
	if err != nil {
		return fmt.Errorf("load tls.cert %s and tls.key %s: %w", f.files.Cert, f.files.Key, err)
	}
	settings := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}}
	if f.files.ClientCA != "" {
		settings.ClientAuth = tls.RequireAndVerifyClientCert
		settings.VerifyConnection = f.checkClientName
		settings.ClientCAs, err = f.files.LoadClientCA()
		if err != nil {
			return err
		}
	}
	f.current = settings
	return nil
}

// checkClientName runs after the chain is verified, and also for a session that is resumed.
func (f *tlsFiles) checkClientName(state tls.ConnectionState) error {
	name := state.PeerCertificates[0].Subject.CommonName
	if len(f.files.ClientNames) > 0 && !slices.Contains(f.files.ClientNames, name) {
		return fmt.Errorf("the client's certificate is for %q, which is not among the allowed names", name)
	}
	return nil
}

func (f *tlsFiles) stat() (infos [3]os.FileInfo) {
	infos[0], _ = os.Stat(f.files.Cert) // loading reports a file that is missing
	infos[1], _ = os.Stat(f.files.Key)
	infos[2], _ = os.Stat(f.files.Chain)
	return infos
}

func unchanged(before, now os.FileInfo) bool {
	if before == nil || now == nil {
		return before == now
	}
	return os.SameFile(before, now) && before.ModTime().Equal(now.ModTime()) && before.Size() == now.Size() && before.Mode() == now.Mode()
}
