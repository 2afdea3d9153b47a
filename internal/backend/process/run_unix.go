//go:build unix

package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/pawl/pawl/internal/backend/process/watchdog"
)

// Self is a path by which a [Command] can start the running binary.
func Self() (string, error) { return watchdog.Executable() }

func (c Command) run(ctx context.Context, path string, stdio [3]*os.File) (int, error) {
	dir, err := filepath.Abs(c.Dir) // The watchdog may have been started in another folder.
	if err != nil {
		return 0, c.notStarted(err)
	}
	job := watchdog.Job{Path: path, Argv: c.Argv, Dir: dir, Env: c.Env, Signal: c.Signal, Grace: c.Grace, StartBy: c.StartBy}
	files := stdio[:]
	if c.Sandbox != nil {
		rules, err := c.Sandbox.Rules()
		if err != nil {
			return 0, c.notStarted(err)
		}
		defer rules.Landlock.Close()
		job.Seccomp, job.LoopbackSeccomp = rules.Seccomp, rules.LoopbackSeccomp
		files = append(files, rules.Landlock)
	}
	for {
		k, err := takeKeeper()
		if err != nil {
			return 0, c.notStarted(fmt.Errorf("starting its watchdog: %w", err))
		}
		// One that was idle may have been ended meanwhile.
		rested := k.expiry != nil
		if report := k.run(ctx, job, files); report.Stage != watchdog.Idle || !rested || ctx.Err() != nil || c.late() {
			return c.outcome(ctx, report)
		}
	}
}

func (c Command) outcome(ctx context.Context, report watchdog.Report) (int, error) {
	switch {
	case report.Stage == watchdog.Idle && ctx.Err() != nil:
		return 0, c.notStarted(ctx.Err())
	case report.Stage == watchdog.Idle && c.late():
		return 0, c.notStarted(errTooLate)
	case report.Stage == watchdog.Idle:
		return 0, c.notStarted(errors.New("its watchdog ended early"))
	case report.Unconfined:
		return 0, c.notStarted(fmt.Errorf("entering its sandbox: %w", report.Errno))
	case report.Errno == syscall.EACCES && c.Sandbox != nil:
		return 0, c.notStarted(fmt.Errorf("%w; its sandbox must let it and its interpreter be read", report.Errno))
	case report.Stage == watchdog.Failed:
		return 0, c.notStarted(explain(report.Errno))
	case report.Stage == watchdog.Exited && report.Status.Exited():
		return report.Status.ExitStatus(), nil
	case report.Stage == watchdog.Exited:
		return 0, fmt.Errorf("%s was ended by a signal: %v", c.Argv[0], report.Status.Signal())
	case ctx.Err() != nil:
		return 0, ctx.Err()
	}
	return 0, fmt.Errorf("%s was stopped, as its watchdog was ended by a signal", c.Argv[0])
}

// explain adds to the errors of exec that mislead, given that the file exists.
func explain(errno syscall.Errno) error {
	switch errno {
	case syscall.ENOENT:
		return fmt.Errorf("its interpreter is missing; check its #! line, which must not end in CRLF: %w", errno)
	case syscall.ENOEXEC:
		return fmt.Errorf("%w; a script must begin with a #! line", errno)
	case syscall.EINVAL:
		return fmt.Errorf("%w; an argument or variable can't hold NUL", errno)
	}
	return errno
}
