package runner

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner/inforce"
	"github.com/pawl/pawl/internal/runner/token"
)

// lookup answers one step's questions from the store. If err is set afterwards, an answer
// may have been wrong, and the step's decision must not be committed.
type lookup struct {
	ctx context.Context
	run *Run
	in  *core.Input
	err error
	// names are those of [lookup.scopeNames], and unchanged the notes on which answers rely.
	names     []string
	unchanged []journal.Note
	// totals are those that the step was given. With afresh, each is read from the store.
	totals []seenTotal
	afresh bool
	// twins, unless nil, have followed the step's input.
	twins []*twin
	// wanted is what the run's waiting calls needed before the step, and newlyWanted is for
	// the notes that the step's commit has written.
	wanted      map[core.Want]bool
	newlyWanted []want
}

func (l *lookup) facts() core.Facts {
	return core.Facts{
		KeyTaken: l.keyTaken, OpenBreakers: l.openBreakers, ThrottledUntil: l.throttledUntil, Revoked: l.revoked,
		Used: l.usedRecently, LastToLeave: l.lastToLeave, InForce: l.inForce,
	}
}

func (l *lookup) answer(yes bool, err error) bool {
	l.err = errors.Join(l.err, err)
	return yes
}

func (l *lookup) keyTaken(key core.OnceKey) bool {
	if earlier := l.run.runner.Earlier; earlier != nil && l.run.Origin().Trial && earlier.KeyTaken(key) {
		return true
	}
	origin := l.run.Origin()
	if origin.Dry {
		return false
	}
	digests := l.presentDigests(key)
	for _, spelling := range l.spellings(key) {
		digests = append(digests, l.keyDigests(spelling)...)
	}
	if key.Family == "" && origin.Space == "" {
		for _, scope := range l.scopeNames() {
			digests = append(digests, l.run.runner.addedDigest(key.Plain(), scope))
		}
	}
	return slices.ContainsFunc(digests, func(digest value.Digest) bool {
		return l.run.taking[digest] || l.answer(l.run.runner.Store.KeyTaken(l.ctx, digest))
	})
}

func (l *lookup) openBreakers() []string {
	open, err := l.run.openBreakers(l.ctx, l.in)
	l.err = errors.Join(l.err, err)
	return open
}

func (l *lookup) inForce() *core.InForce {
	maxAge := inforce.MaxAge
	if l.run.Held() != "" { // It has been woken for a change that this process may not have read.
		maxAge = 0
	}
	now, err := l.run.lookUpInForce(l.ctx, l.run.Origin(), maxAge)
	l.err = errors.Join(l.err, err)
	return now
}

func (l *lookup) revoked(p core.Person) bool {
	return l.answer(token.Revoked(l.ctx, l.run.runner.Store, p))
}

// keyedDigest is how a store holds a key. It is keyed, so that the key stays taken after its
// text is erased, and the store does not give that text away.
func (r *Runner) keyedDigest(key any, space string) value.Digest {
	mac := hmac.New(sha256.New, r.Store.OnceSecret())
	mac.Write(value.Canonical(key))
	mac.Write([]byte(space))
	return value.Digest(mac.Sum(nil))
}

// keyDigests gives a `once` key as the store holds it under each of some scopes.
func (r *Runner) keyDigests(key core.OnceKey, scopes []string, space string) []value.Digest {
	digests := make([]value.Digest, len(scopes))
	for i, scope := range scopes {
		digests[i] = r.keyedDigest([]any{scope, key.Tool, key.Key}, space)
	}
	return digests
}

// writeDigest is how the store holds the key of a family's write, in which scopes have no part.
func (run *Run) writeDigest(key core.OnceKey) value.Digest {
	return run.runner.keyedDigest([]any{run.Machine().Name, key.Tool, key.Key, key.Family}, run.Origin().Space)
}

// keyDigests gives every digest of one spelling of a key. A call takes them all, so that it meets
// in the store a call of any run that shares one of its scopes.
func (l *lookup) keyDigests(key core.OnceKey) []value.Digest {
	if key.Family != "" {
		return []value.Digest{l.run.writeDigest(key)}
	}
	return l.run.runner.keyDigests(key, l.scopeNames(), l.run.Origin().Space)
}

// addTo gives a commit all that its decision changes, or relies on, beyond its own run.
func (l *lookup) addTo(c *journal.Commit, d *core.Decision) error {
	// Other machines of a scope must know of this one's past even before it takes anything.
	if m := l.run.Machine(); c.Record.Seq == 0 && (m.Scope != m.Name || len(m.Limits) > 0) {
		l.scopeNames()
	}
	c.TakeKeys, c.FreeKeys = l.keyChanges(d)
	c.Reservations = l.reservations(d)
	c.Notes, l.newlyWanted = l.wantNotes(d)
	c.Unchanged = l.unchanged
	return l.err
}

// keyChanges gives the keys that a decision takes and frees, as the store holds them.
func (l *lookup) keyChanges(d *core.Decision) (take, free []value.Digest) {
	if l.run.Origin().Dry {
		return nil, nil
	}
	for _, key := range d.TakeKeys {
		//plant:sim once-key-not-stored skip
		take = append(take, l.keyDigests(key.Plain())...)
		take = append(take, l.presentDigests(key)...)
	}
	for _, key := range d.FreeKeys {
		free = append(free, l.keyDigests(key.Plain())...)
		free = append(free, l.presentDigests(key)...)
		if key != key.Plain() { // The run may have taken it under the first semantics, as written.
			free = append(free, l.keyDigests(key)...)
		}
	}
	return take, free
}
