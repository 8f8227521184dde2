package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"saltgate/internal/base/seal"
	"saltgate/internal/config"
)

// certificateNotice is how long before a certificate expires the warning starts.
const certificateNotice = 14 * 24 * time.Hour

func checkDataFolder(dir string) Result {
	if err := checkWritable(dir); err != nil {
		return failed(DataFolder, err, fmt.Sprintf("Make the folder and give it to %s, or choose another with --data.", ownUser()))
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return ok(DataFolder, "%s will be made", dir)
	}
	// One start under sudo leaves a database that the service's own user cannot write.
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); filepath.Ext(path) == ".db" && unix.Access(path, unix.R_OK|unix.W_OK) != nil {
			return failed(DataFolder, "cannot write "+path, fmt.Sprintf("Run: chown -R %s %s", ownUser(), dir))
		}
	}
	return ok(DataFolder, "%s", dir)
}

// checkWritable asks whether files could be made in dir, or dir itself if it is missing.
func checkWritable(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir:
		return checkWritable(filepath.Dir(dir))
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder", dir)
	}
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return fmt.Errorf("cannot write in %s: %w", dir, err)
	}
	return nil
}

func checkOwnKey(path string) Result {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = checkWritable(filepath.Dir(path))
		if err == nil {
			return ok(OwnKey, "%s will be made", path)
		}
	} else if err == nil {
		_, err = seal.Open(path)
	}
	switch {
	case err != nil:
		return failed(OwnKey, err, fmt.Sprintf("Give the file and its folder to %s, or set key_file.", ownUser()))
	case info.Mode().Perm()&0o007 != 0:
		return warning(OwnKey, "every user may open "+path, "Run: chmod 600 "+path)
	}
	return ok(OwnKey, "%s", path)
}

func checkTLS(files config.TLS) Result {
	if files.Cert == "" {
		return ok(TLSFiles, "off")
	}
	pair, err := files.Load()
	if err != nil {
		return failed(TLSFiles, err,
			fmt.Sprintf("--tls-cert and --tls-key must name a PEM certificate and its own key, without a passphrase, that %s may read.", ownUser()))
	}
	if files.ClientCA != "" {
		if _, err := files.LoadClientCA(); err != nil {
			return failed(TLSFiles, err, "Name a PEM file, or a folder of them, with the authorities that sign the clients' certificates.")
		}
	}
	end := pair.Leaf.NotAfter.Format(time.DateOnly)
	switch left := time.Until(pair.Leaf.NotAfter); {
	case time.Now().Before(pair.Leaf.NotBefore):
		return failed(TLSFiles, "the certificate is not valid before "+pair.Leaf.NotBefore.Format(time.RFC3339), "Check this machine's clock.")
	case left < 0:
		return failed(TLSFiles, "the certificate expired on "+end, "Renew "+files.Cert+".")
	case left < certificateNotice:
		return warning(TLSFiles, "the certificate expires on "+end, "Renew "+files.Cert+".")
	}
	return ok(TLSFiles, "%s, valid until %s", files.Cert, end)
}

func checkListen(address string) Result {
	listener, err := net.Listen("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return warning(Listen, address+" is in use",
			"That is fine if Saltgate is running there, or a salt-api that you will stop first. If not, choose another address with --listen.")
	case errors.Is(err, fs.ErrPermission):
		return failed(Listen, err, "Choose a port above 1023 with --listen, or grant CAP_NET_BIND_SERVICE.")
	case err != nil:
		return failed(Listen, err, "Give --listen an address of this machine.")
	}
	_ = listener.Close()
	return ok(Listen, "%s is free", address)
}

func ownUser() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return strconv.Itoa(os.Geteuid())
}
