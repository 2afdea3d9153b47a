package examples_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/builtin/file"
	"github.com/pawl/pawl/examples"
	"github.com/pawl/pawl/internal/testing/must"
)

// stage is a fresh copy of an example, run on a fake clock and on a scripted model
// that keeps its requests.
type stage struct {
	*pawl.Runtime
	t       *testing.T
	dir     string
	elapsed atomic.Int64
	// during, if set, runs in each request. Its error is the request's.
	during func(ctx context.Context, role string) error

	mu      sync.Mutex
	replies cast
	asked   map[string][]pawl.Request
}

// cast holds each role's replies in order.
type cast map[string][]pawl.Reply

// roles are told apart by how their instructions start.
var roles = map[string]string{
	"You plan": "planner", "Reach the goal": "worker",
	"You assess": "supervisor", "You are the operations": "operations", "You are the risk": "risk",
}

func newStage(t *testing.T, example string, replies cast) *stage {
	t.Helper()
	s := &stage{t: t, dir: t.TempDir(), replies: replies, asked: map[string][]pawl.Request{}}
	files, err := fs.Sub(examples.FS, example)
	must.NoError(s.t, err)
	must.NoError(s.t, os.CopyFS(s.dir, files))
	s.Runtime, err = pawl.Open(t.Context(), pawl.Config{
		Store: filepath.Join(s.dir, "pawl.db"), Funcs: file.Funcs(), Models: map[string]pawl.Model{"go/scripted": s.answer},
		Now:   func() time.Time { return time.Unix(2e9, s.elapsed.Load()) },
		Sleep: s.pass,
	})
	must.NoError(s.t, err)
	t.Cleanup(func() { must.NoError(s.t, s.Close()) })
	return s
}

func (s *stage) pass(d time.Duration) { s.elapsed.Add(int64(d)) }

func (s *stage) answer(ctx context.Context, request pawl.Request) (reply pawl.Reply, err error) {
	var role string
	for start, name := range roles {
		if strings.HasPrefix(request.Instructions, start) {
			role = name
		}
	}
	s.mu.Lock()
	s.asked[role] = append(s.asked[role], request)
	s.mu.Unlock()
	if s.during != nil {
		if err := s.during(ctx, role); err != nil {
			return reply, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.replies[role]) == 0 {
		return reply, errors.New("no reply is left")
	}
	reply, s.replies[role] = s.replies[role][0], s.replies[role][1:]
	return reply, nil
}

// input gives a file of the example, with each old text replaced by the new one after it.
func (s *stage) input(name string, changes ...string) json.RawMessage {
	s.t.Helper()
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	must.NoError(s.t, err)
	changed := strings.NewReplacer(changes...).Replace(string(data))
	if len(changes) > 0 && changed == string(data) {
		s.t.Fatalf("%s has no %q", name, changes[0])
	}
	return json.RawMessage(changed)
}

func (s *stage) edit(name string, changes ...string) {
	s.t.Helper()
	must.NoError(s.t, os.WriteFile(filepath.Join(s.dir, name), s.input(name, changes...), 0o644))
}

func (s *stage) start(ctx context.Context, input any) (*pawl.Run, error) {
	s.t.Helper()
	m, err := s.Load(filepath.Join(s.dir, "machine.yaml"))
	must.NoError(s.t, err)
	return s.Run(ctx, m, pawl.Options{Input: input, Model: "go/scripted"})
}

func (s *stage) run(input any) *pawl.Run {
	s.t.Helper()
	run, err := s.start(s.t.Context(), input)
	must.NoError(s.t, err)
	return run
}

// received is all the text of a role's requests.
func (s *stage) received(role string) string {
	var all strings.Builder
	for _, r := range s.asked[role] {
		fmt.Fprintf(&all, "%s %v %s %s\n", r.Instructions, r.Messages, r.Tools, r.Output)
	}
	return all.String()
}

func says(text string) pawl.Reply { return pawl.Reply{Text: text} }

// calls takes each tool's name, and then its arguments.
func calls(pairs ...string) (reply pawl.Reply) {
	for i := 0; i < len(pairs); i += 2 {
		reply.Calls = append(reply.Calls, pawl.ProposedCall{Name: pairs[i], Args: pairs[i+1]})
	}
	return reply
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.2000s", part, text)
		}
	}
}

func omits(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %.2000s", part, text)
		}
	}
}
