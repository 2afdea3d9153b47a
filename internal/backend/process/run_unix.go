//go:build unix

package process

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/pawl/pawl/internal/backend/process/watchdog"
)

// watchdogExitTimeout is how long past the grace a watchdog may take before it is
// killed itself.
const watchdogExitTimeout = 10 * time.Second

// Self is a path by which a [Command] can start the running binary.
func Self() (string, error) { return watchdog.Executable() }

func (c Command) run(ctx context.Context, path string, stdio [3]*os.File) (int, error) {
	self, err := watchdog.Executable()
	if err != nil {
		return 0, c.notStarted(err)
	}
	job := watchdog.Job{Path: path, Argv: c.Argv, Dir: c.Dir, Env: c.Env, Signal: c.Signal, Grace: c.Grace, StartBy: c.StartBy}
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
	theirLifeline, lifeline, err := os.Pipe()
	if err != nil {
		return 0, c.notStarted(err)
	}
	defer lifeline.Close()
	reports, theirReports, err := os.Pipe()
	if err != nil {
		return 0, c.notStarted(errors.Join(err, theirLifeline.Close()))
	}
	defer reports.Close()

	cmd := exec.CommandContext(ctx, self)
	cmd.Args = []string{watchdog.Name}
	cmd.ExtraFiles = append([]*os.File{theirLifeline, theirReports}, files...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = lifeline.Close
	cmd.WaitDelay = c.Grace + watchdogExitTimeout
	err = cmd.Start()
	_, _ = theirLifeline.Close(), theirReports.Close()
	if err != nil {
		return 0, c.notStarted(fmt.Errorf("starting its watchdog: %w", err))
	}
	// If this fails, the reports say so.
	_ = gob.NewEncoder(lifeline).Encode(job)
	report := lastReport(reports)
	if report.Stage == watchdog.Running {
		_ = syscall.Kill(-report.Pid, syscall.SIGKILL)
	}
	_ = cmd.Wait()
	return c.outcome(ctx, report)
}

func lastReport(from io.Reader) (last watchdog.Report) {
	for reports := gob.NewDecoder(from); ; {
		var next watchdog.Report
		if reports.Decode(&next) != nil {
			return last
		}
		last = next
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
