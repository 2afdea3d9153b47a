package machine

import (
	"regexp"
	"slices"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
)

const (
	defaultTurnCalls = 100
	maxTurnCalls     = 10_000
	defaultArgsBytes = 4 << 20
)

// wireName is what every provider accepts as a tool's name.
var wireName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// declareOffer reads an ask state's thread, and the tools that it offers.
func (l *loader) declareOffer(s *State, n *node) {
	q, tools := s.Question, n.Get("tools")
	s.Thread = l.name(n.Get("thread"), "thread")
	q.Tools = l.offered(tools, "tools")
	q.MaxCalls = int(l.count(n.Get("max_calls"), "max_calls", defaultTurnCalls, 1, maxTurnCalls))
	q.MaxArgsBytes = int(l.count(n.Get("max_args_bytes"), "max_args_bytes", defaultArgsBytes, 2, value.MaxBytes))
	for _, key := range []string{"max_calls", "max_args_bytes"} {
		if limit := n.Get(key); limit != nil && tools == nil {
			l.Addf(limit.Pos, "%s does nothing without tools; remove it", key)
		}
	}
	if limit := n.Get("max_result_chars"); limit != nil && n.Get("thread") == nil {
		l.Addf(limit.Pos, "max_result_chars does nothing without a thread; remove it")
	}
	switch {
	case tools == nil:
	case n.Get("thread") == nil:
		l.Addf(tools.Pos, "proposed calls wait in a thread for an `act` state; add `thread: NAME`")
	case n.Get("choose") != nil:
		l.Addf(tools.Pos, "a reply that proposes calls can't choose a state; route it with next, on size(last.calls)")
	}
}

func (l *loader) offered(n *node, key string) (tools []*Tool) {
	for _, item := range l.list(n, key) {
		switch t := l.tool(item); {
		case t == nil:
		case slices.Contains(tools, t):
			l.Addf(item.Pos, "%s lists %s twice; keep one", key, t.Name)
		case !wireName.MatchString(t.Name):
			l.Addf(item.Pos, "a model can't be offered %q; name the tool with 1 to 64 letters, digits, _ and -", t.Name)
		default:
			tools = append(tools, t)
			for _, name := range l.funcs[t.Func].Bind {
				if !slices.Contains(t.Bound, name) {
					l.Addf(item.Pos, "a model must not choose the %s of %s; give the tool `bind: {%[1]s: …}`", name, t.Name)
				}
			}
		}
	}
	return tools
}

// linkThreads gives each act state the tools that its thread may propose.
func (l *loader) linkThreads(states []document.Field) {
	threads := map[string]*[]*Tool{}
	for _, s := range l.m.Order {
		if s.Work == Ask && s.Thread == "" && len(s.Question.Tools) > 0 {
			return // Its want of a thread is reported, and would be again at the state that acts on it.
		} else if s.Work != Ask || s.Thread == "" {
			continue
		} else if threads[s.Thread] == nil {
			threads[s.Thread] = new([]*Tool)
		}
		*threads[s.Thread] = union(*threads[s.Thread], s.Question.Tools...)
	}
	for i, s := range l.m.Order {
		if s.Work != Act {
			continue
		}
		act := states[i].Value.Get("act")
		if tools := find(l.reader, act, "thread", threads); tools != nil {
			s.Thread, s.Tools = l.text(act, "act"), *tools
			if len(s.Tools) == 0 && l.Len() == 0 {
				l.Addf(act.Pos, "no state offers tools on the thread %s; add `tools` to one that asks on it", s.Thread)
			}
		}
	}
}

func union(tools []*Tool, more ...*Tool) []*Tool {
	for _, t := range more {
		if t != nil && !slices.Contains(tools, t) {
			tools = append(tools, t)
		}
	}
	return tools
}

// Offer gives the schema of a tool's arguments as a model is shown it: without
// those that are bound. listed is its server's, if it has one.
func (t *Tool) Offer(listed *document.Node) []byte {
	n := listed
	if t.Args != nil {
		n = t.Args.Source
	}
	if n == nil || n.Kind != document.Map {
		n = &node{Kind: document.Map}
	}
	if properties := n.Get("properties"); properties != nil {
		n = n.With("properties", properties.Without(t.Bound...))
	}
	if required := n.Get("required"); required != nil {
		n = n.With("required", &node{Kind: document.List, Items: slices.DeleteFunc(slices.Clone(required.Items), func(name *node) bool {
			return slices.Contains(t.Bound, value.Text(name.Scalar))
		})})
	}
	return n.With("type", &node{Scalar: "object"}).JSON()
}
