package memstore_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl/internal/backend/store/storetest"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/sim/memstore"
)

func TestContract(t *testing.T) {
	for name, term := range map[string]time.Duration{"embedded": 0, "shared": time.Second} {
		t.Run(name, func(t *testing.T) {
			storetest.Run(t, func(*testing.T) func() (journal.Store, error) {
				disk := memstore.New(term)
				return func() (journal.Store, error) { return disk.Connect(), nil }
			})
		})
	}
}

func TestRestore(t *testing.T) {
	disk := memstore.New(0)
	storetest.RunRestore(t, storetest.Restorable{
		Connect: func() (journal.Store, error) { return disk.Connect(), nil },
		Backup: func() func() {
			backup := disk.Backup()
			return func() { disk.Restore(backup) }
		},
	})
}

func TestASilentHolderLosesItsLeaseOnlyToATaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := memstore.New(time.Second)
		holder, rival := disk.Connect().(memstore.Shared), disk.Connect()
		first := journal.Commit{Record: journal.Record{Run: "a"}, Summary: &journal.Summary{}}
		lease, err := holder.Create(t.Context(), journal.Run{ID: "a"}, nil, first)
		want := func(what string, err, want error) {
			if !errors.Is(err, want) {
				t.Fatalf("%s: got %v, want %v", what, err, want)
			}
		}
		want("creating", err, nil)
		time.Sleep(time.Hour)
		holder.Silence(true)
		time.Sleep(time.Second)
		_, err = rival.Acquire(t.Context(), "a")
		want("within the term", err, journal.ErrLeased)
		time.Sleep(time.Millisecond)
		want("expired but not taken", holder.Renew(t.Context(), lease), nil)
		_, err = rival.Acquire(t.Context(), "a")
		want("after the term", err, nil)
		want("taken", holder.Renew(t.Context(), lease), journal.ErrLeaseLost)
	})
}
