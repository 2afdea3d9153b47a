package keyfile

import (
	"crypto/ed25519"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pawl/pawl/internal/journal"
)

func TestRacersMakeOneKey(t *testing.T) {
	t.Setenv(Variable, "")
	store := filepath.Join(t.TempDir(), "new", "pawl.db")
	keys, errs := make([]ed25519.PrivateKey, 16), make([]error, 16)
	var all sync.WaitGroup
	for i := range keys {
		all.Go(func() { keys[i], errs[i] = For(store, "").Key() })
	}
	all.Wait()
	for i, key := range keys {
		if errs[i] != nil || !key.Equal(keys[0]) {
			t.Fatalf("racer %d has another key, or the error %v", i, errs[i])
		}
	}
	if info, err := os.Stat(store + ".key"); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
	want := journal.PublicKeyOf(keys[0])
	saved := store + ".saved"
	if err := os.WriteFile(saved, []byte("\ufeff# ours\r\n\r\n"+want.String()+" a comment\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{store + ".key", store + ".key.pub", saved, want.String()} {
		if got, err := Public(name); err != nil || !slices.Equal(got, []journal.PublicKey{want}) {
			t.Errorf("%s gives %v, %v", name, got, err)
		}
	}
}

func TestAFileThatIsNoKeyIsRefusedAndKept(t *testing.T) {
	for _, content := range []string{"", "# none\n", "ssh-rsa AAAAB3NzaC1yc2E=", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA=="} {
		path := filepath.Join(t.TempDir(), "key")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := For("", path).Key(); err == nil || !strings.Contains(err.Error(), "not an Ed25519 private key") {
			t.Errorf("%q as a private key gives %v", content, err)
		}
		if keys, err := Public(path); err == nil {
			t.Errorf("%q gives %v", content, keys)
		}
		if kept, _ := os.ReadFile(path); string(kept) != content {
			t.Errorf("%q was replaced", content)
		}
	}
}
