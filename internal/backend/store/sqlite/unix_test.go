//go:build unix

package sqlite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

func TestFilesArePrivate(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new")
	started(t, openAt(t, filepath.Join(folder, "deeper", "pawl.db")), "a")
	seen := 0
	must.NoError(t, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		must.NoError(t, err)
		if seen++; info.Mode() != 0o600 && info.Mode() != fs.ModeDir|0o700 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return nil
	}))
	if seen != 7 {
		t.Errorf("saw %d files, want two folders, the store, its log, its index, its mark and an owner", seen)
	}
}

func TestEveryPathToAStoreSeesItsLeases(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	must.NoError(t, errors.Join(
		os.MkdirAll("real/inner", 0o700),
		os.Symlink("real/pawl.db", "link.db"), // which leads nowhere yet
		os.Symlink("real", "folder"),
		os.Symlink("real/inner", "inner"),
	))
	first := openAt(t, "link.db")
	started(t, first, "a")
	for _, path := range []string{"real/pawl.db", root + "/real/pawl.db", "folder/pawl.db", "inner/../pawl.db"} {
		isLeased(t, openAt(t, path), "a")
	}
	t.Chdir(filepath.Join(root, "inner"))
	late := openAt(t, "../pawl.db")
	t.Chdir(t.TempDir())
	isLeased(t, late, "a")
	must.NoError(t, first.Close())
	_, err := late.Acquire(t.Context(), "a")
	must.NoError(t, err)
}

func init() { roles["fill"] = fill }

// fill writes until the system refuses, prints that, and writes once more when
// there is room again. It then prints the chain's head.
func fill(ctx context.Context, r *testRun) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		return err
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}); err != nil {
		return err
	}
	payload := bytes.Repeat([]byte("x"), 50_000)
	var full error
	for full == nil && r.chain.Len < 100 {
		full = r.step(ctx, payload)
	}
	fmt.Println(full)
	if err := errors.Join(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit), r.step(ctx, payload)); err != nil {
		return err
	}
	fmt.Println(r.chain.Head)
	return nil
}

func TestAFullDiskLosesNothing(t *testing.T) {
	path := newPath(t)
	c := startChild(t, "fill", path, "a")
	c.tell("go")
	mentions(t, errors.New(c.line()), path, "disk is full", "free some space")
	head := c.line()
	must.NoError(t, c.Wait())
	if chain := follow(t, openAt(t, path), "a"); chain.Len < 10 || chain.Head.String() != head {
		t.Fatalf("the store has %d records up to %s, and the writer said %s", chain.Len, chain.Head, head)
	}
}
