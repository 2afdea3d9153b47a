package runner_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
)

// paused is a shared store whose process is held up after each commit, for longer
// than a lease is sure to last.
type paused struct {
	journal.Store
	journal.Shared
	renewal error
}

func (paused) Term() time.Duration { return 200 * time.Millisecond }

func (p paused) Renew(context.Context, journal.Lease) error { return p.renewal }

func (p paused) Append(ctx context.Context, c journal.Commit) error {
	defer time.Sleep(p.Term())
	return p.Store.Append(ctx, c)
}

func TestADriverThatWasHeldUpActsOnlyIfItStillHasItsLease(t *testing.T) {
	for renewal, want := range map[error]int{nil: 1, journal.ErrLeaseLost: 0} {
		synctest.Test(t, func(t *testing.T) {
			f := servicetest.New(t)
			id := f.Begin("pay", `{"cents": 1}`)
			f.Runner.Store = paused{Store: f.Runner.Store, renewal: renewal}
			if _, err := f.Runner.Resume(t.Context(), id); !errors.Is(err, renewal) || f.Ledger.Paid(id) != want {
				t.Errorf("with %v, it paid %d times and ended with %v", renewal, f.Ledger.Paid(id), err)
			}
		})
	}
}
