package companion_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"saltgate/companion"
)

func TestEachPartHasItsEntryPointAndEverySourceFile(t *testing.T) {
	for part, entry := range map[companion.Part]string{
		companion.Minion: "_executors/saltgate.py", companion.Master: "_engines/reactor.py", companion.Eauth: "_auth/saltgate.py",
	} {
		files := companion.Files(part)
		if files[entry] == "" {
			t.Errorf("%s lacks %s", part, entry)
		}
		top, _ := filepath.Glob(string(part) + "/*/*.py")
		nested, _ := filepath.Glob(string(part) + "/*/*/*.py")
		if want := len(top) + len(nested); len(files) != want {
			t.Errorf("%s has %d files, and its folder %d", part, len(files), want)
		}
	}
}

func TestWriteChangesOnlyWhatDiffers(t *testing.T) {
	dir := t.TempDir()
	all := []companion.Part{companion.Minion, companion.Master, companion.Eauth}
	module := filepath.Join(dir, "_auth", "saltgate.py")
	if changed, err := companion.Write(dir, all...); err != nil || !slices.Contains(changed, module) {
		t.Fatalf("the first write changed %v, %v", changed, err)
	}
	if err := os.WriteFile(module, []byte("# an older release"), 0o644); err != nil {
		t.Fatal(err)
	}
	changed, err := companion.Write(dir, all...)
	text, _ := os.ReadFile(module)
	if err != nil || !slices.Equal(changed, []string{module}) || string(text) != companion.Files(companion.Eauth)["_auth/saltgate.py"] {
		t.Errorf("the second write changed %v, %v", changed, err)
	}
}

func TestWriteLeavesEverythingIfAnotherModuleIsInTheWay(t *testing.T) {
	dir := t.TempDir()
	theirs := filepath.Join(dir, "_engines", "reactor.py")
	if err := errors.Join(os.Mkdir(filepath.Dir(theirs), 0o755), os.WriteFile(theirs, []byte("def start(): ..."), 0o644)); err != nil {
		t.Fatal(err)
	}
	_, err := companion.Write(dir, companion.Minion, companion.Master)
	if !errors.Is(err, companion.ErrForeignFile) || !strings.Contains(err.Error(), theirs) {
		t.Errorf("got %v", err)
	}
	if files, _ := filepath.Glob(dir + "/*/*"); !slices.Equal(files, []string{theirs}) {
		t.Errorf("the folder holds %v", files)
	}
}
