package notice

import (
	"context"
	"time"

	"github.com/pawl/pawl/internal/journal"
)

// subscriptions has a note for each machine whose notices are wanted, which says
// when a server last wanted them. It outlives that server, so that what happens
// while none is up is sent later.
const subscriptions = "subscriptions"

// Subscribe makes every process that uses the store write a machine's notices.
func Subscribe(ctx context.Context, store journal.Store, machine string, now time.Time) error {
	return put(ctx, store, journal.Note{Topic: subscriptions, Key: machine, Value: now.UTC().AppendFormat(nil, time.RFC3339Nano)})
}

// Unsubscribe stops that, unless it was asked for after a time. The outbox stays.
func Unsubscribe(ctx context.Context, store journal.Store, machine string, unlessAfter time.Time) (stopped bool, err error) {
	stale := func(note []byte) bool {
		at, _ := time.Parse(time.RFC3339Nano, string(note))
		return len(note) > 0 && !at.After(unlessAfter)
	}
	if note, err := journal.ReadNote(ctx, store, subscriptions, machine); !stale(note) {
		return false, err
	}
	err = store.ChangeNote(ctx, subscriptions, machine, func(old []byte) []byte {
		if stopped = stale(old); stopped {
			return nil
		}
		return old
	})
	return stopped && err == nil, err
}
