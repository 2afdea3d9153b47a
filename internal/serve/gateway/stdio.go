package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"

	"github.com/pawl/pawl/internal/runner"
)

// Serve serves one client over a pair of streams, until it leaves or ctx ends. On
// return the run's lease is free, and its MCP servers are gone.
func (g *Gateway) Serve(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	who := g.Options.Principal
	c, err := g.open(ctx, who)
	if err != nil {
		return err
	}
	f := g.newClientServer(ctx, "", func() (*runner.Conversation, error) { return c, nil })
	_, _ = f.conversation() // It is open already.
	session, err := f.server.Connect(f.ctx, newLines(in, out), nil)
	if err == nil {
		context.AfterFunc(f.ctx, f.close)
		if err = session.Wait(); f.ctx.Err() != nil || hungUp(err) {
			err = nil
		} else if err != nil {
			err = fmt.Errorf("the connection to the MCP client failed: %w", err)
		}
	}
	f.close()
	return cmp.Or(g.close(ctx, c, who), err)
}

// hungUp reports whether the client closed either stream. After a failed write, the
// SDK closes the other itself, and may report that.
func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.EPIPE) || errors.Is(err, fs.ErrClosed)
}
