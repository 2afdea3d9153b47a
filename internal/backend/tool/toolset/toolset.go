// Package toolset holds the table of the kinds of tool that pawl performs, and hands
// each of a run's tools to the back end of its kind.
package toolset

import (
	"context"
	"fmt"
	"sync"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/backend/tool/exectool"
	"github.com/pawl/pawl/internal/backend/tool/functool"
	"github.com/pawl/pawl/internal/backend/tool/httptool"
	"github.com/pawl/pawl/internal/backend/tool/mcptool"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// kinds has a row for each kind of tool but children and external tools, which the core
// sends to no back end. To add a kind, read it in package machine, give it a folder
// beside this one, add its row here, and run package tooltest on it.
var kinds = map[machine.ToolKind]func(*adapter.Host) adapter.Backend{
	machine.ExecTool: exectool.NewBackend,
	machine.HTTPTool: httptool.NewBackend,
	machine.MCPTool:  mcptool.NewBackend,
	machine.FuncTool: functool.NewBackend,
}

// Set is the [adapter.Backend] for tools of every kind. It serves one run.
type Set struct {
	host *adapter.Host

	mu       sync.Mutex
	backends map[machine.ToolKind]adapter.Backend
}

// New makes a set, which starts nothing until it is used.
func New(host *adapter.Host) *Set {
	return &Set{host: host, backends: map[machine.ToolKind]adapter.Backend{}}
}

// backend gives nil for a tool that pawl does not perform.
func (s *Set) backend(t *machine.Tool) adapter.Backend {
	s.mu.Lock()
	defer s.mu.Unlock()
	if newBackend := kinds[t.Kind]; newBackend != nil && s.backends[t.Kind] == nil {
		s.backends[t.Kind] = newBackend(s.host)
	}
	return s.backends[t.Kind]
}

// Check passes a tool that pawl does not perform, which needs nothing of this host.
func (s *Set) Check(t *machine.Tool) error {
	if backend := s.backend(t); backend != nil {
		return backend.Check(t)
	}
	return nil
}

// Locate passes a tool that pawl does not perform.
func (s *Set) Locate(t *machine.Tool) error {
	if backend := s.backend(t); backend != nil {
		return backend.Locate(t)
	}
	return nil
}

// Listing gives nil for a tool that pawl does not perform.
func (s *Set) Listing(ctx context.Context, t *machine.Tool) (*tool.Listing, error) {
	if backend := s.backend(t); backend != nil {
		return backend.Listing(ctx, t)
	}
	return nil, nil
}

// Call refuses a tool that pawl does not perform.
func (s *Set) Call(ctx context.Context, c adapter.Call, done func(tool.Result)) {
	backend := s.backend(c.Tool)
	if backend == nil {
		done(tool.Result{End: tool.Refused, Error: fmt.Sprintf("pawl performs no tool of the kind %q", c.Tool.Kind)})
		return
	}
	backend.Call(ctx, c, done)
}

// Close closes each back end that has been used.
func (s *Set) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, backend := range s.backends {
		backend.Close()
	}
}
