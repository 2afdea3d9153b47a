package postgres

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// change is the database's type pawl.change. What is left out is NULL there.
type change struct {
	Op      string `json:"op"`
	Run     bytea  `json:"run"`
	Epoch   int64  `json:"epoch"`
	Release bool   `json:"release"`

	Machine    bytea     `json:"machine"`
	Definition bytea     `json:"definition,omitzero"`
	Subject    bytea     `json:"subject,omitzero"`
	Parent     bytea     `json:"parent,omitzero"`
	Source     bytea     `json:"source,omitzero"`
	Starter    bytea     `json:"starter,omitzero"`
	Trial      bool      `json:"trial"`
	Scripted   bool      `json:"scripted"`
	Started    time.Time `json:"started,omitzero"`

	Status      *bytea    `json:"status,omitzero"`
	State       bytea     `json:"state"`
	Cause       bytea     `json:"cause"`
	Updated     time.Time `json:"updated,omitzero"`
	Wake        time.Time `json:"wake,omitzero"`
	NeedsPerson bool      `json:"asks"`
	Cost        bytea     `json:"cost"`
	Labels      bytea     `json:"labels"`
	Why         bytea     `json:"why"`

	Terms []journal.Term `json:"terms,omitzero"`

	Notes        []note        `json:"notes,omitzero"`
	Unchanged    []note        `json:"unchanged,omitzero"`
	Ceilings     []ceiling     `json:"ceilings,omitzero"`
	Reservations []reservation `json:"reservations,omitzero"`

	Seq      int64   `json:"seq"`
	Kinds    string  `json:"kinds"`
	Digest   bytea   `json:"digest,omitzero"`
	Hash     bytea   `json:"hash,omitzero"`
	Salt     bytea   `json:"salt,omitzero"`
	Seal     bytea   `json:"seal,omitzero"`
	TakeKeys []bytea `json:"claim,omitzero"`
	FreeKeys []bytea `json:"unclaim,omitzero"`

	Topic bytea `json:"shelf,omitzero"`
	Key   bytea `json:"key"`
	Value bytea `json:"value,omitzero"`
	Old   bytea `json:"old,omitzero"`

	// These are large, and travel as they are.
	payload, body []byte
}

// note is a row of pawl.notes. With no value, it is one to delete.
type note struct {
	Topic bytea `json:"shelf"`
	Key   bytea `json:"key"`
	Value bytea `json:"value,omitzero"`
}

// ceiling is the database's type pawl.ceiling.
type ceiling struct {
	Keys  []bytea `json:"keys"`
	Since int64   `json:"since"`
	Most  string  `json:"most"`
}

// reservation is the database's type pawl.reservation.
type reservation struct {
	Key      bytea  `json:"key"`
	GiveBack bool   `json:"give_back"`
	At       int64  `json:"at"`
	Amount   string `json:"amount"`
}

// noEpoch stands for a lease of another run, which no run's epoch matches.
const noEpoch = -1

func changeOf(op string, commit journal.Commit) (*change, error) {
	r := commit.Record
	c := &change{
		Op: op, Run: bytea(r.Run), Epoch: commit.Lease.Epoch, Release: commit.Release,
		Seq: r.Seq, Kinds: strings.Join(r.Kinds, " "), Digest: r.Digest[:], Hash: r.Hash[:], Salt: r.Salt, payload: r.Payload,
	}
	if commit.Lease != (journal.Lease{}) && (commit.Lease.Run != r.Run || c.Epoch == 0) {
		c.Epoch = noEpoch
	}
	c.TakeKeys, c.FreeKeys = keyList(commit.TakeKeys), keyList(commit.FreeKeys)
	ceilings, err := commit.Ceilings()
	if err != nil {
		return nil, err
	}
	for _, limit := range ceilings {
		c.Ceilings = append(c.Ceilings, ceiling{keyList(limit.Keys), limit.Since.UnixMilli(), limit.Most.Text('f')})
	}
	for _, r := range commit.Reservations {
		c.Reservations = append(c.Reservations, reservation{r.Key[:], r.GiveBack, r.At.UnixMilli(), r.Amount.Text('f')})
	}
	if m := commit.Summary; m != nil {
		c.Status, c.State, c.Cause, c.Updated, c.Wake, c.NeedsPerson = new(bytea(m.Status)), bytea(m.State), bytea(m.Cause), millis(m.Updated), millis(m.Wake), m.NeedsPerson
		c.Cost, c.Labels, c.Why, c.Terms = bytea(m.Cost), bytea(m.Labels), bytea(m.Why), commit.Terms
	}
	c.Notes, c.Unchanged = noteList(commit.Notes), noteList(commit.Unchanged)
	if commit.Seal != nil {
		c.Seal = value.Canonical(commit.Seal)
	}
	return c, nil
}

func noteList(notes []journal.Note) (list []note) {
	for _, n := range notes {
		list = append(list, note{bytea(n.Topic), bytea(n.Key), orNull(n.Value)})
	}
	return list
}

func keyList(keys []value.Digest) (list []bytea) {
	for _, key := range keys {
		list = append(list, key[:])
	}
	return list
}

// Create implements [journal.Store].
func (s *Store) Create(ctx context.Context, run journal.Run, definition []byte, first journal.Commit) (journal.Lease, error) {
	if err := first.CheckFirst(run.ID); err != nil {
		return journal.Lease{}, err
	}
	c, err := changeOf("create", first)
	if err != nil {
		return journal.Lease{}, err
	}
	c.Machine, c.Definition, c.Subject, c.Parent, c.Source = bytea(run.Machine), run.Definition[:], orNull(run.Subject), orNull(run.Parent), orNull(run.Source)
	c.Starter, c.Trial, c.Scripted, c.Started = orNull(run.Starter), run.Trial, run.Scripted, millis(run.Started)
	if c.Epoch = 1; first.Release {
		c.Epoch = 0
	}
	if _, stored := s.definitions.Load(run.Definition); !stored {
		c.body = append([]byte{}, definition...)
	}
	lease, err := s.leaseFrom(ctx, c)
	if err == nil {
		s.definitions.Store(run.Definition, true)
	}
	return lease, err
}

func (s *Store) leaseFrom(ctx context.Context, c *change) (journal.Lease, error) {
	epoch, err := s.writer.do(ctx, c)
	if err != nil || epoch == 0 {
		return journal.Lease{}, s.explain(err)
	}
	return journal.Lease{Run: journal.RunID(c.Run), Epoch: epoch}, nil
}

// Append implements [journal.Store].
func (s *Store) Append(ctx context.Context, commit journal.Commit) error {
	c, err := changeOf("append", commit)
	if err != nil {
		return err
	}
	_, err = s.writer.do(ctx, c)
	return s.explain(err)
}

// AddKeys implements [journal.Store].
func (s *Store) AddKeys(ctx context.Context, keys []value.Digest) (int, error) {
	added, err := s.writer.do(ctx, &change{Op: "keys", TakeKeys: keyList(keys)})
	return int(added), s.explain(err)
}

// Acquire implements [journal.Store].
func (s *Store) Acquire(ctx context.Context, run journal.RunID) (journal.Lease, error) {
	return s.leaseFrom(ctx, &change{Op: "acquire", Run: bytea(run)})
}

// Release implements [journal.Store]. It works even if ctx has ended.
func (s *Store) Release(ctx context.Context, lease journal.Lease) error {
	if lease == (journal.Lease{}) {
		return nil
	} else if _, err := s.writer.do(context.WithoutCancel(ctx), &change{Op: "release", Run: bytea(lease.Run), Epoch: lease.Epoch, Release: true}); !journal.Refused(err) {
		return s.explain(err)
	}
	return nil
}

// Term implements [journal.Shared].
func (s *Store) Term() time.Duration { return s.term }

// Renew implements [journal.Shared].
func (s *Store) Renew(ctx context.Context, lease journal.Lease) error {
	if lease.Epoch == 0 {
		return journal.Refuse(lease.Run, journal.ErrLeaseLost)
	}
	_, err := s.writer.do(ctx, &change{Op: "renew", Run: bytea(lease.Run), Epoch: lease.Epoch})
	return s.explain(err)
}

// ChangeNote implements [journal.Store].
func (s *Store) ChangeNote(ctx context.Context, topic, key string, update func(old []byte) []byte) error {
	for {
		old, err := journal.ReadNote(ctx, s, topic, key)
		if err != nil {
			return err
		}
		value := update(bytes.Clone(old))
		if bytes.Equal(value, old) {
			return nil
		}
		_, err = s.writer.do(ctx, &change{Op: "note", Topic: bytea(topic), Key: bytea(key), Value: orNull(value), Old: old})
		if !errors.Is(err, journal.ErrConflict) {
			return s.explain(err)
		}
	}
}
