package httptool

import (
	"context"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/backend/tool/capture"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

type backend struct {
	adapter.Stateless
	host *adapter.Host
}

// NewBackend gives the back end for http tools.
func NewBackend(host *adapter.Host) adapter.Backend { return backend{host: host} }

func (b backend) Check(t *machine.Tool) error { return b.host.CheckHeaders(t) }

func (backend) Locate(*machine.Tool) error { return nil }

func (b backend) Call(ctx context.Context, c adapter.Call, done func(tool.Result)) {
	t := c.Tool
	url, body, err := t.Request(c.Args)
	if err != nil {
		done(capture.Refused(err))
		return
	}
	header := b.host.Header(t)
	if t.Effect != machine.Read && header.Get("Idempotency-Key") == "" {
		header.Set("Idempotency-Key", c.ID)
	}
	done(Do(ctx, Request{
		Method: t.HTTP.Method, URL: url, Header: header, Body: body, MaxOutput: t.MaxOutputBytes, Result: t.Result, IsRead: t.Effect == machine.Read,
	}))
}
