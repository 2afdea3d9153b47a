package pawl

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/inspect/timeline"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

const eventChars = 1000

// Event is one line of a run's timeline.
type Event struct {
	Run string
	// Record is the number of the journal's record that holds it.
	Record int64
	Time   time.Time
	// Kind is "start", "enter", "ask", "reply", "admit", "deny", "request", "vote",
	// "veto", "dispatch", "settle", "retry", "unknown" or "end", among others. Later
	// releases may add more.
	Kind string
	// State is the one that the run was in.
	State string
	// Text is for people, and its wording may change. It quotes what users and
	// models wrote, so escape it where it is shown.
	Text string
}

// Events yields a run's events from its start, and goes on with new ones for as
// long as it is [Running], in this process or another.
func (rt *Runtime) Events(ctx context.Context, run string) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		teller, wanted := &timeline.Teller{Clip: eventChars}, true
		err := rt.runner.Follow(ctx, journal.RunID(run), func(run *runner.Run, entry *core.Entry) {
			for _, line := range teller.Tell(run.Run, entry) {
				wanted = wanted && yield(publicEvent(run, entry, line), nil)
				if !wanted {
					stop()
				}
			}
		})
		if err != nil && wanted {
			yield(Event{}, err)
		}
	}
}

func publicEvent(run *runner.Run, entry *core.Entry, line timeline.Line) Event {
	return Event{
		Run: string(run.ID()), Record: run.Records() - 1, Time: time.UnixMilli(entry.Input.At),
		Kind: line.Kind, State: line.State, Text: line.Text,
	}
}

// watchers gives a runner's Past and Watch. They keep a teller on each run that is in
// memory, so that it is freed with the run.
func watchers(on func(Event)) (past, watch func(*runner.Run, *core.Entry)) {
	var mu sync.Mutex
	tell := func(run *runner.Run, entry *core.Entry) []timeline.Line {
		if run.Watcher == nil {
			run.Watcher = &timeline.Teller{Clip: eventChars}
		}
		return run.Watcher.(*timeline.Teller).Tell(run.Run, entry)
	}
	return func(run *runner.Run, entry *core.Entry) { tell(run, entry) }, func(run *runner.Run, entry *core.Entry) {
		mu.Lock()
		defer mu.Unlock()
		for _, line := range tell(run, entry) {
			on(publicEvent(run, entry, line))
		}
	}
}
