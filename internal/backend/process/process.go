// Package process runs a program so that nothing of it outlives the call, or pawl.
//
// On Unix the program's parent is a watchdog (see that package), and it has no
// terminal. On Linux the watchdog ends every descendant; on other Unix systems,
// those that stay in the program's process group. On Windows a Job Object holds
// them all.
package process

import (
	"context"
	"errors"
	"io"
	"syscall"
	"time"

	"github.com/pawl/pawl/internal/backend/sandbox"
)

// Command is a program to run. No shell is involved.
type Command struct {
	// Argv[0] is a path, from Dir if relative, or a bare name to find in Env's PATH.
	Argv []string
	Dir  string
	// Env is the whole environment, as NAME=VALUE. Nothing is inherited.
	Env []string
	// A nil stream is the null device, and an *os.File is handed over as it is.
	// Any other is copied, and must not block.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Signal, if set, asks the program's process group to stop, and the program
	// then has Grace to do so before it is killed. On Windows it is Ctrl-Break,
	// and there is no grace when pawl dies.
	Signal syscall.Signal
	Grace  time.Duration
	// Sandbox, if set, confines the program and its descendants. Where it can't be
	// enforced, the program is not started.
	Sandbox *sandbox.Policy
	// StartBy, unless zero, is when it becomes too late to start the program. On Unix
	// that holds even if this process is paused on the way.
	StartBy time.Time
}

var errTooLate = errors.New("pawl was held up until it was too late to start it")

// StartError reports a program that is known not to have run.
type StartError struct {
	Name string
	Err  error
}

func (e *StartError) Error() string { return "can't start " + e.Name + ": " + e.Err.Error() }
func (e *StartError) Unwrap() error { return e.Err }

// Run runs a program until it exits or ctx ends, then kills what is left of it.
// With no error, the program exited by itself with the given status. The error
// is a [*StartError] if it never ran, and ctx's if it was stopped.
func Run(ctx context.Context, c Command) (exit int, err error) {
	if len(c.Argv) == 0 {
		return 0, &StartError{"a program", errors.New("the command is empty")}
	}
	if err := ctx.Err(); err != nil {
		return 0, c.notStarted(err)
	}
	if c.late() {
		return 0, c.notStarted(errTooLate)
	}
	if c.Sandbox != nil {
		if err := sandbox.Available(); err != nil {
			return 0, c.notStarted(err)
		}
	}
	path, err := c.path()
	if err != nil {
		return 0, c.notStarted(err)
	}
	var s streams
	if err = s.open(c); err == nil {
		exit, err = c.run(ctx, path, s.files)
	} else {
		err = c.notStarted(err)
	}
	if copyErr := s.close(); err == nil {
		err = copyErr
	}
	return exit, err
}

func (c Command) notStarted(err error) error { return &StartError{c.Argv[0], err} }

func (c Command) late() bool { return !c.StartBy.IsZero() && time.Now().Round(0).After(c.StartBy) }
