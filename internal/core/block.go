package core

import (
	"github.com/pawl/pawl/internal/lang/machine"
)

// A blocked run starts nothing, and waits with the reason on record. If a host lacked
// something that the run needs, the next driver that has it unblocks the run. If its
// definition is refused, it stays blocked until it is cancelled.

// Blocked says why the run can't go on, if it can't, and whether a cancel is the only way out.
func (r *Run) Blocked() (reason string, forGood bool) {
	if r.end != nil || r.cancelling {
		return "", false
	}
	return r.blocked, r.refusedDefinition()
}

func (r *Run) isBlocked() bool {
	reason, _ := r.Blocked()
	return reason != ""
}

func (s *step) block(reason string) {
	if reason != s.blocked && !s.cancelling && !s.refusedDefinition() {
		s.emit(Event{Kind: EventBlock, Reason: reason})
	}
}

func (s *step) unblock() {
	if s.blocked != "" && !s.refusedDefinition() {
		s.emit(Event{Kind: EventUnblock})
	}
}

// moveTo has the run go on in another folder. The programs there may not be those that
// people had in mind, so their unused approvals of such calls are withdrawn.
func (s *step) moveTo(dir string) {
	if dir == s.origin.Dir {
		return
	}
	s.emit(Event{Kind: EventMove, Name: dir})
	for _, q := range s.unusedRequests() {
		if len(q.voters) > 0 && usesFolder(q.call.tool) {
			s.emit(Event{Kind: EventWithdraw, Request: q.id})
		}
	}
}

// usesFolder reports whether what a tool does can depend on the run's folder.
func usesFolder(t *machine.Tool) bool {
	return t.Kind != machine.HTTPTool && t.Kind != machine.ExternalTool && (t.MCP == nil || t.MCP.URL == "")
}

func (r *Run) applyMove(e *Event) {
	origin := *r.origin
	origin.Dir, r.origin = e.Name, &origin
}
