package core

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// What follows is for people who look for a run. No decision reads it.

const (
	maxLabelChars = 100
	maxWhyChars   = 300
	// maxKeyed is how many of the latest calls are remembered by their `once` keys.
	maxKeyed = 16
)

// setback is the latest work of a state that did not succeed, unless that state has succeeded since.
type setback struct {
	state  *machine.State
	denied bool
	words  string
	// outlasts says that later work has gone wrong too, which only cleaned up after this.
	outlasts bool
}

// noteSetback applies an outcome event.
func (r *Run) noteSetback(e *Event) {
	state := r.visit.state
	switch {
	case r.undoing != nil:
	case e.Outcome == machine.Succeeded:
		if r.setback.state == state {
			r.setback = setback{}
		}
	case r.setback.state != nil && r.setback.state != state && !leadsToSuccess(state):
		r.setback.outlasts = true
	case e.Outcome == machine.Denied && r.denial != "":
		r.setback = setback{state: state, denied: true, words: r.denial}
	default:
		r.setback = setback{state: state, words: state.Name + ": " + cmp.Or(e.Error, string(e.Outcome))}
	}
}

// leadsToSuccess reports whether a run in a state could still succeed.
func leadsToSuccess(from *machine.State) bool {
	seen := map[*machine.State]bool{from: true}
	for queue := []*machine.State{from}; len(queue) > 0; queue = queue[1:] {
		if queue[0].Success || queue[0].Work == machine.Handoff {
			return true
		}
		for _, e := range queue[0].Edges() {
			if !seen[e.To] {
				seen[e.To], queue = true, append(queue, e.To)
			}
		}
	}
	return false
}

// endDenial is why the run ended after a refused call, even if it has cleaned up since.
func (r *Run) endDenial() string {
	if r.denial == "" && r.setback.denied && r.end.Status == Failed {
		return r.setback.words
	}
	return r.denial
}

// Why says what made an ended run fail, or who cancelled it.
func (r *Run) Why() string {
	switch {
	case r.end == nil || r.end.Status == Succeeded:
		return ""
	case r.end.Status == Cancelled:
		return r.cancelledBy
	case r.setback.outlasts:
		return text.Clip(r.setback.words, maxWhyChars)
	case r.end.Outcome == "" || r.end.Outcome == machine.Denied:
		return text.Clip(cmp.Or(r.endDenial(), r.setback.words, r.endError()), maxWhyChars)
	case r.setback.state != nil && r.setback.state == r.State():
		return text.Clip(r.setback.words, maxWhyChars)
	}
	return text.Clip(r.endError(), maxWhyChars)
}

// Labels gives those of the machine's labels that have a value now.
func (r *Run) Labels() (labels map[string]string) {
	if r.origin == nil || len(r.m.Labels) == 0 {
		return nil
	}
	labels = map[string]string{}
	for name, template := range r.m.Labels {
		v, err := template.Eval(r.vars)
		if err != nil || v == nil || v == "" {
			continue
		}
		words, isText := v.(string)
		if !isText {
			words = string(value.Canonical(v))
		}
		labels[name] = text.Clip(words, maxLabelChars)
	}
	return labels
}

// KeyedCall is a call with a `once` key that a person was asked about, or that was undone. A
// later call may want the same key.
type KeyedCall struct {
	Key OnceKey
	// Fate says what became of it, and is empty while it is open.
	Fate string
	call *call
}

func (r *Run) noteKeyed(c *call, fate string) {
	if c == nil || c.onceIdentity == (OnceKey{}) {
		return
	}
	r.keyed = slices.DeleteFunc(r.keyed, func(k KeyedCall) bool { return k.call == c })
	r.keyed = append(r.keyed[max(len(r.keyed)+1-maxKeyed, 0):], KeyedCall{c.onceIdentity, fate, c})
}

// KeyedCalls lists the latest such calls.
func (r *Run) KeyedCalls() []KeyedCall {
	calls := slices.Clone(r.keyed)
	for i, k := range calls {
		if end := k.call.settled; k.Fate == "" && end != nil && end.Outcome == machine.Succeeded {
			calls[i].Fate = "was made"
		} else if k.Fate == "" && end != nil {
			calls[i].Fate = "came to nothing: " + cmp.Or(end.Error, string(end.Outcome))
		}
	}
	return calls
}

// saying adds a person's note to what they did.
func saying(did string, in *Input) string {
	if did += " by " + in.By.ID; in.Note != "" {
		did += ": " + in.Note
	}
	return text.Clip(did, maxWhyChars)
}

// LatestCalls gives the last of what expressions read as `calls`, and how many come before those.
func (r *Run) LatestCalls(most int) (calls []any, earlier int) {
	earlier = max(len(r.ledger.entries)-most, 0)
	return r.ledger.entries[earlier:], earlier
}
