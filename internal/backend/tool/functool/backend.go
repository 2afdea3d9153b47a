package functool

import (
	"context"
	"fmt"
	"slices"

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

// NewBackend gives the back end for func tools.
func NewBackend(host *adapter.Host) adapter.Backend { return backend{host: host} }

func (b backend) function(t *machine.Tool) (tool.Func, error) {
	f, found := b.host.Funcs[t.Func]
	if !found {
		return f, fmt.Errorf("the tool %s needs the function %s, which this program does not have", t.Name, t.Func)
	}
	return f, nil
}

func (b backend) Check(t *machine.Tool) error {
	f, err := b.function(t)
	if err != nil {
		return err
	}
	if f.Sandboxed && !b.host.NoSandbox() {
		if err := sandbox.Available(); err != nil {
			return adapter.Unusable(t, err)
		}
	}
	return nil
}

// Locate looks for the folder, which a function is given and may use.
func (b backend) Locate(t *machine.Tool) error { return b.host.Locate(t) }

func (b backend) Call(ctx context.Context, c adapter.Call, done func(tool.Result)) {
	f, err := b.function(c.Tool)
	if err != nil {
		done(capture.Refused(err))
		return
	}
	call := tool.Call{
		ID: c.ID, Run: c.Run, Args: value.Canonical(c.Args), Dir: b.host.Dir, Env: b.host.Environment(c.Tool, c.ID),
		HoldsSecret: c.HoldsSecret, Hide: slices.Clone(b.host.Hide), Cache: b.host.Cache, NoSandbox: b.host.NoSandbox(),
	}
	Run(ctx, f, call, c.Tool.MaxOutputBytes, done, c.Late)
}
