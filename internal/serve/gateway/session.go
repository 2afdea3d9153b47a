package gateway

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
)

// checkEvery is how soon a session ends once its token is revoked, or it is idle.
const checkEvery = 500 * time.Millisecond

// session is one client over HTTP. A request that starts no MCP session has one to itself.
type session struct {
	*clientServer
	id     string
	from   *caller
	closed chan struct{}

	// The handler's lock guards these.
	requests        int
	used            time.Time
	hasConversation bool
	// own is its conversation, unless that is shared.
	own *runner.Conversation
}

// enter finds a request's session or, with no id, makes one. [Handler.leave] must follow.
func (h *Handler) enter(id string, from *caller) (s *session, status int, problem string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s = h.sessions[id]
	switch {
	case h.shut || h.ctx.Err() != nil:
		return nil, http.StatusServiceUnavailable, "the gateway is stopping"
	case id == "":
		s = &session{id: rand.Text(), from: from, closed: make(chan struct{})}
		s.clientServer = h.g.newClientServer(h.ctx, s.id, func() (*runner.Conversation, error) { return h.openConversation(s) })
		h.sessions[s.id] = s
		h.serving.Go(func() { h.supervise(s) })
	case s == nil || s.ctx.Err() != nil:
		return nil, http.StatusNotFound, "there is no such session; start a new one"
	case !strings.EqualFold(s.from.who.ID, from.who.ID):
		return nil, http.StatusForbidden, "the session is another token's"
	}
	s.requests++
	return s, 0, ""
}

func (h *Handler) leave(s *session) {
	h.mu.Lock()
	s.requests--
	s.used = time.Now()
	h.mu.Unlock()
	for range s.server.Sessions() {
		return
	}
	s.end()
}

// supervise ends a session once it is idle, its token is revoked or the gateway stops. It
// then releases what the session holds.
func (h *Handler) supervise(s *session) {
	tick := time.NewTicker(checkEvery)
	defer tick.Stop()
	for s.ctx.Err() == nil {
		select {
		case <-s.ctx.Done():
		case <-tick.C:
			h.mu.Lock()
			// When the gateway stops, a session with a conversation ends once that has wound down.
			over := s.requests == 0 && time.Since(s.used) > h.limits.Idle || h.ctx.Err() != nil && !s.hasConversation
			h.mu.Unlock()
			if over || errors.Is(s.from.entitled(), token.ErrUnknown) {
				s.end()
			}
		}
	}
	s.close()
	if s.own != nil {
		if err := h.g.close(h.ctx, s.own, s.from.who); err != nil {
			h.log.Error("a conversation failed", "run", s.own.ID(), "error", err)
		}
	}
	h.mu.Lock()
	delete(h.sessions, s.id)
	if s.hasConversation {
		h.conversations--
	}
	h.mu.Unlock()
	close(s.closed)
}

// openConversation gives a session its conversation. Its error is for the client.
func (h *Handler) openConversation(s *session) (c *runner.Conversation, err error) {
	if s.ctx.Err() != nil { // It ended while its first request was being read, so nobody would close the run.
		return nil, errors.New("the session has ended")
	}
	h.mu.Lock()
	full := h.conversations >= h.limits.Sessions
	s.hasConversation = !full
	if s.hasConversation {
		h.conversations++
	}
	h.mu.Unlock()
	if full {
		return nil, fmt.Errorf("the gateway has its limit of %s; try again later", text.Count(h.limits.Sessions, "session"))
	} else if h.g.Options.ID != "" {
		c, err = h.sharedConversation(s.from.who)
	} else {
		c, err = h.g.open(h.ctx, s.from.who)
		s.own = c
	}
	if err == nil {
		return c, nil
	}
	h.mu.Lock()
	s.hasConversation = false
	h.conversations--
	h.mu.Unlock()
	h.log.Warn("a client was given no run", "token", s.from.who.ID, "error", err)
	if _, taken := errors.AsType[*runner.TakenError](err); taken || errors.Is(err, errEnded) || errors.Is(err, journal.ErrLeased) {
		return nil, err
	}
	return nil, errors.New("the gateway could not start the run; its log says why")
}

// sharedConversation gives the named run to the token that started it. After a failure, it takes it up again.
func (h *Handler) sharedConversation(who core.Person) (*runner.Conversation, error) {
	h.sharing.Lock()
	defer h.sharing.Unlock()
	if h.shared != nil && isDone(h.shared) {
		if err := h.shared.Close(); err != nil {
			h.log.Error("a conversation failed", "run", h.shared.ID(), "error", err)
			h.shared = nil
		}
	}
	if h.shared == nil {
		c, err := h.g.open(h.ctx, who)
		if err != nil {
			return nil, err
		}
		h.shared, h.owner = c, who
	} else if !strings.EqualFold(h.owner.ID, who.ID) {
		return nil, &runner.TakenError{Run: h.shared.ID(), How: "and was started by someone else"}
	}
	return h.shared, nil
}
