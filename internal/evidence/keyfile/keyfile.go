// Package keyfile keeps the key that signs seals and erasures, in OpenSSH's format.
package keyfile

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"golang.org/x/crypto/ssh"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/journal"
)

// Variable names the key's file, in place of the one beside the store.
const Variable = "PAWL_KEY"

const maxFileBytes = 1 << 20

// File is a private key's file. It is safe for use by many goroutines.
type File struct {
	Path string

	mu  sync.Mutex
	key ed25519.PrivateKey
}

// For gives the key file of a store: the one named, or else $PAWL_KEY, or else the
// one beside the store. It opens nothing.
func For(store, named string) *File {
	if named == "" {
		named = os.Getenv(Variable)
	}
	if named == "" {
		if target, err := filepath.EvalSymlinks(store); err == nil {
			store = target
		}
		named = store + ".key"
	}
	if absolute, err := filepath.Abs(named); err == nil {
		named = absolute
	}
	return &File{Path: named}
}

// Key reads the key, and makes it if there is none. Processes that race to make
// it all get the same one.
func (f *File) Key() (_ ed25519.PrivateKey, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.key != nil {
		return f.key, nil
	}
	if strings.Contains(f.Path, "PRIVATE KEY") { // and so it must not be printed
		return nil, fmt.Errorf("%s holds a key; give it the name of the key's file", Variable)
	}
	if f.key, err = readPrivate(f.Path); errors.Is(err, fs.ErrNotExist) {
		if err = create(f.Path); err == nil {
			f.key, err = readPrivate(f.Path)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the signing key %s: %w; restore it, or name another file with %s", f.Path, err, Variable)
	}
	return f.key, nil
}

func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	return text.ReadAll(file, maxFileBytes)
}

func readPrivate(path string) (ed25519.PrivateKey, error) {
	data, err := read(path)
	if err != nil {
		return nil, err
	}
	return parsePrivate(data)
}

func parsePrivate(data []byte) (ed25519.PrivateKey, error) {
	parsed, err := ssh.ParseRawPrivateKey(bytes.TrimSpace(data))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, errors.New("it has a passphrase, which pawl can't ask for")
	}
	// The public half is derived again, lest a damaged file give seals that never hold.
	switch key := parsed.(type) {
	case *ed25519.PrivateKey:
		return ed25519.NewKeyFromSeed(key.Seed()), nil
	case ed25519.PrivateKey:
		return ed25519.NewKeyFromSeed(key.Seed()), nil
	}
	return nil, errors.New("it is not an Ed25519 private key, such as `ssh-keygen -t ed25519` makes")
}

// create makes a key at path, with its public half beside it, unless one is there.
func create(path string) error {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	lock := flock.New(path + "-setup")
	if err := lock.Lock(); err != nil {
		return err
	}
	_, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = generate(path)
	}
	if err := errors.Join(err, lock.Unlock()); err != nil {
		return err
	}
	// Two may hold a lock whose file is removed, but by now both would find the key.
	_ = os.Remove(lock.Path())
	if dir, err := os.Open(folder); err == nil {
		_, _ = dir.Sync(), dir.Close() // not every system can sync a folder
	}
	return nil
}

func generate(path string) error {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(key, "pawl")
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".pub", []byte(journal.PublicKeyOf(key).String()+"\n"), 0o644); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+"-new-") // with mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(pem.Encode(file, block), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// Public gives the keys that a user names: a public key as it is, a file of them,
// one on each line, or a private key's file.
func Public(name string) ([]journal.PublicKey, error) {
	data, err := read(name)
	if err != nil && strings.Contains(name, " AAAA") {
		data = []byte(name)
	} else if err != nil {
		return nil, fmt.Errorf("it can't be read: %w", err)
	}
	if bytes.Contains(data, []byte("PRIVATE KEY-----")) {
		key, err := parsePrivate(data)
		if err != nil {
			return nil, fmt.Errorf("%w; give the public key", err)
		}
		return []journal.PublicKey{journal.PublicKeyOf(key)}, nil
	}
	var keys []journal.PublicKey
	for i, line := range strings.Split(string(data), "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		var key journal.PublicKey
		if err := key.UnmarshalText([]byte(strings.Join(words[:min(len(words), 2)], " "))); err != nil {
			return nil, fmt.Errorf("line %d: %w; give what `pawl key` prints", i+1, err)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, errors.New("it holds no key; give what `pawl key` prints")
	}
	return keys, nil
}
