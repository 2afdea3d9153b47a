package runner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// keysAtOnce bounds a commit of added keys, so that runs are not held up behind it.
const keysAtOnce = 5000

// AddedKeys counts distinct keys: those that were free, and those that were not.
type AddedKeys struct {
	Added   int `json:"added" doc:"How many were free, and are now taken."`
	Already int `json:"already" doc:"How many were taken before."`
}

// OnceTool finds a tool that has a `once` key.
func OnceTool(m *machine.Machine, name string) (*machine.Tool, error) {
	switch t := m.Tools[name]; {
	case t == nil:
		return nil, badInput("the machine %s has no tool %q%s", m.Name, text.Clip(name, 100), text.Hint(name, slices.Sorted(maps.Keys(m.Tools))))
	case t.Once == nil:
		return nil, badInput("the tool %s has no `once`, so no key would stop a call; give it one first", name)
	default:
		return t, nil
	}
}

// AddKeys takes a tool's `once` keys for work that no run did, and withdraws the requests that
// want them. Each is as [machine.Tool.OnceKeyOf] takes it, and none is added unless all are.
// Nothing frees them again. After a failure it is safe to repeat.
func (r *Runner) AddKeys(ctx context.Context, m *machine.Machine, tool string, given []any) (counts AddedKeys, err error) {
	t, err := OnceTool(m, tool)
	if err != nil {
		return counts, err
	}
	keys, untidy := make(map[core.OnceKey]bool, len(given)), []core.OnceKey(nil)
	plain := func(key any) core.OnceKey { return core.OnceKey{Tool: tool, Key: string(value.Canonical(key))}.Plain() }
	for i, v := range given {
		key, err := t.OnceKeyOf(v)
		if err != nil {
			return counts, badInput("key %d: %w", i+1, err)
		}
		tidied := value.Rewrite(key, tidy)
		keys[plain(tidied)] = true
		if !value.Equal(tidied, key) {
			untidy = append(untidy, plain(key))
		}
	}
	r.ForgetScopes()
	h, err := r.joinScope(ctx, m)
	if err != nil {
		return counts, err
	}
	for some := range slices.Chunk(untidy, keysAtOnce) {
		if _, err := r.addKeys(ctx, some, h.names(m)); err != nil {
			return counts, err
		}
	}
	for some := range slices.Chunk(slices.Collect(maps.Keys(keys)), keysAtOnce) {
		added, err := r.addKeys(ctx, some, h.names(m))
		if err != nil {
			return counts, err
		}
		counts.Added, counts.Already = counts.Added+added, counts.Already+len(some)-added
	}
	return counts, errors.Join(r.RecheckWaiting(ctx), r.recheckFirstRuns(ctx, m))
}

// tidy takes out of text what exports add to it, and nobody sees. A key is added both so and as
// it was written: to miss the one that was meant would let its work be done again.
func tidy(scalar any) any {
	if written, isText := scalar.(string); isText {
		return norm.NFC.String(strings.TrimSpace(strings.ReplaceAll(written, "\u00a0", " ")))
	}
	return scalar
}

// addedDigest marks a key as added. A run may hold the key's own digest at that moment, and
// free it later.
func (r *Runner) addedDigest(key core.OnceKey, scope string) value.Digest {
	return r.keyedDigest(map[string]any{"added": key.Key, "tool": key.Tool, "scope": scope}, "")
}

func (r *Runner) addKeys(ctx context.Context, keys []core.OnceKey, scopes []string) (added int, err error) {
	var own, rest []value.Digest
	for _, key := range keys {
		digests := r.keyDigests(key, scopes, "")
		own, rest = append(own, digests[0]), append(rest, digests[1:]...)
		for _, scope := range scopes {
			rest = append(rest, r.addedDigest(key, scope))
		}
	}
	if _, err := r.Store.AddKeys(ctx, rest); err != nil {
		return 0, err
	}
	return r.Store.AddKeys(ctx, own)
}

// recheckFirstRuns rechecks the waiting runs that an earlier release left, which have no notes
// of what they want.
func (r *Runner) recheckFirstRuns(ctx context.Context, m *machine.Machine) error {
	waiting, err := r.Store.Runs(ctx, journal.Filter{Machine: m.Name, NeedsPerson: true})
	for _, info := range waiting {
		// A run that can't be read can't be approved either.
		if run, unread := r.load(ctx, info.ID, nil); unread == nil && run.Upgrade() != nil {
			err = errors.Join(err, r.Recheck(ctx, info.ID))
		}
	}
	return errors.Join(err, ctx.Err())
}
