package core

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// A server that makes a request of a gateway's client is in the middle of a call, which waits
// for the answer. So that request can't wait for open calls to end. It starts beside them,
// whatever the state's concurrency, or it is refused.

// checkCanStartAtOnce refuses such a request if its verdict is not yet certain.
func (s *step) checkCanStartAtOnce(v *visit, p *proposal) *refusal {
	if !p.tool.AsksClient() {
		return nil
	}
	stale := len(s.unheard) > 0 && slices.ContainsFunc(s.rulebookOf(p.tool).enforced, func(r *machine.Rule) bool { return v.state.Changes(r.Require) })
	if stale || p.waitsFor != nil || s.verdictAwaitsOpenCalls(p) {
		return deniedOpenly("the request would have to wait, and the call that makes it is waiting for it").of(p)
	}
	return nil
}
