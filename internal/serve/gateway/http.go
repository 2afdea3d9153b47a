package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/service"
)

const (
	// Path is where a [Handler] serves.
	Path = "/mcp"
	// maxBodyBytes leaves room for what surrounds a call's arguments.
	maxBodyBytes = core.MaxProposalBytes + 64<<10
	// firstStateless is the first version of the protocol that has no sessions.
	firstStateless = "2026-07-28"
	callerKey      = "caller"
)

// Limits bound the sessions of a [Handler].
type Limits struct {
	Sessions int
	// Idle is how long a session lasts with no request open.
	Idle time.Duration
}

// Handler serves streamable HTTP to the holders of tokens.
type Handler struct {
	http.Handler
	g      *Gateway
	ctx    context.Context
	limits Limits
	log    *slog.Logger
	tokens token.Keeper

	stateful, stateless http.Handler

	mu       sync.Mutex
	sessions map[string]*session
	// conversations counts the sessions that have a conversation.
	conversations int
	serving       sync.WaitGroup
	shut          bool

	// shared is the run that the options name, from when its owner first connects.
	sharing sync.Mutex
	shared  *runner.Conversation
	owner   core.Person
}

// caller is who made an HTTP request.
type caller struct {
	who      core.Person
	request  context.Context
	entitled func() error
}

func callerOf(extra *mcp.RequestExtra) *caller {
	if extra == nil || extra.TokenInfo == nil {
		return nil
	}
	return extra.TokenInfo.Extra[callerKey].(*caller)
}

type serverKey struct{}

// Handler serves until ctx ends. [Handler.Wait] must follow.
func (g *Gateway) Handler(ctx context.Context, limits Limits, log *slog.Logger) *Handler {
	h := &Handler{g: g, ctx: ctx, limits: limits, log: log, tokens: token.Keeper{Store: g.Runner.Store}, sessions: map[string]*session{}}
	server := func(r *http.Request) *mcp.Server { return r.Context().Value(serverKey{}).(*mcp.Server) }
	h.stateful = mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{MaxRequestBodyBytes: maxBodyBytes})
	h.stateless = mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{MaxRequestBodyBytes: maxBodyBytes, Stateless: true})
	guard := auth.RequireBearerToken(h.verify, &auth.RequireBearerTokenOptions{Scopes: []string{token.Agent}, AllowMissingExpiration: true})
	mux := http.NewServeMux()
	mux.Handle(Path, guard(http.HandlerFunc(h.serve)))
	h.Handler = http.NewCrossOriginProtection().Handler(mux)
	return h
}

// Wait returns once its context has ended, and every run has been let go.
func (h *Handler) Wait() error {
	<-h.ctx.Done()
	h.mu.Lock()
	h.shut = true
	h.mu.Unlock()
	h.serving.Wait()
	if h.shared == nil {
		return nil
	}
	return h.g.close(h.ctx, h.shared, h.owner)
}

func (h *Handler) verify(ctx context.Context, secret string, _ *http.Request) (*auth.TokenInfo, error) {
	who, err := h.tokens.Bearer(ctx, secret)
	if errors.Is(err, token.ErrUnknown) {
		return nil, auth.ErrInvalidToken
	} else if err != nil {
		h.log.Error("a token could not be checked", "error", err)
		return nil, errors.New("the token could not be checked")
	}
	who.Via = core.ByGateway
	from := &caller{who: who, request: ctx, entitled: func() error {
		_, err := h.tokens.Bearer(h.ctx, secret)
		return err
	}}
	info := &auth.TokenInfo{UserID: strings.ToLower(who.ID), Extra: map[string]any{callerKey: from}}
	if service.May(who, service.Start) {
		info.Scopes = []string{token.Agent}
	}
	return info, nil
}

func (h *Handler) serve(w http.ResponseWriter, r *http.Request) {
	from := callerOf(&mcp.RequestExtra{TokenInfo: auth.TokenInfoFromContext(r.Context())})
	s, status, problem := h.enter(r.Header.Get("Mcp-Session-Id"), from)
	if s == nil {
		http.Error(w, problem, status)
		return
	}
	defer h.leave(s)
	// With no session, only a named run says which conversation is meant. Otherwise
	// the SDK names the versions that have sessions, and clients fall back to one.
	next := h.stateful
	if h.g.Options.ID != "" && r.Header.Get("Mcp-Protocol-Version") >= firstStateless {
		next = h.stateless
	} else if r.Method == http.MethodDelete {
		s.end() // The SDK waits for calls, which may be waiting for people.
		<-s.closed
		w.WriteHeader(http.StatusNoContent)
		return
	}
	next.ServeHTTP(stream{w}, r.WithContext(context.WithValue(r.Context(), serverKey{}, s.server)))
}

// stream lifts a write's deadline once it is sent. Over HTTP/2 that would
// otherwise end a stream that is merely quiet.
type stream struct{ http.ResponseWriter }

func (s stream) FlushError() error {
	control := http.NewResponseController(s.ResponseWriter)
	err := control.Flush()
	_ = control.SetWriteDeadline(time.Time{})
	return err
}
