//go:build unix

package process

import (
	"context"
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/pawl/pawl/internal/backend/process/watchdog"
)

const (
	// watchdogExitTimeout is how long past the grace a watchdog may take before it is killed itself.
	watchdogExitTimeout = 10 * time.Second
	// A watchdog takes longer to start than most programs take to run, so a few wait a while for another job.
	mostIdle, idleTime = 8, 2 * time.Second
)

// keeper is pawl's end of one watchdog.
type keeper struct {
	cmd               *exec.Cmd
	lifeline, reports *os.File
	jobs              *gob.Encoder
	news              *gob.Decoder
	// expiry is set once it has been idle.
	expiry *time.Timer
}

var idle struct {
	sync.Mutex
	keepers []*keeper
}

// takeKeeper gives the watchdog that has been idle least long, or else a new one.
func takeKeeper() (*keeper, error) {
	idle.Lock()
	if last := len(idle.keepers) - 1; last >= 0 {
		defer idle.Unlock()
		k := idle.keepers[last]
		idle.keepers = idle.keepers[:last]
		k.expiry.Stop()
		return k, nil
	}
	idle.Unlock()
	return startKeeper()
}

// rest keeps a watchdog for the next job, if there is room.
func (k *keeper) rest() {
	idle.Lock()
	defer idle.Unlock()
	if len(idle.keepers) == mostIdle {
		go k.dismiss()
		return
	}
	idle.keepers = append(idle.keepers, k)
	k.expiry = time.AfterFunc(idleTime, func() {
		idle.Lock()
		defer idle.Unlock()
		if i := slices.Index(idle.keepers, k); i >= 0 {
			idle.keepers = slices.Delete(idle.keepers, i, i+1)
			go k.dismiss()
		}
	})
}

func startKeeper() (*keeper, error) {
	self, err := watchdog.Executable()
	if err != nil {
		return nil, err
	}
	lifeline, theirLifeline, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirLifeline.Close()
	reports, theirReports, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	defer theirReports.Close()
	cmd := &exec.Cmd{Path: self, Args: []string{watchdog.Name}, ExtraFiles: []*os.File{theirLifeline, theirReports}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, lifeline.Close(), reports.Close())
	}
	return &keeper{cmd: cmd, lifeline: lifeline, reports: reports, jobs: gob.NewEncoder(lifeline), news: gob.NewDecoder(reports)}, nil
}

// socketPair makes our end one on which Close ends a write.
func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // No other program may inherit them, or the lifeline would outlast pawl.
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	_ = syscall.SetNonblock(ends[0], true)
	return os.NewFile(uintptr(ends[0]), "lifeline"), os.NewFile(uintptr(ends[1]), "lifeline"), nil
}

// run has the watchdog do a job, and gives its last report. Nothing of the job is left running.
func (k *keeper) run(ctx context.Context, job watchdog.Job, files []*os.File) (last watchdog.Report) {
	end := sync.OnceFunc(func() { k.end(job.Grace) })
	goesOn := context.AfterFunc(ctx, end)
	if k.send(job, files) != nil {
		_ = k.lifeline.Close() // Its reports say how far it came.
	}
	for !last.Ready {
		var next watchdog.Report
		if k.news.Decode(&next) != nil {
			break
		}
		last = next
	}
	if last.Stage == watchdog.Running {
		_ = syscall.Kill(-last.Pid, syscall.SIGKILL)
	}
	if goesOn() && last.Ready {
		k.rest()
		return last
	}
	end()
	_ = k.reports.Close()
	return last
}

func (k *keeper) send(job watchdog.Job, files []*os.File) error {
	numbers := make([]int, len(files))
	for i, file := range files {
		numbers[i] = int(file.Fd()) //nolint:gosec // A descriptor fits.
	}
	socket, err := k.lifeline.SyscallConn()
	if err != nil {
		return err
	}
	closed := socket.Control(func(fd uintptr) {
		err = syscall.Sendmsg(int(fd), []byte{0}, syscall.UnixRights(numbers...), nil, 0) //nolint:gosec // A descriptor fits.
	})
	if err := errors.Join(closed, err); err != nil {
		return err
	}
	return k.jobs.Encode(job)
}

// end closes the lifeline, and returns once the watchdog has gone.
func (k *keeper) end(grace time.Duration) {
	_ = k.lifeline.Close()
	defer time.AfterFunc(grace+watchdogExitTimeout, func() { _ = k.cmd.Process.Kill() }).Stop()
	_ = k.cmd.Wait()
}

func (k *keeper) dismiss() {
	k.end(0)
	_ = k.reports.Close()
}
