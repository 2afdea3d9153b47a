package mcptool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// handshakeVersion is the last version that begins with "initialize". It is
	// tried first: an older server may exit, or never answer, at any other greeting.
	handshakeVersion = "2025-11-25"
	// closeGrace is how long an idle server has to leave once it is told to.
	closeGrace = time.Second
)

// These are the causes with which a session is stopped.
var (
	errClosed    = errors.New("the connection to the MCP server has been closed")
	errIdle      = fmt.Errorf("%w while idle", errClosed)
	errAbandoned = errors.New("the connection to the MCP server was given up")
)

// link is a connection to a server, by stdio or by HTTP.
type link interface {
	mcp.Transport
	// neverArrived reports whether a request that was sent is known not to have arrived.
	neverArrived(x *exchange) bool
	stop(grace time.Duration)
}

// session is one connection, from its handshake to its end.
type session struct {
	server Server
	wire   *wire
	ctx    context.Context
	stop   context.CancelCauseFunc
	// unusable is set when it must take no new user.
	unusable atomic.Bool
	users    int // guarded by the client's lock
	stopped  chan struct{}

	// ready is closed when the handshake is over. The fields below are then set.
	ready chan struct{}
	err   error
	link  link
	sdk   *mcp.ClientSession

	catalog toolCatalog
	// logLevel is the level that the server was last given.
	logLevel atomic.Value
}

func newSession(ctx context.Context, server Server) *session {
	s := &session{
		server:  server,
		stopped: make(chan struct{}), ready: make(chan struct{}),
		catalog: toolCatalog{lock: make(chan struct{}, 1)},
	}
	s.ctx, s.stop = context.WithCancelCause(ctx)
	s.wire = &wire{ctx: s.ctx, waiting: map[jsonrpc.ID]waiter{}, questions: map[jsonrpc.ID]context.CancelFunc{}, followed: map[string]*exchange{}}
	return s
}

func (s *session) capabilities() *mcp.ServerCapabilities {
	return cmp.Or(s.sdk.InitializeResult().Capabilities, &mcp.ServerCapabilities{})
}

func (s *session) isUnusable() bool { return s.unusable.Load() || s.ctx.Err() != nil }

func (s *session) run() {
	defer close(s.stopped)
	defer s.stop(errAbandoned)
	declined, err := s.connect(handshakeVersion)
	if declined {
		if _, newerErr := s.connect(""); newerErr == nil {
			err = nil
		}
	}
	if e, overHTTP := s.link.(*endpoint); overHTTP && err == nil && s.sdk.ID() != "" {
		defer e.listen(s.ctx, s.sdk)()
	}
	s.err = err
	s.unusable.Store(err != nil)
	close(s.ready)
	if err != nil {
		return
	}

	broken := make(chan struct{})
	go func() {
		defer close(broken)
		_ = s.sdk.Wait()
	}()
	var grace time.Duration
	select {
	case <-broken:
		s.unusable.Store(true)
	case <-s.ctx.Done():
		if errors.Is(context.Cause(s.ctx), errIdle) {
			grace = closeGrace
		}
	}
	s.link.stop(grace)
	_ = s.sdk.Close()
	<-broken
}

// connect opens a link and makes the handshake in a version of the protocol or, given "",
// the newest. declined means that the server refused this version, and may accept another.
func (s *session) connect(version string) (declined bool, err error) {
	if s.server.isProgram() {
		s.link, err = start(s.server, s.wire)
	} else {
		s.link, err = newEndpoint(s.server, s.wire)
	}
	if err != nil {
		return false, err
	}
	// The default offers roots, which a file server would prefer to its own folders.
	offered := &mcp.ClientCapabilities{}
	if s.server.Sampling {
		offered.Sampling = &mcp.SamplingCapabilities{}
	}
	if s.server.Elicitation {
		offered.Elicitation = &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "pawl", Version: buildVersion()}, &mcp.ClientOptions{
		Capabilities:   offered,
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	client.AddSendingMiddleware(bypassCache)
	x, err := s.exchange(s.ctx, func(ctx context.Context) (err error) {
		s.sdk, err = client.Connect(ctx, s.link, &mcp.ClientSessionOptions{ProtocolVersion: version})
		return err
	})
	if err == nil {
		return false, nil
	}
	s.link.stop(0)
	if reply := x.reply.Load(); reply != nil && reply.Error != nil {
		return true, explained(reply.Error, reply.Error.Message)
	}
	return x.status.Load() == http.StatusBadRequest, err
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// ask makes one request. The error matters only if the exchange has no reply.
func (s *session) ask(ctx context.Context, send func(context.Context) error) (*exchange, error) {
	x, err := s.exchange(ctx, send)
	switch sent := x.sent.Load(); {
	case x.reply.Load() != nil:
	case !sent && ctx.Err() == nil:
		s.unusable.Store(true)
	case sent && s.server.isProgram():
		s.unusable.Store(true) // It has died, or may still be working.
	}
	return x, err
}

func (s *session) exchange(ctx context.Context, send func(context.Context) error) (*exchange, error) {
	x := &exchange{}
	inner, fail := context.WithCancelCause(context.WithValue(ctx, exchangeKey{}, x))
	x.fail = fail
	defer fail(nil)
	defer context.AfterFunc(s.ctx, func() { fail(context.Cause(s.ctx)) })()
	defer s.wire.forget(x)

	err := send(inner)
	if err == nil {
		return x, nil
	}
	if ctx.Err() != nil {
		return x, ctx.Err()
	}
	if p, ok := s.link.(*program); ok && isClosed(p.ended) && !errors.Is(p.err, context.Canceled) {
		return x, p.err
	}
	if s.ctx.Err() != nil {
		return x, context.Cause(s.ctx)
	}
	if inner.Err() != nil {
		return x, context.Cause(inner)
	}
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return x, quoting.Err
	}
	return x, err
}

// withLog adds to an error what the server has logged, unless it has a log already.
func (s *session) withLog(err error) error {
	if logOf(err) != "" {
		return err
	}
	return explained(err, s.wire.tail())
}
