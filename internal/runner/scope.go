package runner

import (
	"context"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Keys and totals are stored under the name of a scope. What was taken under a machine's own
// name, or in a scope that it had earlier, must still hold. So the store has one note with the
// scopes that each machine has had, and a run looks under every name that leads to its own.
//
// A runner keeps a copy of the note, and each commit that relies on the copy says so. If a machine
// has joined a scope meanwhile, the commit fails, and its input is decided again.

const scopesTopic = "scopes"

// scopeHistory is one reading of the note. It is never changed.
type scopeHistory struct {
	note []byte
	// byMachine lists the scopes that each machine has named, oldest first. A machine with limits
	// is there even if it has named none, so that its limits can be listed.
	byMachine map[string][]string
}

func parseScopes(note []byte) (*scopeHistory, error) {
	h := &scopeHistory{note: note, byMachine: map[string][]string{}}
	if len(note) == 0 {
		return h, nil
	}
	return h, value.Unmarshal(note, &h.byMachine)
}

func (h *scopeHistory) has(m *machine.Machine) bool {
	scopes, listed := h.byMachine[m.Name]
	if m.Scope == m.Name {
		return listed || len(m.Limits) == 0
	}
	return slices.Contains(scopes, m.Scope)
}

// names lists those under which a machine's keys and totals may lie, its scope first. They
// include scopes that it named later, which bind a run that is pinned to an older definition.
func (h *scopeHistory) names(m *machine.Machine) []string {
	names := []string{m.Scope}
	add := func(name string, scopes []string) {
		for _, name := range append([]string{name}, scopes...) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	//plant:sim later-scope-overlooked skip
	add(m.Name, h.byMachine[m.Name])
	for i := 0; i < len(names); i++ {
		for member, scopes := range h.byMachine {
			if joined := slices.Index(scopes, names[i]); joined >= 0 {
				add(member, scopes[:joined])
			}
		}
	}
	slices.Sort(names[1:])
	return names
}

// members lists the machines that may have taken something under some names.
func (h *scopeHistory) members(names []string) (machines []string) {
	for member, scopes := range h.byMachine {
		if slices.Contains(names, member) || slices.ContainsFunc(scopes, func(scope string) bool { return slices.Contains(names, scope) }) {
			machines = append(machines, member)
		}
	}
	slices.Sort(machines)
	return machines
}

func (r *Runner) readScopes(ctx context.Context) (*scopeHistory, error) {
	note, err := journal.ReadNote(ctx, r.Store, scopesTopic, "")
	if err != nil {
		return nil, err
	}
	h, err := parseScopes(note)
	if err == nil {
		r.scopes.Store(h)
	}
	return h, err
}

// ForgetScopes drops the runner's copy of the note, which may be out of date, and the digests that it has made under them.
func (r *Runner) ForgetScopes() {
	r.scopes.Store(nil)
	r.lastTotal.Store(nil)
}

// joinScope gives a history that has a machine's scope in it.
func (r *Runner) joinScope(ctx context.Context, m *machine.Machine) (h *scopeHistory, err error) {
	if h = r.scopes.Load(); h == nil || !h.has(m) {
		h, err = r.readScopes(ctx)
	}
	if err != nil || h.has(m) {
		return h, err
	}
	err = r.Store.ChangeNote(ctx, scopesTopic, "", func(old []byte) []byte {
		h, err := parseScopes(old)
		if err != nil || h.has(m) {
			return old
		}
		scopes := h.byMachine[m.Name]
		if m.Scope != m.Name {
			scopes = append(scopes, m.Scope)
		}
		h.byMachine[m.Name] = scopes
		return value.Canonical(h.byMachine)
	})
	if err != nil {
		return nil, err
	}
	return r.readScopes(ctx)
}

// scopeNames gives the names under which the run's keys and totals lie. A run in a space of
// its own has no past to look at.
func (l *lookup) scopeNames() []string {
	m := l.run.Machine()
	if l.names != nil {
		return l.names
	}
	l.names = []string{m.Scope}
	if o := l.run.Origin(); o.Space != "" || o.Dry {
		return l.names
	}
	h, err := l.run.runner.joinScope(l.ctx, m)
	if l.answer(err == nil, err) {
		l.names, l.unchanged = h.names(m), append(l.unchanged, journal.Note{Topic: scopesTopic, Value: h.note})
	}
	return l.names
}

// HeldByOthers reports whether a `once` key is taken by other than a machine's own runs: by `once add`, or
// with shared set, in the scope that it names. It changes nothing.
func (r *Runner) HeldByOthers(ctx context.Context, m *machine.Machine, key core.OnceKey, shared bool) (bool, error) {
	key = key.Plain()
	digests := []value.Digest{r.addedDigest(key, m.Name), r.addedDigest(key, m.Scope)}
	if shared {
		digests = append(digests, r.keyDigests(key, []string{m.Scope}, "")...)
	}
	for _, digest := range digests {
		if taken, err := r.Store.KeyTaken(ctx, digest); taken || err != nil {
			return taken, err
		}
	}
	return false, nil
}

// UsedInScope gives what a total of a scope holds of the amounts that were taken between two times.
func (r *Runner) UsedInScope(ctx context.Context, scope string, total core.Total, since, until int64) (*apd.Decimal, error) {
	keys := r.totalDigests(total, []string{scope}, "")
	used, err := r.reserved(ctx, keys, since)
	if err != nil {
		return nil, err
	}
	later, err := r.reserved(ctx, keys, until+1)
	if err == nil {
		_, err = apd.BaseContext.Sub(used, used, later)
	}
	return used, err
}
