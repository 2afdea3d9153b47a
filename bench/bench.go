package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// bench is one invocation: its scratch folder, its programs and its results.
type bench struct {
	options
	sizes
	results
	source, work string // this module's folder, and the scratch one
	disk         string // the scratch folder's file system
	replies      []string
	contenders   []contender // found when they are first needed
	stopPostgres func() error
}

func open(ctx context.Context, o options) (*bench, error) {
	b := &bench{options: o, sizes: full, results: newResults()}
	if o.quick {
		b.sizes = quick
	}
	b.replies = makeReplies(b.longSteps)
	var err error
	if b.source, err = os.Getwd(); err != nil {
		return nil, err
	} else if _, err := os.Stat("machines/ask.yaml"); err != nil {
		return nil, errors.New("run this in its own folder: go run -C bench . from the root of a checkout")
	}
	if b.dir, err = filepath.Abs(o.dir); err != nil {
		return nil, err
	}
	if b.disk, err = fileSystem(b.dir); err != nil {
		return nil, err
	} else if (b.disk == "tmpfs" || b.disk == "ramfs") && !o.quick {
		return nil, fmt.Errorf("%s is in memory, where a sync does nothing; give -dir a folder on a disk", b.dir)
	}
	if b.work, err = os.MkdirTemp(b.dir, "pawl-bench-"); err != nil {
		return nil, err
	}
	log.Print("building pawl")
	// PostgreSQL may be another user, who must pass through.
	if err := errors.Join(os.Chmod(b.work, 0o711), b.build(ctx, "..", "./cmd/pawl")); err != nil {
		return nil, errors.Join(err, b.close())
	}
	return b, nil
}

func (b *bench) close() (err error) {
	if b.stopPostgres != nil {
		err = b.stopPostgres()
	}
	return errors.Join(err, os.RemoveAll(b.work))
}

// build builds a module's programs as a release is built, without cgo.
func (b *bench) build(ctx context.Context, module string, packages ...string) error {
	cmd := exec.CommandContext(ctx, "go", append([]string{"build", "-ldflags=-s -w", "-o", b.program("") + "/"}, packages...)...)
	cmd.Dir, cmd.Env = module, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", packages, err, out)
	}
	return nil
}

func (b *bench) program(name string) string { return filepath.Join(b.work, "bin", name) }

// fresh calls do with an empty folder, which it then removes.
func (b *bench) fresh(do func(dir string) error) error {
	dir, err := os.MkdirTemp(b.work, "trial-")
	if err != nil {
		return err
	}
	// What earlier trials left unwritten must not be charged to this one.
	if err := syncFileSystem(dir); err != nil {
		return err
	}
	return errors.Join(do(dir), os.RemoveAll(dir))
}

// command inherits no variable that could name another store, tune a runtime or turn
// tracing on.
func command(ctx context.Context, dir string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "PAWL_STORE=" + storeFile}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// timed runs a program in dir, which must exit with that code. It gives the output, and
// the time from the start of the process to its end.
func timed(ctx context.Context, dir string, code int, argv ...string) ([]byte, time.Duration, error) {
	// A file, since reading a pipe would take a processor from the program.
	stdout, err := os.Create(filepath.Join(dir, "stdout"))
	if err != nil {
		return nil, 0, err
	}
	defer stdout.Close()
	var stderr bytes.Buffer
	cmd := command(ctx, dir, argv...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	start := time.Now()
	err = cmd.Run()
	took := time.Since(start)
	if ctx.Err() != nil {
		return nil, 0, context.Cause(ctx)
	} else if cmd.ProcessState == nil {
		return nil, 0, err
	} else if cmd.ProcessState.ExitCode() != code {
		return nil, 0, fmt.Errorf("%.200s: %s, not %d\n%s", cmd, cmd.ProcessState, code, &stderr)
	}
	out, err := os.ReadFile(stdout.Name())
	return out, took, err
}
