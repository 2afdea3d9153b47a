package file

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"strings"

	"github.com/pawl/pawl"
)

const draftPrefix = ".pawl-draft-"

type writeArgs struct {
	scope
	Path string `json:"path" jsonschema:"The file, such as notes/plan.md."`
	Text string `json:"text" jsonschema:"All that the file will hold."`
}

type writeResult struct {
	Written map[string]receipt `json:"written"`
}

type receipt struct {
	Bytes  int    `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// write is durable on success. An error before the file is replaced is a refusal.
func write(ctx context.Context, root *os.Root, args writeArgs) (none writeResult, err error) {
	name, err := clean(args.Path)
	switch {
	case err != nil:
	case strings.HasSuffix(args.Path, "/"):
		err = fmt.Errorf("%q names a folder; name a file in it", args.Path)
	case strings.Contains(args.Text, "\x00"):
		err = errors.New("the text holds NUL, so it could not be read back")
	default:
		err = replace(ctx, root, name, args.Text)
	}
	if err != nil {
		return none, pawl.Refuse(err)
	}
	if err := syncParents(root, name); err != nil {
		return none, fmt.Errorf("the file was written, but may not survive a power cut: %w", pathError(name, err))
	}
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(args.Text)))
	return writeResult{map[string]receipt{name: {len(args.Text), digest}}}, nil
}

// replace renames a whole draft over the file, so that a reader sees the old
// contents or the new. After an error the file is as it was.
func replace(ctx context.Context, root *os.Root, name, content string) error {
	old, err := root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return pathError(name, err)
	case !old.Mode().IsRegular():
		return fmt.Errorf("%q is a folder, a link or a device; only a regular file is replaced", name)
	case old.Mode()&0o200 == 0:
		return fmt.Errorf("%q is read-only", name)
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return pathError(name, err)
	}
	draft := path.Join(path.Dir(name), draftPrefix+rand.Text())
	if err = writeDraft(root, draft, content, old); err == nil {
		err = ctx.Err() // A call that has timed out must not overwrite a later one.
	}
	if err == nil {
		err = root.Rename(draft, name)
	}
	if err != nil {
		_ = root.Remove(draft)
		return pathError(name, err)
	}
	return nil
}

// writeDraft gives the draft the permissions of the old file, if there is one.
func writeDraft(root *os.Root, draft, content string, old fs.FileInfo) error {
	perm := fs.FileMode(0o644)
	if old != nil {
		perm = old.Mode().Perm()
	}
	f, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if _, err = f.WriteString(content); err == nil && old != nil {
		err = f.Chmod(perm) // The umask may have narrowed them.
	}
	return errors.Join(err, f.Sync(), f.Close())
}

// syncParents makes a new name durable, with those of the folders made for it.
func syncParents(root *os.Root, name string) error {
	if runtime.GOOS == "windows" {
		return nil // It can't flush a folder.
	}
	for name != "." {
		name = path.Dir(name)
		f, err := root.Open(name)
		if err != nil {
			return err
		}
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	return nil
}
