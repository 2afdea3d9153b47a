package core

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// OnceKey is something that only one call in a store may hold.
type OnceKey struct {
	Tool string `json:"tool"`
	// Key is the value of the tool's `once`, as canonical JSON.
	Key string `json:"key"`
	// Family is set instead for a key that stands for one write of a run and its live
	// forks. It is that run's id. See family.go.
	Family string `json:"family,omitzero"`
}

// Plain gives the form in which keys are compared and stored: every number and boolean is
// text, so that order 42 and order "42" are one order.
func (k OnceKey) Plain() OnceKey {
	//plant:sim once-key-keeps-its-type false
	if v, err := value.Parse([]byte(k.Key)); err == nil && k.Family == "" {
		k.Key = string(value.Canonical(asText(v)))
	}
	return k
}

func asText(v any) any {
	return value.Rewrite(v, func(scalar any) any {
		if scalar == nil {
			return nil
		} else if _, isNumber := value.NumberText(scalar); isNumber {
			return value.Plain(scalar)
		}
		return value.Text(scalar)
	})
}

// identity is what the run compares keys by.
func (r *Run) identity(key OnceKey) OnceKey {
	if r.semantics.TypedOnceKeys() {
		return key
	}
	return key.Plain()
}

// workOutOnceKey evaluates a call's `once` key, if its tool has one.
func (s *step) workOutOnceKey(p *proposal, history []any) *refusal {
	if p.tool.Once == nil {
		return nil
	}
	key, err := p.tool.Once.Eval(s.callVars(p, history))
	if err != nil {
		return denied("once: " + s.explain(err))
	}
	p.onceKey = &OnceKey{Tool: p.tool.Name, Key: string(value.Canonical(key))}
	return nil
}

// checkNewKeys refuses a new call whose key is held, or is wanted by another call of the run.
func (s *step) checkNewKeys(batch []*proposal) *refusal {
	var inBatch map[OnceKey]bool
	for _, p := range batch {
		if p.source == fromReconcile { // it is refused for having a key at all
			continue
		}
		if refused := s.checkWriteKey(p.tool, p.args); refused != nil {
			return refused.of(p)
		} else if p.onceKey == nil {
			continue
		}
		switch key := s.identity(*p.onceKey); {
		case p.amends != nil && p.amends.onceIdentity == key && p.amends.holds(*p.amends.onceKey):
		case s.keyHeld(*p.onceKey):
			return repeated(p.onceKey).of(p)
		case inBatch[key]:
			return deniedBy(machine.ByOnce, fmt.Sprintf("once: two of these calls have the key %s", p.onceKey.Key)).of(p)
		//plant:sim asked-twice-about-one-key false
		case !s.semantics.UnorderedChecks() && s.askedFor(key, p):
			return deniedBy(machine.ByOnce, fmt.Sprintf("once: people have already been asked about a call of %s with the key %s", p.tool.Name, p.onceKey.Key)).of(p)
		case len(batch) > 1 && inBatch == nil:
			inBatch = map[OnceKey]bool{key: true}
		case len(batch) > 1:
			inBatch[key] = true
		}
	}
	return nil
}

// askedFor reports whether another call of the run wants a key, and does not hold it only
// because it had to ask people. An agent that repeats a call joins its request instead.
func (r *Run) askedFor(key OnceKey, p *proposal) bool {
	wants := func(c *call) bool {
		return c != p.amends && c.onceKey != nil && c.onceKey.Tool == key.Tool && !c.in(phaseSettled) && c.onceIdentity == key
	}
	return r.visit.anyLive(wants) || slices.ContainsFunc(r.setAside, func(c *call) bool { return wants(c) && (p.amends != nil || !c.standsFor(p)) })
}

// checkKeys refuses an admitted call if another has taken a key that it still needs.
func (s *step) checkKeys(c *call) *refusal {
	if c.onceKey != nil && !c.holds(*c.onceKey) && s.keyHeld(*c.onceKey) {
		return repeated(c.onceKey)
	} else if c.holdsWriteKey() {
		return nil
	}
	return s.checkWriteKey(c.tool, c.args)
}

func repeated(key *OnceKey) *refusal {
	return deniedBy(machine.ByOnce, fmt.Sprintf("once: there has been a call of %s with the key %s", key.Tool, key.Key))
}

// keyHeld reports whether a call of any run holds a key.
func (s *step) keyHeld(key OnceKey) bool {
	identity := s.identity(key)
	if s.keys[identity] {
		return true
	}
	// The store still shows a key that this very step has freed.
	freed := slices.ContainsFunc(s.FreeKeys, func(other OnceKey) bool { return s.identity(other) == identity })
	return !freed && s.takenInStore(key)
}

func (c *call) holds(key OnceKey) bool { return slices.Contains(c.heldKeys, key) }

// takeOnceKey takes a call's `once` key, which the gate has just found free.
func (s *step) takeOnceKey(c *call) {
	if c.onceKey != nil && !c.holds(*c.onceKey) {
		s.emit(Event{Kind: EventTakeKey, ID: c.id})
	}
}

func (r *Run) holdKey(c *call, key OnceKey) {
	c.heldKeys, r.keys[r.identity(key)] = append(c.heldKeys, key), true
}

func (r *Run) freeKeys(c *call) {
	for _, key := range c.heldKeys {
		delete(r.keys, r.identity(key))
	}
	c.heldKeys = nil
}

// noteKeyChanges adds to the decision what an event did to a call's keys. An event only
// adds keys, or only frees them.
func (s *step) noteKeyChanges(before, after []OnceKey) {
	note := func(key OnceKey, to, opposite *[]OnceKey) {
		if i := slices.Index(*opposite, key); i >= 0 {
			*opposite = slices.Delete(*opposite, i, i+1)
		} else {
			*to = append(*to, key)
		}
	}
	if len(after) < len(before) {
		for _, key := range before {
			if !slices.Contains(after, key) {
				note(key, &s.FreeKeys, &s.TakeKeys)
			}
		}
		return
	}
	for _, key := range after[len(before):] {
		note(key, &s.TakeKeys, &s.FreeKeys)
	}
}
