package postgres

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/pawl/pawl/internal/backend/store/mark"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// A group ends when it reaches either of these.
const (
	maxGroupChanges = 256
	maxGroupBytes   = 16 << 20
)

// closeWithin bounds the freeing of leases, which would expire anyway.
const closeWithin = 3 * time.Second

type request struct {
	*change
	outcome int64
	err     error
	done    chan struct{}
}

// writer commits changes in groups, one group at a time. The database keeps the
// outcomes of each writer's latest, so a group is safe to send again.
type writer struct {
	store *Store
	// mu is held for reading by each caller, so that close waits for them.
	mu      sync.RWMutex
	closed  bool
	queue   chan *request
	stopped chan struct{}

	// These belong to the goroutine.
	id    string
	batch int64
	// mayHoldLeases says that it may have taken a lease.
	mayHoldLeases bool
}

func startWriter(s *Store) *writer {
	w := &writer{store: s, id: rand.Text(), queue: make(chan *request, maxGroupChanges), stopped: make(chan struct{})}
	go w.run()
	return w
}

// do returns once the change is on disk, or has failed. It looks at ctx only before it begins.
func (w *writer) do(ctx context.Context, c *change) (epoch int64, err error) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	switch {
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case w.closed:
		return 0, errClosed
	}
	r := &request{change: c, done: make(chan struct{})}
	w.queue <- r
	if <-r.done; r.err == nil && r.outcome < 0 {
		return 0, journal.Refuse(journal.RunID(c.Run), refusals[-r.outcome-1])
	}
	return r.outcome, r.err
}

func (w *writer) run() {
	defer close(w.stopped)
	idle := time.NewTimer(time.Hour)
	defer idle.Stop()
	for {
		idle.Reset(w.store.term / 4)
		select {
		case first, open := <-w.queue:
			if !open {
				return
			}
			group := w.gather(first)
			w.commit(group)
			for _, r := range group {
				close(r.done)
			}
		case <-idle.C:
			w.renew()
		}
	}
}

func (w *writer) gather(first *request) []*request {
	group := []*request{first}
	for size := len(first.payload); len(group) < maxGroupChanges && size < maxGroupBytes && len(w.queue) > 0; {
		r := <-w.queue
		group, size = append(group, r), size+len(r.payload)+len(r.body)
	}
	// Every writer locks runs in the same order.
	slices.SortStableFunc(group, func(a, b *request) int { return bytes.Compare(a.Run, b.Run) })
	return group
}

// renew makes one try, so that it holds up no commit and no close. If that fails, the next will do.
func (w *writer) renew() {
	if w.mayHoldLeases {
		_, _ = w.store.try(context.Background(), w.store.firstTry(), func(ctx context.Context, conn *pgx.Conn) error {
			_, err := conn.Exec(ctx, `UPDATE pawl.writers SET expires = greatest(expires, clock_timestamp() + term) WHERE id = $1`, w.id)
			return err
		})
	}
}

func (w *writer) commit(group []*request) {
	outcomes, err := w.send(group)
	unanswered := errors.Is(err, journal.ErrUnavailable)
	if err != nil && !unanswered && len(group) > 1 {
		for i := range group { // so that one bad change fails no other
			w.commit(group[i : i+1])
		}
		return
	}
	for i, r := range group {
		if r.err = err; err == nil {
			r.outcome = outcomes[i]
		} else if unanswered || r.Op == "release" {
			// It may now own leases that no caller will release. Under a new name it lets
			// those expire, and takes each of the others along at its next use.
			w.id, w.batch = rand.Text(), 0
		}
	}
}

func (w *writer) send(group []*request) (outcomes []int64, err error) {
	changes, payloads, bodies := make([]*change, len(group)), make([][]byte, len(group)), make([][]byte, len(group))
	// A lock for each key could overflow the database's table of them, so the keys share 256.
	// It goes by their last byte, since the totals of one limit begin alike.
	var locks []int32
	lock := func(key []byte) { locks = append(locks, int32(key[len(key)-1])) }
	for i, r := range group {
		changes[i], payloads[i], bodies[i] = r.change, r.payload, r.body
		for _, key := range slices.Concat(r.TakeKeys, r.FreeKeys) {
			lock(key)
		}
		for _, ceiling := range r.Ceilings {
			for _, key := range ceiling.Keys {
				lock(key)
			}
		}
		for _, reservation := range r.Reservations {
			lock(reservation.Key)
		}
		w.mayHoldLeases = w.mayHoldLeases || r.Op == "acquire" || r.Epoch > 0
	}
	slices.Sort(locks)
	locks = slices.Compact(locks)
	text, err := json.Marshal(changes)
	if err != nil {
		return nil, err
	}
	w.batch++
	key := sha256.Sum256(w.store.onceSecret)
	err = w.store.retry(context.Background(), func(ctx context.Context, conn *pgx.Conn) error {
		if err := w.store.checkConnection(ctx, conn); err != nil {
			return err
		}
		return conn.QueryRow(ctx, `SELECT pawl.commit_changes($1, $2, $3, $4, $5, $6, $7, $8)`,
			w.id, w.store.term, w.batch, key[:], locks, text, payloads, bodies).Scan(&outcomes)
	})
	if err != nil {
		return nil, err
	}
	if len(outcomes) != len(group)+1 {
		return nil, errors.New("its record of this process's commits has been changed")
	}
	for i, c := range slices.Backward(changes) {
		if c.Hash != nil && outcomes[i] >= 0 {
			w.store.marks.Write(mark.Mark{Generation: outcomes[len(group)], Run: journal.RunID(c.Run), Seq: c.Seq, Hash: value.Digest(c.Hash)})
			break
		}
	}
	return outcomes, nil
}

// close refuses new changes, waits for those under way, and frees the writer's leases.
func (w *writer) close() error {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	close(w.queue)
	if <-w.stopped; w.batch == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeWithin)
	defer cancel()
	err := w.store.retry(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `DELETE FROM pawl.writers WHERE id = $1 OR expires < now() - interval '7 days'`, w.id)
		return err
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}
