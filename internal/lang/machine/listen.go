package machine

import (
	"slices"
	"time"

	"github.com/pawl/pawl/internal/data/document"
)

// Listens reports whether some state takes calls from an outside agent.
func (m *Machine) Listens() bool {
	return slices.ContainsFunc(m.Order, func(s *State) bool { return s.Work == Listen })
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

// checkExternal reports a call that no outside agent would be there to perform.
func (l *loader) checkExternal(s *State) {
	for _, t := range s.Tools {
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
