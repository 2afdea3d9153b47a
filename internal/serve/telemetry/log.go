package telemetry

import (
	"log/slog"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/notice"
)

// Logger is a [runner.Observer] that logs when a run ends or needs a person.
type Logger struct{ Log *slog.Logger }

// Committed implements [runner.Observer].
func (l Logger) Committed(run *runner.Run, entry *core.Entry) {
	log := func(message string, more ...any) {
		if parent := run.Origin().Parent; parent != "" {
			more = append(more, "parent", parent)
		}
		l.Log.Info(message, append([]any{"run", run.ID(), "machine", run.Machine().Name}, more...)...)
	}
	for _, need := range notice.Needs(run.Run, entry) {
		log("run needs a person", "kind", need.Kind, "id", need.ID, "tool", need.Tool)
	}
	if end := notice.End(entry); end != nil && end.Outcome != "" {
		log("run ended", "status", end.Status, "cause", end.Outcome)
	} else if end != nil {
		log("run ended", "status", end.Status)
	}
}

// Driving implements [runner.Observer].
func (Logger) Driving(*runner.Run) runner.DriverObserver { return noObserver{} }

type noObserver struct{}

func (noObserver) Attempting(runner.Attempt) func(*core.Input) { return func(*core.Input) {} }
func (noObserver) Done(error)                                  {}
