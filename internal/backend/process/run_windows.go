package process

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Self is a path by which a [Command] can start the running binary.
func Self() (string, error) { return os.Executable() }

func (c Command) run(ctx context.Context, path string, stdio [3]*os.File) (int, error) {
	if ext := strings.ToLower(filepath.Ext(strings.TrimRight(path, ". "))); ext == ".bat" || ext == ".cmd" {
		return 0, c.notStarted(errors.New("a batch file would have its arguments read by a shell"))
	}
	job, err := newJob()
	if err != nil {
		return 0, c.notStarted(err)
	}
	defer func() { _ = windows.CloseHandle(job) }()

	cmd := exec.CommandContext(ctx, path)
	cmd.Args, cmd.Dir, cmd.Env = c.Argv, c.Dir, append([]string{}, c.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdio[0], stdio[1], stdio[2]
	// Suspended, it can start nothing before it is in the job.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP}
	if c.Signal != 0 {
		cmd.Cancel = func() error {
			return windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(cmd.Process.Pid))
		}
		cmd.WaitDelay = max(c.Grace, time.Nanosecond)
	}
	if err := cmd.Start(); err != nil {
		return 0, c.notStarted(err)
	}
	if err := release(cmd.Process, job); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return 0, c.notStarted(err)
	}
	err = cmd.Wait()
	if err != nil && ctx.Err() != nil {
		return 0, ctx.Err()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

// newJob makes a job whose processes are killed when its handle closes, which
// the system does for a process that dies.
func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if err := setLimits(job, uintptr(unsafe.Pointer(&limits)), unsafe.Sizeof(limits)); err != nil {
		return 0, errors.Join(err, windows.CloseHandle(job))
	}
	return job, nil
}

// setLimits keeps what limits points to in place while the system reads it.
//
//go:uintptrescapes
func setLimits(job windows.Handle, limits, size uintptr) error {
	_, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, limits, uint32(size))
	return err
}

// release puts a suspended process in job, then lets it run.
func release(p *os.Process, job windows.Handle) error {
	var assignErr error
	err := p.WithHandle(func(handle uintptr) {
		assignErr = windows.AssignProcessToJobObject(job, windows.Handle(handle))
	})
	if err := errors.Join(err, assignErr); err != nil {
		return err
	}
	threads, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(threads) }()
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	for err = windows.Thread32First(threads, &entry); err == nil; err = windows.Thread32Next(threads, &entry) {
		if int(entry.OwnerProcessID) == p.Pid {
			return resume(entry.ThreadID)
		}
	}
	return err
}

func resume(id uint32) error {
	thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, id)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(thread) }()
	_, err = windows.ResumeThread(thread)
	return err
}
