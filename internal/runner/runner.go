// Package runner commits the core's records, performs the effects that they make
// due, and resumes runs after a stop. It decides nothing.
//
// It may import backend, evidence, core and all below those.
package runner

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/backend/room"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner/inforce"
)

// Runner drives runs. It is safe for use by many goroutines.
type Runner struct {
	// Room, unless nil, has runs that are borrowed take turns if they are large. DriversRoom does so for those that are driven.
	Room, DriversRoom *room.Room
	Store             journal.Store
	Host              *Host
	// Key gives the key that signs seals and erasures. It is called often, and only
	// to write. Nil suits a scratch store: the key then lasts as long as the process.
	Key func() (ed25519.PrivateKey, error)
	// Observe is pinned in each run that the runner starts, and in its descendants: the rules
	// and limits of their machines then only observe. It changes no other run.
	Observe bool
	// Watch, unless nil, is told of each record that the runner commits or finds
	// added, once it is durable.
	Watch func(run *Run, entry *core.Entry)
	// Past, unless nil, is told of the records that a run has already, when it
	// is resumed or decided on.
	Past func(run *Run, entry *core.Entry)
	// Observers measure what the runner does.
	Observers []Observer
	// Stopping, unless nil, is called when a driver whose context has ended
	// begins to wait for its writes.
	Stopping func()
	// StoreUnavailable, unless nil, is called when a driver begins to wait for its store.
	StoreUnavailable func(run journal.RunID, fault error)
	// Drain, unless zero, is how long such a driver waits, and it then waits for
	// reads and models too: dropping one would spend budget on it twice.
	Drain time.Duration
	// Scheduled says that a scheduler resumes each run when its time comes.
	Scheduled bool
	// StandIn, unless nil, may answer a call of a trial run in its tool's place.
	StandIn func(origin *core.Origin, e core.Effect) (tool.Result, bool)
	// Earlier, unless nil, adds to what a trial run finds in the store.
	Earlier EarlierRuns
	// Now replaces the clock. Sleep then passes a pause in which nothing is in flight.
	Now   func() time.Time
	Sleep func(time.Duration)
	// CallPrefix, unless nil, replaces the random start of a run's call ids.
	CallPrefix func(run string) string
	// FirstKeys is what [Runner.UpgradeKeys] found in the store.
	FirstKeys FirstKeys

	// InForce holds what it last read of the store's policy and pauses.
	InForce inforce.Cache

	machines  sync.Map // by value.Digest
	cache     cache
	kept      keptTools
	scopes    atomic.Pointer[scopeHistory]
	recent    recentTotals
	lastTotal atomic.Pointer[digestedTotal]
}

// EarlierRuns stands in for what other runs have done.
type EarlierRuns interface {
	KeyTaken(core.OnceKey) bool
	// Used gives their part of a limit's total, from a time on.
	Used(total core.Total, since int64) *apd.Decimal
}

// ErrStopped says that a driver's context ended first. The run can be resumed.
var ErrStopped = errors.New("stopped")

// recordLate records the result of a function that outlived its time-out. Its
// driver may be gone, so it starts nothing.
func (r *Runner) recordLate(id journal.RunID, e core.Effect, result tool.Result) {
	r.newPatience(context.Background(), id).recordLate(core.Input{Kind: core.InputResult, ID: e.ID, Attempt: e.Attempt, Result: &result})
}

func (r *Runner) now() time.Time {
	if r.Now != nil {
		return r.Now()
	}
	return time.Now()
}

func (r *Runner) callPrefix(run string) string {
	if r.CallPrefix != nil {
		return r.CallPrefix(run)
	}
	return randomName(16)
}

func randomName(length int) string { return strings.ToLower(rand.Text()[:length]) }

func badInput(format string, args ...any) error {
	return &core.BadInput{Err: fmt.Errorf(format, args...)}
}

func isBadInput(err error) bool {
	_, bad := errors.AsType[*core.BadInput](err)
	return bad
}
