package service

import (
	"context"
	"sync"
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
	mu     sync.Mutex
	run    *runner.Run
	teller timeline.Teller
	events []Event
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
	if f.run == nil {
		f.teller, f.events = timeline.Teller{Clip: eventChars}, nil
		f.run, err = r.Load(ctx, id, f.add)
	} else {
		err = f.run.Tell(ctx, f.add)
	}
	if err != nil {
		f.run = nil
		return nil, false, err
	}
	return f.events[min(seq, int64(len(f.events))-1)+1:], f.run.Ended(), nil
}
