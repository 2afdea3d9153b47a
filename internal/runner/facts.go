package runner

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/runner/token"
)

// lookup answers one step's questions from the store. If err is set afterwards, an answer
// may have been wrong, and the step's decision must not be committed.
type lookup struct {
	ctx context.Context
	run *Run
	in  *core.Input
	err error
}

func (l *lookup) facts() core.Facts {
	return core.Facts{KeyTaken: l.keyTaken, OpenBreakers: l.openBreakers, Revoked: l.revoked}
}

func (l *lookup) answer(yes bool, err error) bool {
	l.err = errors.Join(l.err, err)
	return yes
}

func (l *lookup) keyTaken(key core.OnceKey) bool {
	return !l.run.Origin().Dry && slices.ContainsFunc(l.run.spellings(key), func(spelling core.OnceKey) bool {
		digest := l.run.digest(spelling)
		return l.run.taking[digest] || l.answer(l.run.runner.Store.KeyTaken(l.ctx, digest))
	})
}

func (l *lookup) openBreakers() []string {
	open, err := l.run.openBreakers(l.ctx, l.in)
	l.err = errors.Join(l.err, err)
	return open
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

func (run *Run) digest(key core.OnceKey) value.Digest {
	parts := []any{run.Machine().Name, key.Tool, key.Key}
	if key.Family != "" {
		parts = append(parts, key.Family)
	}
	return run.runner.keyedDigest(parts, run.Origin().Space)
}

// keyChanges gives the keys that a decision takes and frees, as the store holds them.
func (run *Run) keyChanges(d *core.Decision) (take, free []value.Digest) {
	if run.Origin().Dry {
		return nil, nil
	}
	for _, key := range d.TakeKeys {
		//plant:sim once-key-not-stored skip
		take = append(take, run.digest(key.Plain()))
		take = append(take, run.roundedKeys(key)...)
	}
	for _, key := range d.FreeKeys {
		free = append(free, run.digest(key.Plain()))
		free = append(free, run.roundedKeys(key)...)
		if key != key.Plain() { // The run may have taken it under the first semantics, as written.
			free = append(free, run.digest(key))
		}
	}
	return take, free
}
