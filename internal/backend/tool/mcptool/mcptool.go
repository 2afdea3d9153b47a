// Package mcptool performs a call on an MCP server, over stdio or streamable HTTP.
//
// The SDK negotiates the protocol and writes the requests. Answers are read here,
// before the SDK sees them, so that no digit is lost and it is known whether a call was sent.
// No server receives a call twice, and its annotations decide nothing.
package mcptool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/backend/room"
	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/effect/tool"
)

// CallIDKey gives a server the call's id, in the request's _meta.
const CallIDKey = "pawl/call_id"

// maxSessions is how many connections one use may try: the one that is open,
// which may turn out to be dead, and a new one.
const maxSessions = 2

// Server says how to reach a server: by Argv or by URL.
type Server struct {
	// Argv[0] is a path, from Dir if relative, or a bare name to find in Env's PATH.
	Argv []string
	Dir  string
	// Env is the whole environment, as NAME=VALUE.
	Env []string

	URL string
	// Header goes with every request.
	Header http.Header

	// Sampling and Elicitation tell the server that it may make those requests.
	Sampling, Elicitation bool
}

func (s Server) isProgram() bool { return s.URL == "" }

// Call is one call of one tool.
type Call struct {
	// ID goes to the server under CallIDKey. Tool is the server's name for the tool.
	ID, Tool string
	// Method, unless empty, is a request to make in place of a call of a tool.
	Method string
	// Caller, unless nil, hears what the server sends meanwhile.
	Caller *adapter.Caller
	// Args is a JSON object.
	Args []byte
	// Pinned is the Listing.Args that the run pinned. Any other refuses the call.
	Pinned string
	// MaxOutput is the most bytes of output that are kept; 0 is the most that a
	// value can have.
	MaxOutput int
}

// Client talks to one server. It is safe for many goroutines.
type Client struct {
	server   Server
	ctx      context.Context
	cancel   context.CancelCauseFunc
	sessions sync.WaitGroup

	mu      sync.Mutex
	current *session
}

// New makes a client, which connects on first use. It must be closed.
func New(server Server) *Client {
	ctx, cancel := context.WithCancelCause(context.Background())
	return &Client{server: server, ctx: ctx, cancel: cancel}
}

// Tools reads the server's whole catalog afresh. An error ends with the last
// lines that the server logged, which may hold secrets.
func (c *Client) Tools(ctx context.Context) (tools map[string]tool.Listing, err error) {
	for range maxSessions {
		var s *session
		if s, err = c.acquire(ctx); err != nil {
			break
		}
		s.wire.changes.Add(1)
		tools, err = s.tools(ctx)
		c.release(s)
		if err == nil {
			tools = maps.Clone(tools)
			for name, listing := range tools {
				listing.Details = detailsOf(listing.Details)
				tools[name] = listing
			}
			return tools, nil
		}
		err = s.withLog(err)
		if !s.isUnusable() || ctx.Err() != nil {
			break
		}
	}
	return nil, withLastLines(err)
}

// Capabilities says what the server offers. Its error is as that of [Client.Tools].
func (c *Client) Capabilities(ctx context.Context) (*mcp.ServerCapabilities, error) {
	s, err := c.acquire(ctx)
	if err != nil {
		return nil, withLastLines(err)
	}
	defer c.release(s)
	return s.capabilities(), nil
}

// Call performs a call, once.
//
// When ctx ends in mid-call, a program is stopped, with its descendants, as soon
// as its other calls have ended: before Call returns, if there are none. Later
// calls wait for that, so none of them can run beside the one that was given up.
func (c *Client) Call(ctx context.Context, call Call) (result tool.Result) {
	if len(call.Args) == 0 {
		call.Args = []byte("{}")
	}
	if !json.Valid(call.Args) {
		return refused(errors.New("the arguments are not JSON"))
	}
	for range maxSessions {
		var again bool
		result, again = c.try(ctx, call)
		if !again || ctx.Err() != nil {
			break
		}
	}
	return result
}

// try performs a call on one connection. again means that it was lost before the
// server received the call.
func (c *Client) try(ctx context.Context, call Call) (result tool.Result, again bool) {
	s, err := c.acquire(ctx)
	if err != nil {
		return refused(err), false
	}
	if call.Method == "" {
		tools, err := s.tools(ctx)
		if err != nil {
			c.release(s)
			return refused(s.withLog(err)), s.isUnusable()
		}
		if err := checkPin(tools, call); err != nil {
			c.release(s)
			return refused(err), false
		}
	}
	s.setLogLevel(ctx, call.Caller)
	x, err := s.ask(ctx, func(ctx context.Context) error { return s.send(ctx, call) })
	// No list of tools has shown that the session still exists, and the request only reads.
	sessionGone := call.Method != "" && x.status.Load() != 0
	if sessionGone {
		s.unusable.Store(true)
	}
	c.release(s)
	if reply := x.reply.Load(); reply != nil {
		room.TakeForResult(ctx, reply.Result)
		return answered(reply, x.askedForInput.Load(), call), sessionGone
	}
	if !x.sent.Load() || s.link.neverArrived(x) {
		return refused(s.withLog(fmt.Errorf("the server did not receive the call: %w", describeContextError(ctx, err)))), true
	}
	return unanswered(ctx, int(x.status.Load()), s.withLog(err)), sessionGone
}

// Close ends the calls in flight and refuses later ones. It returns when the
// server, if it is a program, and all its descendants are gone.
func (c *Client) Close() {
	c.mu.Lock()
	if s := c.current; s != nil && s.users == 0 {
		s.stop(errIdle)
	}
	c.cancel(errClosed)
	c.mu.Unlock()
	c.sessions.Wait()
}

// acquire returns a connected session, which must be released.
func (c *Client) acquire(ctx context.Context) (*session, error) {
	s, err := c.join(ctx)
	if err != nil {
		return nil, err
	}
	select {
	case <-s.ready:
		err = s.err
	case <-ctx.Done():
		err = describeContextError(ctx, ctx.Err())
	}
	if err != nil {
		c.release(s)
		return nil, s.withLog(fmt.Errorf("can't connect to the MCP server: %w", err))
	}
	return s, nil
}

// join adds a user to the current session, which it opens if need be. Two
// copies of a program never run at once.
func (c *Client) join(ctx context.Context) (*session, error) {
	if ctx.Err() != nil {
		return nil, fmt.Errorf("nothing was sent to the MCP server: %w", ctx.Err())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.ctx.Err() == nil {
		s := c.current
		switch {
		case s != nil && !s.isUnusable():
		case s == nil || isClosed(s.stopped) || !c.server.isProgram():
			s = newSession(c.ctx, c.server)
			c.current = s
			c.sessions.Go(s.run)
		default:
			c.mu.Unlock()
			select {
			case <-s.stopped:
			case <-ctx.Done():
			}
			c.mu.Lock()
			if ctx.Err() != nil {
				return nil, errors.New("the MCP server is due to restart after an unfinished call, and its other calls have not ended")
			}
			continue
		}
		s.users++
		return s, nil
	}
	return nil, errClosed
}

// release ends a use. The last user of an unusable session stops it.
func (c *Client) release(s *session) {
	c.mu.Lock()
	s.users--
	last := s.users == 0 && (s.isUnusable() || !isClosed(s.ready))
	if last {
		s.stop(errAbandoned)
	}
	c.mu.Unlock()
	if last && c.server.isProgram() {
		<-s.stopped
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
