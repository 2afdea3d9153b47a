package journal

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/data/value"
)

// Store keeps runs. It is safe for use by many goroutines and many processes.
// When a method that writes returns nil, its change is on disk.
//
// While [Store.Check] fails, nothing is driven: Create, Acquire and every use of a lease
// fail as it does, before any other refusal. A store that has moved takes no Append or
// AddKeys at all.
type Store interface {
	Files

	// Create stores a run with its first record, and its definition unless that
	// is there already. Unless first.Release is set, the caller then holds the
	// returned lease. It fails with ErrExists, with ErrErased if its parent or
	// source has been, with ErrPruned, ErrConflict, ErrKeyTaken or ErrOverLimit, and stores nothing.
	Create(ctx context.Context, run Run, definition []byte, first Commit) (Lease, error)

	// Append stores all of a commit or none. It fails with ErrNotFound, ErrErased,
	// ErrLeaseLost, ErrConflict, ErrKeyTaken or ErrOverLimit, tested in that order.
	// A commit that has begun is seen through even if ctx ends.
	Append(ctx context.Context, commit Commit) error

	// Acquire takes a run's lease, with an epoch above all earlier ones. It fails
	// with ErrNotFound, ErrErased, or ErrLeased while a live holder has it, even
	// one in this process.
	Acquire(ctx context.Context, run RunID) (Lease, error)

	// Release gives a lease up. Releasing one that is no longer held does nothing.
	// If it fails, the lease still comes free, at least for this Store.
	Release(ctx context.Context, lease Lease) error

	// Run describes one run, or fails with ErrNotFound or ErrPruned.
	Run(ctx context.Context, run RunID) (Run, error)

	// Runs lists the runs that match, newest first.
	Runs(ctx context.Context, filter Filter) ([]Run, error)
	// Count gives how many runs Runs would list.
	Count(ctx context.Context, filter Filter) (int, error)
	// Machines names in order those that have runs.
	Machines(ctx context.Context) ([]string, error)
	// AddTerms gives terms to those of some runs that have none, and are not erased.
	AddTerms(ctx context.Context, terms map[RunID][]Term) error

	// Records yields a run's records in order, starting at sequence number from.
	// The loop's body may use the store.
	Records(ctx context.Context, run RunID, from int64) iter.Seq2[Record, error]

	// Seals gives what closes a run, or fails with ErrNotFound.
	Seals(ctx context.Context, run RunID) (Seals, error)

	// Erase drops the payloads, salts, terms and other text of every run about a subject, and
	// stores a signed Erasure with each, all in one transaction. Chains, seals, once
	// keys and reservations stay. It returns those runs as they stood before.
	//
	// It then clears its files of what was dropped, even if no run matched. If that
	// fails, the runs are returned with ErrRemnants. A [Shared] store can't do this.
	Erase(ctx context.Context, request EraseRequest) ([]Run, error)

	// Prune removes some ended runs, each with its descendants, and then clears its files as Erase
	// does. Their ids stay taken, and their once keys and reservations stay. It fails as Check does.
	Prune(ctx context.Context, runs []RunID) error
	// Definition returns the bytes stored under a hash, or fails with ErrNotFound.
	Definition(ctx context.Context, hash value.Digest) ([]byte, error)

	// KeyTaken reports whether a once key is taken.
	KeyTaken(ctx context.Context, key value.Digest) (bool, error)

	// KeyHolder names the run that holds a once key. It is empty for a key that is free, or that no run took.
	KeyHolder(ctx context.Context, key value.Digest) (RunID, error)

	// AddKeys takes once keys for work that no run did, and reports how many were free.
	// Nothing can free those again. A key that is taken already is left as it is.
	AddKeys(ctx context.Context, keys []value.Digest) (added int, err error)

	// Reserved gives the total of a key's reservations from a time on, without those that
	// were given back. Its cost does not depend on how many there are.
	Reserved(ctx context.Context, key value.Digest, since time.Time) (*apd.Decimal, error)

	// ReservedKeys lists in order the keys that have a prefix, and a reservation from a time on.
	ReservedKeys(ctx context.Context, prefix []byte, since time.Time) ([]value.Digest, error)

	// Notes lists a topic's notes in byte order of their keys, from a key on. A limit
	// of zero is none.
	Notes(ctx context.Context, topic, from string, limit int) ([]Note, error)

	// ChangeNote replaces a note's value, with no other change between. An empty value
	// is no note. change may be called more than once, and must not use the store.
	ChangeNote(ctx context.Context, topic, key string, change func(old []byte) []byte) error

	// OnceSecret is the store's own random secret, fixed when the store is made. Once keys
	// are stored as digests that are keyed with it.
	OnceSecret() []byte

	// Check fails with ErrMoved if the store's runs were copied to another, and with
	// ErrRestored if it has noticed that it was put back from a copy. A crash causes neither.
	Check(ctx context.Context) error

	// AcceptRestore lets a restored store drive runs again. It does nothing to any other.
	AcceptRestore(ctx context.Context) error

	// Close waits for commits under way, then frees the leases taken through it.
	Close() error
}

// Shared is a [Store] that hosts share. It can't see a process die, so its leases expire.
type Shared interface {
	// Term is how long a lease is sure to last, from the start of a call that has used it.
	Term() time.Duration
	// Renew extends a lease, or fails as Append would.
	Renew(ctx context.Context, lease Lease) error
	// Listen calls changed for each run that any process changes, until ctx ends. It misses
	// what happens while the store is out of reach.
	Listen(ctx context.Context, changed func(RunID))
}

// What a [Store] refuses. Test for them with [errors.Is].
var (
	ErrNotFound  = errors.New("not found")
	ErrExists    = errors.New("the run exists")
	ErrConflict  = errors.New("the record is not the run's next")
	ErrKeyTaken  = errors.New("another call holds the once key")
	ErrOverLimit = errors.New("the limit has no room for the amount")
	ErrLeased    = errors.New("another process is driving the run")
	ErrLeaseLost = errors.New("the run's lease has passed to another process")
	ErrErased    = errors.New("it has been erased, so it can't be read or go on")
)

// ErrPruned matches [ErrErased] too, as the run can no more be read or go on.
var ErrPruned error = pruned{}

type pruned struct{}

func (pruned) Error() string { return "it has ended and been pruned, and its id stays taken" }
func (pruned) Unwrap() error { return ErrErased }

// Why a [Store] drives nothing. See [Store.Check].
var (
	ErrMoved    = errors.New("this store drives nothing more, because its runs were moved")
	ErrRestored = errors.New("this store was put back from a copy, and drives nothing until an operator has gone through `pawl restored`")
)

// Halted reports whether an error says that the store drives nothing.
func Halted(err error) bool { return errors.Is(err, ErrMoved) || errors.Is(err, ErrRestored) }

// ErrUnavailable is part of a fault that may pass, such as a lock that another process holds,
// a full disk or a database that is out of reach. The change may or may not have been made.
var ErrUnavailable = errors.New("the store is unavailable")

// Unavailable makes a fault match [ErrUnavailable], and keeps its words.
func Unavailable(fault error) error { return unavailable{fault} }

type unavailable struct{ error }

func (u unavailable) Unwrap() []error { return []error{u.error, ErrUnavailable} }

// Fault is a store's failure for a reason that its operator can mend. Cause names no file or host.
type Fault struct {
	Cause string
	Err   error
}

func (f *Fault) Error() string { return fmt.Sprintf("%s (%v)", f.Cause, f.Err) }
func (f *Fault) Unwrap() error { return f.Err }

// ErrRemnants says that [Store.Erase] or [Store.Prune] must be called again to finish.
var ErrRemnants = errors.New("the runs are erased, but copies of their text may remain on disk")

// EraseRequest says whose runs to erase.
type EraseRequest struct {
	// Subjects are matched exactly. The empty one matches no run.
	Subjects []string
	At       time.Time
	By       string
	Key      ed25519.PrivateKey
	// Status is given, as of At, to each run that has no seal. No run keeps its Wake or NeedsPerson.
	Status string
}

// Lease is the right to perform a run's effects. The zero Lease is none.
type Lease struct {
	Run   RunID
	Epoch int64
}

// Commit is one record and all that must become true with it.
type Commit struct {
	// Record must be its run's next: this is a compare-and-swap on Seq.
	Record Record
	// Lease, unless zero, must still be held.
	Lease Lease
	// Release gives Lease up.
	Release bool
	// FreeKeys lists once keys of this run to free. They are freed before TakeKeys are taken.
	FreeKeys []value.Digest
	// TakeKeys lists once keys to take, none of which may be held.
	TakeKeys []value.Digest
	// Reservations are made or given back in order, each on its own condition.
	Reservations []Reservation
	// Unchanged lists notes on which the record relies. Unless each still has its value, the
	// commit fails with ErrConflict.
	Unchanged []Note
	// Summary, unless nil, replaces the run's. The first commit has one.
	Summary *Summary
	// Terms, unless nil, replace those by which the run is found. They come with a Summary.
	Terms []Term
	// Notes are stored too, in order. One with an empty value deletes the note of that topic and key.
	Notes []Note
	// Seal goes with a run's last record.
	Seal *Seal
}

// Run is what a list shows of a run. The records, not this, are the truth.
type Run struct {
	ID         RunID
	Machine    string
	Definition value.Digest
	Subject    string
	Parent     RunID // of a child
	Source     RunID // of a fork: the run whose records it copies
	// Starter is who started it, where a server has checked that.
	Starter string
	// Erased says that its records have no payloads. It has no Subject then.
	Erased bool
	// Trial marks a run that is no part of the real work, such as a fork that is not live. No server drives it.
	Trial    bool
	Scripted bool
	Started  time.Time // to the millisecond, as are a Summary's times
	Summary
}

// Summary is how a run stood when it last started, stopped or ended.
type Summary struct {
	Status  string
	State   string
	Cause   string
	Updated time.Time
	// Wake is when a timer or an expiry next falls due, or zero.
	Wake time.Time
	// NeedsPerson says that a call of its own waits for approval, or is unknown.
	NeedsPerson bool
	// Cost is what it has spent on models, as JSON. It is empty for a run with no prices.
	Cost string
	// Labels is a JSON object, or empty. Why says what made it fail, or who cancelled it.
	Labels, Why string
}

// Term stands for a word by which a run is found. It is a keyed digest, of 47 bits.
type Term int64

// EndedStatuses is a condition in SQL, which an index of each store has too.
const EndedStatuses = `status IN ('succeeded', 'failed', 'cancelled')`

// Filter picks runs. A zero field picks all.
type Filter struct {
	Machine string
	Status  string
	Subject string
	Parent  RunID
	Source  RunID
	Starter string
	// NeedsPerson leaves trials out.
	NeedsPerson bool
	// Top leaves children out.
	Top bool
	// Due picks runs whose Wake is no later, and lists them soonest first.
	Due time.Time
	// EndState picks runs that have ended in it.
	EndState string
	// Since and Until pick runs that started at or after the one, and before the other.
	Since, Until time.Time
	// Terms picks runs that have them all. The fewer have the first, the quicker the list is
	// made, and Few says that only a few do.
	Terms []Term
	Few   bool
	// Urgent picks runs that need a person, and are no trials. It lists them soonest Wake
	// first, and then oldest first. Such a list is continued by Skip.
	Urgent bool
	// Before continues a list: only runs that come after this one in it match.
	Before      RunID
	Skip, Limit int
}

// ByStart reports whether the list is in order of Started, and not of creation.
func (f *Filter) ByStart() bool {
	return (!f.Since.IsZero() || !f.Until.IsZero()) && len(f.Terms) == 0 && !f.Urgent && f.Due.IsZero()
}
