package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	codes "modernc.org/sqlite/lib"
)

// Backup writes a copy of the store as it stands at one moment, while others go on using it. The
// file must not exist, and appears whole or not at all. The copy counts as restored, wherever it is opened.
func (s *Store) Backup(ctx context.Context, to string) error {
	if _, err := os.Lstat(to); err == nil {
		return fmt.Errorf("%s exists; name a new file", to)
	}
	return withCopy(ctx, s.writer.file, filepath.Dir(to), func(draft string) error { return os.Rename(draft, to) })
}

// Restore puts a copy of the store in the file from at path, which nothing may have open. What
// was there is kept under the name that it gives, which is empty if there was nothing.
func Restore(ctx context.Context, path, from string, now time.Time) (setAside string, err error) {
	source, err := os.Stat(from)
	if err != nil {
		return "", err
	} else if source.Size() == 0 {
		return "", fmt.Errorf("%s is empty", from)
	} else if present, err := os.Stat(path); err == nil && os.SameFile(source, present) {
		return "", fmt.Errorf("%s is the store itself", from)
	}
	file, err := locate(path)
	if err != nil {
		return "", err
	}
	err = withCopy(ctx, storeFile{path: from}, filepath.Dir(file.path), func(draft string) error {
		if err := file.refuseIfOpen(ctx); err != nil {
			return (&Store{path: path}).explain(err)
		}
		if info, err := os.Stat(file.path); err == nil && info.Size() > 0 {
			setAside = file.path + ".before-" + now.UTC().Format("20060102-150405.000")
		}
		// The log goes first, so that it never lies beside the copy.
		for _, suffix := range []string{"-wal", "-shm", ""} {
			move := func(name string) error { return os.Rename(name, setAside+suffix) }
			if setAside == "" {
				move = os.Remove
			}
			if err := move(file.path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return cmp.Or(os.Chmod(draft, file.perm), os.Rename(draft, file.path))
	})
	return setAside, err
}

// refuseIfOpen lets a file pass that is too damaged to be locked.
func (f storeFile) refuseIfOpen(ctx context.Context) error {
	db, err := f.connect(0, "locking_mode(EXCLUSIVE)")
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err = db.ExecContext(ctx, "BEGIN EXCLUSIVE; ROLLBACK"); resultCode(err) == codes.SQLITE_BUSY {
		return errInUse
	}
	return nil
}

// withCopy copies a store into a folder, brings the copy up to date, and marks it as restored.
// keep must move it elsewhere.
func withCopy(ctx context.Context, source storeFile, folder string, keep func(draft string) error) error {
	drafts, err := os.MkdirTemp(folder, ".pawl-copy-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(drafts) }()
	draft, err := locate(filepath.Join(drafts, "copy"))
	if err == nil {
		err = source.copyTo(ctx, draft)
	}
	if err == nil {
		err = draft.markRestored(ctx)
	}
	if err != nil {
		return (&Store{path: source.path}).explain(err)
	}
	return keep(draft.path)
}

func (f storeFile) copyTo(ctx context.Context, to storeFile) error {
	db, err := f.connect(lockWait)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := upToDate(ctx, db); err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "VACUUM INTO ?", to.path)
	return err
}

func (f storeFile) markRestored(ctx context.Context) error {
	db, err := f.connect(lockWait, durable...)
	if err != nil {
		return err
	}
	if err = upgrade(ctx, db, f, lockWait); err == nil {
		_, err = db.ExecContext(ctx, `UPDATE history SET restored = 1, marked = 0; UPDATE runs SET owner = NULL WHERE owner IS NOT NULL; PRAGMA wal_checkpoint(TRUNCATE)`)
	}
	return errors.Join(err, db.Close())
}
