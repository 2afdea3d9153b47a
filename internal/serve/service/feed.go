package service

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/inspect/timeline"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

// eventChars is the most of any one value that an event gives.
const eventChars = 1000

// Event is one record of a run, in words.
type Event struct {
	Run    journal.RunID `json:"run"`
	Seq    int64         `json:"seq"`
	At     time.Time     `json:"at"`
	Kinds  []string      `json:"kinds"`
	Status core.Status   `json:"status" doc:"How the run stood after this record."`
	State  string        `json:"state"`
	Lines  []Line        `json:"lines"`
}

// Line is a line of a timeline.
type Line struct {
	Kind  string `json:"kind"`
	State string `json:"state"`
	Actor string `json:"actor"`
	Text  string `json:"text" doc:"For people. Its wording may change."`
}

// feed is a run in words. All who follow the run share one, and whoever is first reads what is new.
type feed struct {
	mu sync.Mutex
	// run is nil if there was no room to keep it. It is then read again whenever it has changed.
	run    *runner.Run
	teller timeline.Teller
	events []Event
	ended  bool
	// weight is that of run, and is part of kept, which all feeds share.
	weight int64
	kept   *atomic.Int64
}

func (f *feed) add(run *runner.Run, entry *core.Entry) {
	e := Event{Run: run.ID(), Seq: run.Records() - 1, At: time.UnixMilli(entry.Input.At).UTC(), Kinds: entry.Kinds(), Status: run.Status(), State: run.Run.View().State}
	for _, l := range f.teller.Tell(run.Run, entry) {
		e.Lines = append(e.Lines, Line{l.Kind, l.State, l.Actor, l.Text})
	}
	f.events = append(f.events, e)
}

// after gives the events that follow a record, and reports whether the run has ended.
func (f *feed) after(ctx context.Context, r *runner.Runner, id journal.RunID, seq int64) (_ []Event, ended bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.run != nil || f.isBehind(ctx, r.Store, id) {
		if err := f.read(ctx, r, id); err != nil {
			return nil, false, err
		}
	}
	return f.events[min(seq, int64(len(f.events))-1)+1:], f.ended, nil
}

// isBehind reports whether there may be news of a run that is not kept.
func (f *feed) isBehind(ctx context.Context, store journal.Store, id journal.RunID) bool {
	for range store.Records(ctx, id, int64(len(f.events))) {
		return true
	}
	info, err := store.Run(ctx, id)
	return err != nil || info.Erased
}

func (f *feed) read(ctx context.Context, r *runner.Runner, id journal.RunID) (err error) {
	ctx, leave := r.Room.Enter(ctx)
	defer leave()
	run := f.run
	if f.drop(); run == nil {
		f.teller, f.events = timeline.Teller{Clip: eventChars}, nil
		run, err = r.Load(ctx, id, f.add)
	} else {
		err = run.Tell(ctx, f.add)
	}
	if err != nil {
		f.events = nil
		return err
	}
	f.run, f.ended, f.weight = run, run.Ended(), run.Weight()
	if f.kept.Add(f.weight) > r.Room.Size(math.MaxInt64)/4 {
		f.drop()
		f.teller = timeline.Teller{}
	}
	return nil
}

// drop lets go of the run.
func (f *feed) drop() {
	f.kept.Add(-f.weight)
	f.run, f.weight = nil, 0
}
