//go:build unix

package watchdog

import (
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Name is a watchdog's whole argv. It leaves out "pawl", so that killing pawl by
// name spares what cleans up after it.
const Name = "tool-watchdog"

const (
	lifelineFile = 3 + iota
	reportFile
)

// A job's files are its three streams, and then a sandbox's Landlock ruleset.
const streamFiles, mostFiles = 3, 4

const (
	// killTimeout is how long killed processes are waited for. One that belongs to
	// another user, or is stuck in the kernel, outlasts it.
	killTimeout  = 5 * time.Second
	killInterval = time.Millisecond
)

// Job is a program to run, with the fields of a process.Command.
type Job struct {
	Path, Dir string
	Argv, Env []string
	Signal    syscall.Signal
	Grace     time.Duration
	// StartBy, unless zero, is when it becomes too late to start the job.
	StartBy time.Time
	// Seccomp, if set, is a sandbox's filter.
	Seccomp []byte
	// LoopbackSeccomp replaces Seccomp if the program can be given a network of its own.
	LoopbackSeccomp []byte

	files []uintptr
}

// Stage is how far a job has come.
type Stage int

// The stages of a job.
const (
	Idle     Stage = iota // nothing has been started
	Starting              // the program may have been started
	Failed                // it could not be: see Errno
	Running               // see Pid
	Exited                // it ended by itself: see Status
	Stopped               // the watchdog ended it, or asked it to end
)

// Report says that a job has reached a stage.
type Report struct {
	Stage  Stage
	Errno  syscall.Errno
	Pid    int
	Status syscall.WaitStatus
	// Unconfined says that what failed was entering the sandbox.
	Unconfined bool
	// Ready says that nothing of the job is left, and that the watchdog can take another.
	Ready bool
}

func init() {
	if len(os.Args) == 1 && os.Args[0] == Name {
		serve()
		// os.Exit has hooks that pause or write in race and coverage builds.
		syscall.Exit(0)
	}
}

func serve() {
	syscall.CloseOnExec(lifelineFile)
	syscall.CloseOnExec(reportFile)
	reports := gob.NewEncoder(os.NewFile(reportFile, "reports"))
	report := func(r Report) { _ = reports.Encode(r) } // There may be nobody left to tell.

	jobs, stop, childEnded := make(chan Job), make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	signal.Notify(childEnded, syscall.SIGCHLD)
	go func() {
		receive(jobs)
		stop <- syscall.SIGHUP
	}()

	for last := (Report{Ready: true}); last.Ready; report(last) {
		var job Job
		select {
		case job = <-jobs:
		case <-stop:
			return
		}
		if !job.StartBy.IsZero() && time.Now().After(job.StartBy) {
			return
		}
		report(Report{Stage: Starting})
		last = start(job)
		for _, file := range job.files {
			_ = syscall.Close(int(file))
		}
		if last.Stage == Running {
			report(last)
			p := program{pid: last.Pid, childEnded: childEnded}
			last = p.watch(job, stop)
		}
	}
}

// receive passes jobs on until the lifeline closes. Before each comes one byte, which brings its files.
func receive(jobs chan<- Job) {
	lifeline := gob.NewDecoder(os.NewFile(lifelineFile, "lifeline"))
	for control := make([]byte, syscall.CmsgSpace(4*mostFiles)); ; {
		_, size, _, _, err := syscall.Recvmsg(lifelineFile, []byte{0}, control, 0)
		if errors.Is(err, syscall.EINTR) {
			continue
		} else if err != nil {
			return
		}
		messages, _ := syscall.ParseSocketControlMessage(control[:size])
		if len(messages) != 1 {
			return
		}
		var job Job
		files, _ := syscall.ParseUnixRights(&messages[0])
		if len(files) < streamFiles || lifeline.Decode(&job) != nil {
			return
		}
		for _, file := range files {
			syscall.CloseOnExec(file)
			job.files = append(job.files, uintptr(file))
		}
		jobs <- job
	}
}

func start(job Job) Report {
	if len(job.Seccomp) > 0 {
		return startConfined(job)
	}
	pid, err := syscall.ForkExec(job.Path, job.Argv, &syscall.ProcAttr{
		Dir: job.Dir, Env: job.Env, Files: job.files, Sys: contain(),
	})
	if err != nil {
		return failure(err)
	}
	return Report{Stage: Running, Pid: pid}
}

func failure(err error) Report {
	errno, _ := errors.AsType[syscall.Errno](err)
	return Report{Stage: Failed, Errno: errno}
}

// program is a started job. One goroutine both reaps and kills, so that a child's
// id is never used once it could be another process's.
type program struct {
	pid        int
	childEnded <-chan os.Signal
	ended      bool
	status     syscall.WaitStatus
}

func (p *program) watch(job Job, stop <-chan os.Signal) Report {
	stopped := p.await(stop, nil)
	if p.ended {
		p.killDescendants()
		return Report{Stage: Exited, Status: p.status, Ready: !stopped && !p.reap()}
	}
	defer p.killDescendants()
	if job.Signal != 0 {
		_ = syscall.Kill(-p.pid, job.Signal)
		p.await(nil, time.After(job.Grace))
	}
	return Report{Stage: Stopped}
}

// await returns when the program has ended, or at a stop or a timeout.
func (p *program) await(stop <-chan os.Signal, timeout <-chan time.Time) (stopped bool) {
	defer p.reap()
	for !p.ended {
		select {
		case <-p.childEnded:
			p.reap()
		case <-stop:
			return true
		case <-timeout:
			return false
		}
	}
	return false
}

// reap collects the children that have ended, and reports whether any remain.
func (p *program) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
		if pid == p.pid && !p.ended {
			p.ended, p.status = true, status
		}
	}
}

// killDescendants kills the program's group, then each child. Where orphans are adopted,
// killing a child brings its children, and so on until no descendant is left.
func (p *program) killDescendants() {
	_ = syscall.Kill(-p.pid, syscall.SIGKILL)
	if !p.ended {
		_ = syscall.Kill(p.pid, syscall.SIGKILL) // It may have left its group.
	}
	for start := time.Now(); p.reap() && time.Since(start) < killTimeout; time.Sleep(killInterval) {
		for _, pid := range adopted() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}
