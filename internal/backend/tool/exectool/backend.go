package exectool

import (
	"context"
	"path/filepath"

	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/backend/tool/capture"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

type backend struct {
	adapter.Stateless
	host *adapter.Host
}

// NewBackend gives the back end for exec tools.
func NewBackend(host *adapter.Host) adapter.Backend { return backend{host: host} }

func (b backend) Check(t *machine.Tool) error {
	if policy := b.policy(t); policy != nil {
		err := sandbox.Available()
		if err == nil {
			err = policy.Check()
		}
		if err != nil {
			return adapter.Unusable(t, err)
		}
	}
	return nil
}

func (b backend) Locate(t *machine.Tool) error {
	if t.Exec[0].Arg != "" { // Only a call says which program it runs.
		return b.host.Locate(t)
	}
	return b.host.Locate(t, t.Exec[0].Text)
}

func (b backend) Call(ctx context.Context, c adapter.Call, done func(tool.Result)) {
	argv, err := c.Tool.Argv(c.Args)
	if err != nil {
		done(capture.Refused(err))
		return
	}
	done(Run(ctx, Command{
		Argv: argv, Dir: b.host.Dir, Env: b.host.Environment(c.Tool, c.ID), Stdin: append(value.Canonical(c.Args), '\n'),
		MaxOutput: c.Tool.MaxOutputBytes, Result: c.Tool.Result, Sandbox: b.policy(c.Tool), StartBy: c.StartBy,
	}))
}

// policy says what t may touch. It is nil for a tool that runs with no sandbox.
func (b backend) policy(t *machine.Tool) *sandbox.Policy {
	if t.Sandbox == nil || b.host.NoSandbox() {
		return nil
	}
	dir := b.host.Dir
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	fromDir := func(paths []string) (absolute []string) {
		for _, path := range paths {
			if !filepath.IsAbs(path) {
				// Join would resolve ".." without regard to symbolic links.
				path = dir + string(filepath.Separator) + path
			}
			absolute = append(absolute, path)
		}
		return absolute
	}
	return &sandbox.Policy{Read: append(fromDir(t.Sandbox.Read), dir), Write: fromDir(t.Sandbox.Write), Hide: b.host.Hide, MachineDir: dir}
}
