package machine

import (
	"slices"
	"time"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/expr"
)

// Listens reports whether some state takes calls from an outside agent.
func (m *Machine) Listens() bool {
	return slices.ContainsFunc(m.Order, func(s *State) bool { return s.Work == Listen })
}

// sessionCalls is how many calls, and how many refusals, a coding agent's session may have.
const sessionCalls = 1_000_000

// sessionBudget raises the limits that a file leaves at their defaults, which a day's work
// would reach. It does not if the file has claims, since those are proved within the defaults.
func sessionBudget(b Budget, root *node) Budget {
	if root.Get("claims") != nil {
		return b
	}
	for key, limit := range map[string]*int64{"steps": &b.Steps, "tool_calls": &b.ToolCalls} {
		if root.Get("budget").Get(key) == nil {
			*limit = sessionCalls
		}
	}
	return b
}

// OfCalls reports whether an outcome, caught by a listen state, is that of one of
// its calls. The others are the state's own.
func (o Outcome) OfCalls() bool { return o == Denied || o == Failed }

func (l *loader) declareListen(s *State, n *node) {
	if tools := n.Get("listen"); len(tools.Items) > 0 || tools.Kind != document.List {
		s.Tools = l.offered(tools, "listen")
	}
	s.Idle = l.duration(n.Get("idle"), "idle", 0, time.Millisecond)
}

// listenConcurrency lets an agent's calls run side by side, unless the state follows them.
func (l *loader) listenConcurrency(s *State, n *node) {
	s.FollowsCalls = l.semantics.AgentCallsBlock() || followsCalls(s)
	atOnce := int64(maxConcurrency)
	if s.FollowsCalls {
		atOnce = 1
	}
	s.Concurrency = int(l.count(n, "concurrency", atOnce, 1, maxConcurrency))
}

// followsCalls leaves out rules on `calls`, for which the gate orders each call by itself.
func followsCalls(s *State) bool {
	routes := slices.ContainsFunc(s.Next, func(r Route) bool { return r.If == nil || readsAny(r.If.Reads(), "calls", "last") })
	tools := slices.ContainsFunc(s.Tools, func(t *Tool) bool {
		return readsAny(slices.Concat(t.Bind.Reads(), t.Once.Reads()), "calls", "last") ||
			slices.ContainsFunc(t.Rules, func(r *Rule) bool { return readsAny(r.Require.Reads(), "last") })
	})
	return routes || tools || len(s.updated()) > 0 || s.Catch[Denied] != nil || s.Catch[Failed] != nil
}

func readsAny(reads []expr.Read, names ...string) bool {
	return slices.ContainsFunc(reads, func(read expr.Read) bool { return slices.Contains(names, read.Path[0]) })
}

// updated names the variables that the state changes.
func (s *State) updated() (names []string) {
	if s.Save != "" {
		names = append(names, s.Save)
	}
	for _, u := range slices.Concat(s.Set, s.Append, s.Merge) {
		names = append(names, u.Name)
	}
	return names
}

// Changes reports whether the state updates a variable that an expression reads.
func (s *State) Changes(e *expr.Expr) bool { return s.updatesAny(e.Reads()) }

func (s *State) updatesAny(reads []expr.Read) bool {
	return slices.ContainsFunc(s.updated(), func(name string) bool {
		return slices.ContainsFunc(reads, func(read expr.Read) bool {
			return read.Path[0] == "data" && (len(read.Path) == 1 || read.Path[1] == name)
		})
	})
}

// Feeds reports whether what the state's work brings can reach any of these reads.
func (s *State) Feeds(reads []expr.Read) bool {
	return s.updatesAny(reads) || slices.ContainsFunc(reads, func(read expr.Read) bool {
		return read.Path[0] == "last" || read.Path[0] == "signals" && s.Work == Listen
	})
}

// checkExternal reports a call that no outside agent would be there to perform.
func (l *loader) checkExternal(s *State) {
	for _, t := range s.Tools {
		if t.AsksClient() && s.Work != Listen {
			l.Addf(s.Pos, "%s stands for a request to a gateway's client; offer it under `listen`", t.Name)
		}
		if t.Kind == ExternalTool && s.Work != Listen && s.Work != Approve && s.Work != Act {
			l.Addf(s.Pos, "%s is external, so only an outside agent can call it; offer it under `listen`", t.Name)
		}
	}
	if s.Question == nil {
		return
	}
	for _, t := range s.Question.Tools {
		if t.Kind == ExternalTool {
			l.Addf(s.Pos, "%s is external, so pawl can't run it for a model; offer it under `listen`", t.Name)
		}
	}
}
