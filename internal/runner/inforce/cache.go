package inforce

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// MaxAge is how long a process goes by what it has read, counted from before the read. So once
// this long has passed since a change, no process decides without it.
const MaxAge = 100 * time.Millisecond

const maxProblemChars = 500

// Cache spares most steps a read of the store. It is safe for use by many goroutines, and its
// zero value is ready.
type Cache struct {
	latest atomic.Pointer[reading]
	texts  sync.Map // core.Source, by its hash
}

type reading struct {
	state *State
	began time.Time
}

// State gives what was in force at most maxAge ago. It is not to be changed.
func (c *Cache) State(ctx context.Context, store journal.Store, maxAge time.Duration) (*State, error) {
	//plant:sim policy-read-once true 2/2
	if latest := c.latest.Load(); latest != nil && time.Since(latest.began) < maxAge {
		return latest.state, nil
	}
	began := time.Now()
	state, err := Read(ctx, store)
	if err == nil {
		c.latest.Store(&reading{state, began})
	}
	return state, err
}

// Source gives the policy or the definition that a change put in force, as a run records it.
func (c *Cache) Source(ctx context.Context, store journal.Store, from machine.From, change *Change) (source core.Source, err error) {
	if known, ok := c.texts.Load(change.Hash); ok {
		source = known.(core.Source)
	} else {
		definition, err := journal.ReadNote(ctx, store, textTopic, change.Hash.String())
		if err != nil {
			return source, err
		}
		source = core.Source{Hash: change.Hash, Text: string(definition)}
		// Another release may load what this one can't, so a refusal is recorded as an input.
		if _, err := machine.Beside(from, source.Text, semantics.Present); err != nil {
			source.Text, source.Problem = "", text.Clip(err.Error(), maxProblemChars)
		}
		c.texts.Store(change.Hash, source)
	}
	source.By, source.At = change.By.ID, change.At.UnixMilli()
	return source, nil
}
