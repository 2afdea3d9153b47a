package core

import (
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// AdoptDigest gives a request the digest that it has in the original, of which r is a
// second deciding under another definition. A digest names the definition, so a recorded
// signature could not be checked otherwise. It is not for a run that is committed.
func (r *Run) AdoptDigest(original *Run, request string) {
	if own, signed := r.requests[request], original.requests[request]; own != nil && signed != nil {
		own.digest = signed.digest
	}
}

// OnceKeyUnder gives the key that one of the run's calls would have as a call of another
// definition's tool, if that has a `once` which can be evaluated.
func (r *Run) OnceKeyUnder(t *machine.Tool, id string) (OnceKey, bool) {
	c := r.ledger.byID[id]
	if t == nil || t.Once == nil || c == nil {
		return OnceKey{}, false
	}
	key, err := t.Once.Eval(r.callVars(&proposal{tool: t, args: c.args}, r.history(c)))
	return OnceKey{Tool: t.Name, Key: string(value.Canonical(key))}, err == nil
}
