package transcript

// pairing gives each result to its call. Ids may repeat or be missing, so they only
// narrow the choice, and the first call that is left has the result.
//
// A round is the calls made with no result or user's message between them. An id
// that a new round uses again no longer names the older calls.
type pairing struct {
	round *round
	// closed says that the next call begins a round.
	closed bool
	byID   map[string]*round
	// unplaced are the results that no id placed. They wait until every id has had its turn.
	unplaced []unplacedResult
	calls    []*Call
}

// round lists its calls in order, under each way in which a result may ask for one.
type round map[lookup][]*Call

// lookup picks calls: all, or those with an id, which may be empty. A tool narrows either.
type lookup struct {
	all      bool
	id, tool string
}

type unplacedResult struct {
	round  *round
	lookup lookup
	result *Result
	// after is how many calls came before it.
	after int
}

func (p *pairing) call(c *Call) {
	if p.round == nil {
		p.byID = map[string]*round{}
	}
	if p.round == nil || p.closed {
		p.round, p.closed = &round{}, false
	}
	p.byID[c.id], c.round, p.calls = p.round, p.round, append(p.calls, c)
	r := *p.round
	for _, key := range []lookup{{id: c.id}, {id: c.id, tool: c.Tool}, {all: true}, {all: true, tool: c.Tool}} {
		r[key] = append(r[key], c)
	}
}

func (p *pairing) result(id, tool string, result *Result) {
	p.closed = true
	if id == "" || !p.byID[id].assign(lookup{id: id, tool: tool}, result) {
		// With an id of its own, it can be only that of a call which has none.
		p.unplaced = append(p.unplaced, unplacedResult{p.round, lookup{all: id == "", tool: tool}, result, len(p.calls)})
	}
}

// finish places the loose results, and counts those that answer no call.
func (p *pairing) finish() (orphans int) {
	for _, l := range p.unplaced {
		if l.round.assign(l.lookup, l.result) {
			continue
		}
		if orphans++; l.after < len(p.calls) {
			p.calls[l.after].AfterUnread = true
		}
	}
	return orphans
}

// assign hands a result to the first call that has none, of the same tool if it can.
func (r *round) assign(key lookup, result *Result) bool {
	if r == nil {
		return false
	}
	for _, key := range []lookup{key, {all: key.all, id: key.id}} {
		for len((*r)[key]) > 0 {
			c := (*r)[key][0]
			(*r)[key] = (*r)[key][1:]
			if c.Result == nil {
				c.Result = result
				return true
			}
		}
	}
	return false
}
