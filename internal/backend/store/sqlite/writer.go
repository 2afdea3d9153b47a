package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/internal/backend/store/mark"
	"github.com/pawl/pawl/internal/journal"
	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

const (
	// maxGroupChanges bounds how long a change waits for those that came after it.
	maxGroupChanges = 256
	// minGroupLimit is the size up to which a group is never split into two commits.
	minGroupLimit = 48
	// enoughChanges is how many waiting changes make a writer stop waiting for more.
	enoughChanges = 32
	// lockPoll is how often a writer tries for the lock. SQLite's own wait backs
	// off to ten tries a second, which a busy process next door would starve.
	lockPoll = time.Millisecond
	// triesPerProbe is how often a writer that waits looks for an erasure.
	triesPerProbe = 20
)

// change is one caller's part of a transaction. If it returns a refusal it must
// have written nothing; any other error fails the whole transaction.
type change func(ctx context.Context, tx *statements) error

type request struct {
	apply change
	err   error
	done  chan struct{}
}

// writer commits changes in groups. It has no goroutine: whichever caller gets
// the turn commits those that are waiting, so a lone caller waits for nobody.
type writer struct {
	file storeFile
	wait time.Duration
	// erases marks the writer of an erasure, which must not wait for itself.
	erases bool

	mu       sync.Mutex
	queue    []*request
	closed   bool
	underWay sync.WaitGroup
	// lastGroup is how many changes the latest transaction had.
	lastGroup atomic.Int64

	turn  chan struct{} // whoever has put a token here may use what follows
	db    *sql.DB
	conn  *sql.Conn
	tx    *statements
	guard *guard
	// committedVersion is the dataVersion after this connection's latest commit, or zero. While
	// that stands, nobody else has written, and the guard is up to date.
	committedVersion uint64
	// readVersion is the dataVersion at which tx.lastWindow was last known to be true.
	readVersion uint64
}

func newWriter(file storeFile, marks *mark.File, wait time.Duration) *writer {
	return &writer{file: file, wait: wait, turn: make(chan struct{}, 1), guard: &guard{marks: marks}}
}

// do returns once the change is on disk, or has failed. It looks at ctx only
// before it begins.
func (w *writer) do(ctx context.Context, apply change) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r := &request{apply: apply, done: make(chan struct{})}
	if !w.enqueue(r) {
		return errClosed
	}
	defer w.underWay.Done()
	w.gather(r)
	for !r.finished() {
		select {
		case <-r.done:
		case w.turn <- struct{}{}:
			if !r.finished() {
				w.commitGroup(context.WithoutCancel(ctx))
			}
			<-w.turn
			// The next caller to have the turn is queued on this thread. Yielding lets it
			// start before the callers that have just been answered.
			if w.waiting() > 0 {
				runtime.Gosched()
			}
		}
	}
	return r.err
}

// readIfIdle runs a read on the writer's connection, unless that is in use or not yet open. The
// caller reads elsewhere if it has not run, or has failed.
func (w *writer) readIfIdle(ctx context.Context, read change) {
	if !w.enqueue(nil) {
		return
	}
	defer w.underWay.Done()
	select {
	case w.turn <- struct{}{}:
		if w.db != nil && ctx.Err() == nil && read(context.WithoutCancel(ctx), w.tx) == nil {
			w.readVersion, _ = w.dataVersion()
		}
		<-w.turn
	default:
	}
}

func (r *request) finished() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// enqueue counts a caller as under way, with its request if it has one, unless the writer is closed.
func (w *writer) enqueue(r *request) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return false
	} else if r != nil {
		w.queue = append(w.queue, r)
	}
	w.underWay.Add(1)
	return true
}

// dequeue gives the request that has waited longest, or nil.
func (w *writer) dequeue() *request {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) == 0 {
		return nil
	}
	r := w.queue[0]
	w.queue[0], w.queue = nil, w.queue[1:]
	return r
}

// commitGroup applies what is waiting, and what arrives meanwhile, in one
// transaction.
func (w *writer) commitGroup(ctx context.Context) {
	var group []*request
	err := w.begin(ctx)
	for limit := w.groupLimit(); len(group) < limit; {
		r := w.dequeue()
		if r == nil {
			break
		}
		group = append(group, r)
		if err == nil {
			if r.err = r.apply(ctx, w.tx); !journal.Refused(r.err) {
				err = r.err
			}
		}
	}
	if err == nil {
		_, err = w.tx.exec(ctx, "COMMIT")
	}
	w.guard.end(err == nil)
	if err == nil {
		w.committedVersion, _ = w.dataVersion()
		w.readVersion = w.committedVersion
	} else {
		// Closing the connection rolls back whatever SQLite has not.
		err = errors.Join(err, w.disconnect())
	}
	w.lastGroup.Store(int64(len(group)))
	for _, r := range group {
		if err != nil {
			// Even a refusal: it may rest on a neighbour's change that is now undone.
			r.err = err
		}
		close(r.done)
	}
}

// gather lets callers that are ready to run go first, for as long as that brings more changes.
// A commit takes about as much of the processor for five as for thirty, and the time is not lost.
// It comes before the turn, so that the caller who makes up the number can commit at once, while
// the other cores still have work.
func (w *writer) gather(r *request) {
	if w.lastGroup.Load() <= 1 {
		return
	}
	for had, now := 0, w.waiting(); had < now && now < enoughChanges && !r.finished(); had, now = now, w.waiting() {
		runtime.Gosched()
	}
}

// groupLimit is how many changes the next transaction may take. Under load it takes about
// half of them, so that the other callers keep computing during the flush.
func (w *writer) groupLimit() int {
	return min(max((int(w.lastGroup.Load())+w.waiting()+1)/2, minGroupLimit), maxGroupChanges)
}

func (w *writer) waiting() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.queue)
}

// begin takes the store's write lock.
func (w *writer) begin(ctx context.Context) error {
	err := w.whenFree(ctx, func() error {
		_, err := w.tx.exec(ctx, "BEGIN IMMEDIATE")
		return err
	})
	if err != nil {
		return err
	}
	version, known := w.dataVersion()
	if !known || version != w.readVersion {
		w.tx.lastWindow = nil
	}
	if known && version == w.committedVersion {
		return nil
	}
	w.tx.lastNote, w.tx.driven = nil, nil
	return w.guard.refresh(ctx, w.tx)
}

// dataVersion gives a number that every commit changes, whichever connection makes it. It is
// never zero if known. Unlike the pragma of that name, it costs no statement.
func (w *writer) dataVersion() (version uint64, known bool) {
	err := w.conn.Raw(func(conn any) error {
		counter, err := conn.(driver.FileControl).FileControlDataVersion("main")
		version = uint64(counter) + 1
		return err
	})
	return version, err == nil
}

// whenFree tries what needs the write lock until it has had it. The time that
// another's erasure takes does not count against the wait.
func (w *writer) whenFree(ctx context.Context, try func() error) error {
	deadline := time.Now().Add(w.wait)
	for tries := 1; ; tries++ {
		err := w.connect(ctx)
		if err == nil {
			err = try()
		}
		if resultCode(err) != codes.SQLITE_BUSY {
			return err
		}
		late := time.Now().After(deadline)
		if (late || tries%triesPerProbe == 0) && !w.erases && w.file.erasing() {
			deadline = time.Now().Add(w.wait)
		} else if late {
			return err
		}
		time.Sleep(lockPoll)
	}
}

func (w *writer) connect(ctx context.Context) error {
	if w.db != nil {
		return nil
	}
	db, err := w.file.connect(0, durable...)
	if err != nil {
		return err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return errors.Join(err, db.Close())
	}
	w.db, w.conn, w.tx = db, conn, &statements{on: conn}
	return nil
}

func (w *writer) disconnect() error {
	if w.db == nil {
		return nil
	}
	err := errors.Join(w.tx.close(), w.conn.Close(), w.db.Close())
	w.db, w.conn, w.tx, w.committedVersion = nil, nil, nil, 0
	return err
}

// close refuses new changes, and waits for those under way.
func (w *writer) close() error {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.underWay.Wait()
	return w.disconnect()
}
