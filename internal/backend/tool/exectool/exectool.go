// Package exectool performs a call by running a program.
package exectool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/backend/process"
	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/backend/scratch"
	"github.com/pawl/pawl/internal/backend/tool/capture"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/schema"
)

// Command is one run of a program. No shell is involved.
type Command struct {
	// Argv[0] is a path, from Dir if relative, or a bare name to find in Env's PATH.
	Argv []string
	Dir  string
	// Env is the whole environment, as NAME=VALUE.
	Env   []string
	Stdin []byte
	// MaxOutput is the most bytes of standard output that are kept; 0 is the most
	// that a value can have. A program that prints more still runs to its end.
	MaxOutput int
	// Result is the schema of the output, which says where that has files.
	Result *schema.Schema
	// Sandbox, if set, confines the program. Beside what it lists, the program may read
	// its toolchains, and write a fresh folder that is its HOME and TMPDIR.
	Sandbox *sandbox.Policy
	// StartBy is as in [process.Command].
	StartBy time.Time
}

// Run runs c until it exits or ctx ends, and leaves nothing of it running.
func Run(ctx context.Context, c Command) tool.Result {
	if c.Sandbox != nil {
		dir, err := scratch.New("", "home")
		if err != nil {
			return capture.Refused(fmt.Errorf("making a folder for the sandbox: %w", err))
		}
		defer dir.Remove()
		home := dir.Path("home")
		c.Env = sandbox.Environment(c.Env, home)
		policy := *c.Sandbox
		policy.Read = append(sandbox.ForPrograms(c.Env, c.Dir), policy.Read...)
		policy.Write = append(slices.Clone(policy.Write), home)
		c.Sandbox = &policy
	}
	stdout, stderr := capture.NewOutput(c.MaxOutput).For(c.Result), &capture.Tail{}
	exit, err := process.Run(ctx, process.Command{
		Argv: c.Argv, Dir: c.Dir, Env: c.Env, Sandbox: c.Sandbox, StartBy: c.StartBy,
		Stdin: bytes.NewReader(c.Stdin), Stdout: stdout, Stderr: stderr,
	})
	if _, ok := errors.AsType[*process.StartError](err); ok {
		return capture.Refused(err)
	}
	if err != nil {
		result := capture.Interrupted(ctx, err)
		result.Log = stderr.String()
		return result
	}
	result := tool.Result{End: tool.Answered, Exit: exit, Raw: stdout.Raw()}
	stdout.AwaitRoom(ctx)
	result.Value, result.Unfit = stdout.Decode()
	if exit != 0 {
		result.Error = fmt.Sprintf("%s exited with status %d", c.Argv[0], exit)
	}
	if exit != 0 || result.Unfit != "" {
		result.Log = stderr.String()
	}
	return result
}
