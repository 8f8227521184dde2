package config

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

var windowsEncodings = []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)}

// saveOnWindows writes text to a new file, with CRLF for line ends.
func saveOnWindows(t *testing.T, as encoding.Encoding, text string) string {
	t.Helper()
	raw, err := as.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(raw), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSecretFilesReadAlikeHoweverTheyWereSaved(t *testing.T) {
	for _, as := range windowsEncodings {
		secrets, err := Hook{SecretFile: saveOnWindows(t, as, "néw \nold\n\n")}.Secrets()
		if err != nil || !slices.Equal(secrets, []string{"néw", "old"}) {
			t.Errorf("%v: a hook's secrets are %q, %v", as, secrets, err)
		}
		secret, err := SSO{ClientSecretFile: saveOnWindows(t, as, "s3cret\n")}.ClientSecret()
		if err != nil || secret != "s3cret" {
			t.Errorf("%v: the client's secret is %q, %v", as, secret, err)
		}
		address, err := Destination{URLFile: saveOnWindows(t, as, "https://a.test/b\n")}.Address()
		if err != nil || address != "https://a.test/b" {
			t.Errorf("%v: the URL is %q, %v", as, address, err)
		}
	}
}

func TestASecretInAnotherEncodingIsRefusedWithItsLine(t *testing.T) {
	path := saveOnWindows(t, charmap.Windows1252, "old\nnéw\n")
	if secrets, err := (Hook{SecretFile: path}).Secrets(); err == nil || !strings.Contains(err.Error(), path+": line 2: ") {
		t.Errorf("got %q, %v; want an error with the file and the line", secrets, err)
	}
}

func TestAnEmptyFileIsNamed(t *testing.T) {
	path := saveOnWindows(t, unicode.UTF8BOM, "\n")
	_, hookErr := Hook{SecretFile: path}.Secrets()
	_, ssoErr := SSO{ClientSecretFile: path}.ClientSecret()
	_, urlErr := Destination{URLFile: path}.Address()
	_, tlsErr := TLS{Cert: path, Key: path}.Load()
	for i, err := range []error{hookErr, ssoErr, urlErr, tlsErr} {
		if err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("case %d: got %v, want an error that names the file", i, err)
		}
	}
}

func TestCertificatesReadAlikeHoweverTheyWereSaved(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certDER, _ := x509.CreateCertificate(nil, template, template, public, private)
	keyDER, _ := x509.MarshalPKCS8PrivateKey(private)
	cert := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))

	for _, as := range append([]encoding.Encoding{charmap.Windows1252}, windowsEncodings...) {
		certFile := saveOnWindows(t, as, cert+"friendlyName: Zoë\n")
		files := TLS{Cert: certFile, Chain: certFile, ClientCA: certFile, Key: saveOnWindows(t, as, key)}
		if pair, err := files.Load(); err != nil || len(pair.Certificate) != 2 {
			t.Errorf("%v: got %d certificates, %v; want 2", as, len(pair.Certificate), err)
		}
		if _, err := files.LoadClientCA(); err != nil {
			t.Errorf("%v: %v", as, err)
		}
	}
}
