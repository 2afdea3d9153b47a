package service

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

// A run may itself be what killed its process, as by taking too much memory. So when a process
// takes up a run that an earlier one left unfinished, it first stores that it has. If that is found
// again, and the run has got no further, such runs are driven one at a time, so that a crash points
// at one of them. That one is then set aside.

const (
	crashesTopic = "crashes"
	// mostTries is how often a run is taken up with nothing gained.
	mostTries = 2
	// aloneFor is how long a run that is suspected keeps the other suspects waiting.
	aloneFor = 5 * time.Second
)

var errSetAside = errors.New("it is set aside, as the server died each time that it drove it; try it alone with `pawl resume`, or cancel it")

type crashNote struct {
	Tries int `json:"tries"`
	// Records is how many the run had when it last got further.
	Records int64 `json:"records"`
}

type crashGuard struct {
	// unfinished has the ids of the runs that an earlier process left.
	unfinished sync.Map
	alone      sync.Mutex
}

func (g *crashGuard) findUnfinished(ctx context.Context, store journal.Store, machines []string) {
	found, _ := FindWork(ctx, store, machines, true) // The first search reports a failure.
	for _, work := range found {
		g.unfinished.Store(work.ID, true)
	}
}

// drive is [Drive], unless the run is to be set aside.
func (g *crashGuard) drive(ctx context.Context, r *runner.Runner, id journal.RunID) error {
	if _, unfinished := g.unfinished.Load(id); !unfinished {
		return Drive(ctx, r, id)
	}
	note, err := readCrashNote(ctx, r.Store, id)
	if err != nil {
		return err
	} else if note.Tries > 0 && note.Tries <= mostTries {
		g.alone.Lock()
		unlock := sync.OnceFunc(g.alone.Unlock)
		defer time.AfterFunc(aloneFor, unlock).Stop()
		defer unlock()
	}
	write := func(v []byte) error {
		return r.Store.ChangeNote(context.WithoutCancel(ctx), crashesTopic, string(id), func([]byte) []byte { return v })
	}
	if note.Tries++; note.Tries > mostTries+1 {
		return errSetAside
	} else if err := cmp.Or(ctx.Err(), write(value.Canonical(note))); err != nil {
		return err
	} else if note.Tries > mostTries { // Even to read it may be too much, so this is tried once too.
		return errors.Join(errSetAside, r.Block(ctx, id, errSetAside))
	}
	err = Drive(ctx, r, id)
	g.unfinished.Delete(id)
	return cmp.Or(err, write(nil))
}

// readCrashNote starts afresh if the run has got further.
func readCrashNote(ctx context.Context, store journal.Store, id journal.RunID) (note crashNote, err error) {
	stored, err := journal.ReadNote(ctx, store, crashesTopic, string(id))
	if err != nil {
		return note, err
	}
	_ = json.Unmarshal(stored, &note) // There may be none.
	for record, err := range store.Records(ctx, id, note.Records) {
		if errors.Is(err, journal.ErrNotFound) {
			break
		} else if err != nil {
			return note, err
		}
		if len(record.Kinds) == 0 || record.Kinds[0] != string(core.InputResume) && record.Kinds[0] != string(core.InputBlock) {
			note = crashNote{Records: record.Seq + 1}
		}
	}
	return note, nil
}
