package tofu

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/pawl/pawl/internal/data/value"
)

const (
	dataDirVariable = "TF_DATA_DIR"
	// backendFile and workspaceFile are where init notes its choices in a data folder.
	backendFile   = "terraform.tfstate"
	workspaceFile = "environment"
	// localState and localWorkspaces are where a module keeps its state by default.
	localState      = "terraform.tfstate"
	localWorkspaces = "terraform.tfstate.d"

	dataDirLockRetry = 50 * time.Millisecond
)

// chooseDataDir names the folder that takes the place of .terraform, which is left to people.
//
// Machines with different settings get different folders, so that they need not wait for each
// other. Two may still share one, since each plan locks it and initialises it afresh. The name
// is the same for every plan because it is part of a downloaded module's path.module, and it
// is too short to give away a password in the settings.
func (m *module) chooseDataDir() string {
	digest := sha256.Sum256(value.Canonical(m.settings()))
	return filepath.Join(".pawl", "tofu", fmt.Sprintf("%x", digest[:2]))
}

func (m *module) dataPath(name string) string {
	return filepath.Join(m.dir, m.env[dataDirVariable], name)
}

// lockDataDir makes the data folder if need be, and waits until no other call is using its backend.
func (m *module) lockDataDir(ctx context.Context) (unlock func(), err error) {
	if err := makePrivateFolder(m.dataPath("")); err != nil {
		return nil, err
	}
	lock := flock.New(m.dataPath("pawl.lock"))
	if _, err := lock.TryLockContext(ctx, dataDirLockRetry); err != nil {
		return nil, fmt.Errorf("waiting for another plan of this module: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}

// initialise runs init as if for the first time, but for the providers and modules that are
// already installed. `tofu plan` does not notice when a backend's settings have changed.
// The caller holds the data folder's lock.
func (m *module) initialise(ctx context.Context, scratch string) error {
	for _, name := range []string{backendFile, workspaceFile} {
		if err := os.Remove(m.dataPath(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if !m.hasLocalState() {
		// Another machine's first apply may write local state while this runs.
		if err := m.runInit(ctx, scratch); err == nil || !m.hasLocalState() {
			return err
		}
	}
	return m.initialiseBesideLocalState(ctx, scratch)
}

// initialiseBesideLocalState configures the backend from a view of the module that lacks its
// local state. An init that saw that state would ask to migrate it, or would empty it.
func (m *module) initialiseBesideLocalState(ctx context.Context, scratch string) error {
	if err := m.runInit(ctx, scratch, "-backend=false"); err != nil {
		return err
	}
	if m.pullState(ctx, scratch) != nil {
		return nil // Only a module with no backend block can read its state by now.
	}
	view := m.with(dataDirVariable, m.dataPath(""))
	view.dir = filepath.Join(scratch, "module")
	if err := linkWithoutState(m.dir, view.dir); err != nil {
		return err
	}
	// This init may go on to fail, since the view lacks the modules outside the folder.
	initErr := view.runInit(ctx, scratch, "-get=false")
	saved, err := m.readBackend()
	switch {
	case err != nil:
		return err
	case saved == nil:
		return initErr
	case saved.Type != localBackend:
		return fmt.Errorf("the module has local state, which its %s backend would ignore; move it there with `%s init -migrate-state`", saved.Type, m.program)
	}
	return nil
}

// runInit runs init. A workspace that does not exist yet is left for the plan to make.
func (m *module) runInit(ctx context.Context, scratch string, flags ...string) error {
	log, argv := filepath.Join(scratch, logFile), append([]string{"init", "-input=false", "-no-color", m.varFileFlag(scratch)}, flags...)
	err := m.run(ctx, log, nil, argv...)
	if err != nil && strings.Contains(err.Error(), "Currently selected workspace") {
		return m.with(workspaceVariable, defaultWorkspace).run(ctx, log, nil, argv...)
	}
	return err
}

// hasLocalState reports whether any workspace has state in the default place. A state
// that has been migrated is left as an empty file.
func (m *module) hasLocalState() bool {
	root := os.DirFS(m.dir)
	files, _ := fs.Glob(root, localWorkspaces+"/*/"+localState)
	for _, file := range append(files, localState) {
		if info, err := fs.Stat(root, file); err == nil && info.Size() > 0 {
			return true
		}
	}
	return false
}

// linkWithoutState makes the folder view, with a link to all that is in dir but its state.
func linkWithoutState(dir, view string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if err := os.Mkdir(view, 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		from, to := filepath.Join(dir, entry.Name()), filepath.Join(view, entry.Name())
		// Windows lets few users make symbolic links. If init needs a subfolder there, it says so.
		if strings.HasPrefix(entry.Name(), localState) || os.Symlink(from, to) == nil || entry.IsDir() {
			continue
		}
		if err := os.Link(from, to); err != nil {
			return err
		}
	}
	return nil
}
