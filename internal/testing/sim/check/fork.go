package check

// A run, its live forks and all their descendants are a family. A fork's first records are
// its source's, and nothing in them runs again.

func (r *run) inheritFrom(source *run) {
	r.source, r.original, r.inheriting, source.forked = source, source, true, true
	r.proposed, r.replies = source.proposed, source.replies
}

// detach ends a fork's inheriting. It has none of its source's approvals, and has not begun
// what was in flight there.
func (r *run) detach() {
	r.inheriting, r.requests, r.ownAsks = false, nil, r.asks
	for _, call := range r.calls {
		call.resolutions = nil
		if call.open && !call.unknown {
			call.open, call.attempts = false, call.attempts[:len(call.attempts)-1]
		}
		if len(call.attempts) == 0 {
			call.source = nil
		}
	}
}

// checkFamily checks a write that has just taken effect. A machine may make the same write
// several times, so the family may make it as often as any one of its trees has begun it,
// counting what that tree inherited.
func (c *Checker) checkFamily(write *call) {
	original := write.run.original
	if !original.forked {
		return
	}
	if write.run.top != original {
		c.Reached["fork wrote"]++
	}
	var made []string
	begun, most := map[*run]int{}, 0
	for other := range c.allCalls {
		args := other.knownArgs()
		if other.run.original != original || !other.sameTool(write) || len(other.attempts) == 0 || args != nil && *args != *write.args {
			continue
		}
		begun[other.run.top]++
		most = max(most, begun[other.run.top])
		if other.wrote() {
			made = append(made, other.id)
		}
	}
	if len(made) > most {
		c.Failf(Recovered, "the family of %s made one write as each of %v", original.id, made)
	}
}
