package core

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A run, its live forks and all their children are a family, in which no write is made
// twice. Each write takes a key, made of its tool, its arguments, and how many identical
// writes its own run has made before. A run that has never been forked live has no family,
// and takes no such keys.

const writeDomain = "pawl/write/1"

// Family is the id of the run whose live forks this one shares its writes with, if any.
func (r *Run) Family() string { return r.family }

// isWrite leaves out a child, whose own calls are its writes.
func isWrite(t *machine.Tool) bool { return t.Effect != machine.Read && t.Machine == nil }

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)`)

// essence gives a write's arguments with each scalar as text, and without what would differ if
// a fork made the same write: the time, and the last digits of a fraction that the first
// semantics computed in binary. The names of members stay as they are, or two could become one.
func essence(v any) any {
	switch v := v.(type) {
	case map[string]any:
		members := make(map[string]any, len(v))
		for name, member := range v {
			members[name] = essence(member)
		}
		return members
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = essence(item)
		}
		return items
	case string:
		return timestamp.ReplaceAllString(v, "")
	case value.Decimal:
		if f, ok := value.NearestFloat(v); ok {
			if rounded, err := value.Number(strconv.FormatFloat(f, 'e', 14, 64)); err == nil {
				return asText(rounded)
			}
		}
	}
	return asText(v)
}

// nextWriteKey gives the key that a write would take, given those that its run holds.
func nextWriteKey(family string, t *machine.Tool, args map[string]any, held map[OnceKey]bool) OnceKey {
	digest := value.Sum(writeDomain, value.Canonical(essence(args))).String()
	for n := 1; ; n++ {
		if key := (OnceKey{Tool: t.Name, Key: digest + "." + strconv.Itoa(n), Family: family}); !held[key] {
			return key
		}
	}
}

//plant:sim fork-takes-no-write-keys false
func (r *Run) keysWrites(t *machine.Tool) bool { return r.family != "" && !r.inheriting && isWrite(t) }

// checkWriteKey refuses a write that another run of the family has made or begun.
func (s *step) checkWriteKey(t *machine.Tool, args map[string]any) *refusal {
	if s.keysWrites(t) && s.keyHeld(nextWriteKey(s.family, t, args, s.keys)) {
		return deniedBy(machine.ByOnce, fmt.Sprintf("the run %s, or a live fork of it, has already made or begun this call of %s", s.family, t.Name))
	}
	return nil
}

func (c *call) holdsWriteKey() bool {
	return slices.ContainsFunc(c.heldKeys, func(key OnceKey) bool { return key.Family != "" })
}

// takeWriteKey gives a write its key, unless it has one or the run has no family.
func (r *Run) takeWriteKey(c *call) {
	if r.keysWrites(c.tool) && !c.holdsWriteKey() {
		r.holdKey(c, nextWriteKey(r.family, c.tool, c.args, r.keys))
	}
}

// mayHaveWritten reports whether a call is a write that has begun, and is not known to have
// done nothing.
func (c *call) mayHaveWritten() bool {
	if c.in(phaseSettled) {
		return isWrite(c.tool) && (c.settled.Status == Succeeded || c.settled.Status == Unknown)
	}
	return isWrite(c.tool) && (c.mayHaveRun || c.in(phaseRunning))
}

// MayHaveWritten reports whether the call with that id, or its child, has begun a write that
// is not known to have done nothing.
func (r *Run) MayHaveWritten(id string) bool {
	c := r.ledger.byID[id]
	return c != nil && (c.mayHaveWritten() || c.child != nil || c.childWrote)
}

// WriteKeys gives the keys that the run's writes have in a family. It is for a run that has
// ended, and so can no longer take them itself.
// made says which calls count.
func (r *Run) WriteKeys(family string, made func(id string) bool) (keys []OnceKey) {
	held := map[OnceKey]bool{}
	for _, c := range r.ledger.listed {
		if c.mayHaveWritten() && made(c.id) {
			key := nextWriteKey(family, c.tool, c.args, held)
			keys, held[key] = append(keys, key), true
		}
	}
	return keys
}

// share makes the run one of a family, and takes the keys of the writes that it has begun.
func (s *step) share(family string) {
	if s.family != "" {
		return
	}
	s.emit(Event{Kind: EventShare, Name: family})
	for _, c := range s.ledger.listed {
		for _, key := range c.heldKeys {
			if key.Family != "" && !s.takenInStore(key) {
				//plant:sim unfinished-source-not-shared skip
				s.TakeKeys = append(s.TakeKeys, key)
			}
		}
	}
}

func (r *Run) applyShare(e *Event) {
	r.family = e.Name
	for _, c := range r.ledger.listed {
		if c.mayHaveWritten() {
			r.takeWriteKey(c)
		}
	}
}
