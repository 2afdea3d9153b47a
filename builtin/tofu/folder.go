package tofu

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/value"
)

// planFolder is the folder of a module's saved plans. Plans and logs hold secrets in
// plain text, so only their owner can read them, and git ignores them.
//
//	DIGEST        a plan, named by its SHA-256
//	DIGEST.json   the [planRecord] of that plan
//	DIGEST.spent  exists once an apply of that plan may have started
//	DIGEST.log    what that apply printed
//	plan.log      what the last failed plan printed
//	tmp-*/        the files of a call in progress
type planFolder string

func planFolderOf(dir string) planFolder { return planFolder(filepath.Join(dir, ".pawl", "plans")) }

func (f planFolder) path(name string) string { return filepath.Join(string(f), name) }

// newScratch makes a private folder for one call, which the caller must remove.
func (f planFolder) newScratch() (string, error) {
	if err := makePrivateFolder(string(f)); err != nil {
		return "", err
	}
	return os.MkdirTemp(string(f), "tmp-")
}

// makePrivateFolder makes a folder that only its owner can read and that git ignores, unless it exists.
func makePrivateFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := writeNew(filepath.Join(dir, ".gitignore"), []byte("*\n")); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// planRecord is what tofu.apply must know of a plan, and `tofu show` does not tell.
// Plans that pawl saved before it kept these have none.
type planRecord struct {
	// Target is what the summary says of the backend and the workspace.
	Target    target `json:"target"`
	Workspace string `json:"workspace"`
	// Settings has the values of the plan's [settingVariables].
	Settings map[string]string `json:"settings"`
	// Location has the variables by which the backend finds its state, without passwords.
	Location map[string]string `json:"location"`
	// DataDir is the plan's TF_DATA_DIR, and Backend the backend that init recorded there.
	DataDir string        `json:"data_dir"`
	Backend *savedBackend `json:"backend,omitzero"`
	// Variables are the call's, which OpenTofu may need to read the state.
	Variables jsontext.Value `json:"variables"`
	// MovedFrom gives the previous address of each resource that a plan to destroy has moved.
	MovedFrom map[string]string `json:"moved_from"`
}

// reserve saves the record of a plan that is about to be saved. It reports false if the
// digest can't be used, because it is spent or stands for a plan with another record.
func (f planFolder) reserve(digest value.Digest, record *planRecord) (bool, error) {
	if f.spent(digest) {
		return false, nil
	}
	path := f.path(digest.String() + ".json")
	data, err := json.Marshal(record, json.Deterministic(true))
	if err != nil {
		return false, err
	}
	err = writeNew(path, data)
	if !errors.Is(err, fs.ErrExist) {
		return err == nil, err
	}
	existing, err := os.ReadFile(path)
	return bytes.Equal(existing, data), err
}

// record gives a plan's record, or nil if it has none.
func (f planFolder) record(digest value.Digest) (*planRecord, error) {
	data, err := os.ReadFile(f.path(digest.String() + ".json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var record planRecord
	if err == nil {
		err = json.Unmarshal(data, &record)
	}
	if err != nil {
		return nil, fmt.Errorf("the record of the plan %s can't be read, so plan again: %w", digest, err)
	}
	return &record, nil
}

// save keeps a plan, whole and durably, by way of a scratch folder.
func (f planFolder) save(scratch string, digest value.Digest, plan []byte) error {
	draft := filepath.Join(scratch, "draft")
	if err := writeNew(draft, plan); err != nil {
		return err
	}
	if err := os.Rename(draft, f.path(digest.String())); err != nil {
		return err
	}
	return f.sync()
}

// load returns the bytes of an unspent plan, having checked them against digest.
func (f planFolder) load(digest value.Digest) ([]byte, error) {
	if f.spent(digest) {
		return nil, errSpent(digest)
	}
	plan, err := os.ReadFile(f.path(digest.String()))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no saved plan %s; plan again", digest)
	case err != nil:
		return nil, err
	case sha256.Sum256(plan) != digest:
		return nil, fmt.Errorf("the saved plan %s has changed since it was made; plan again", digest)
	}
	return plan, nil
}

func (f planFolder) spent(digest value.Digest) bool {
	_, err := os.Lstat(f.path(digest.String() + ".spent"))
	return err == nil
}

// spend durably marks a plan as used by a call. Of callers that race, one succeeds.
func (f planFolder) spend(digest value.Digest, callID string) error {
	err := writeNew(f.path(digest.String()+".spent"), []byte(callID+"\n"))
	if errors.Is(err, fs.ErrExist) {
		return errSpent(digest)
	}
	if err != nil {
		return err
	}
	return f.sync()
}

func errSpent(digest value.Digest) error {
	return fmt.Errorf("the plan %s is spent: an earlier call began to apply it; check what that did, then plan again", digest)
}

// sync makes the folder's names durable, and its own name within the module.
func (f planFolder) sync() error {
	if runtime.GOOS == "windows" {
		return nil // It can't flush a folder.
	}
	parent := filepath.Dir(string(f))
	for _, dir := range []string{string(f), parent, filepath.Dir(parent)} {
		file, err := os.Open(dir)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// writeNew makes a private file that must not exist yet, and flushes it to disk.
func writeNew(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}
