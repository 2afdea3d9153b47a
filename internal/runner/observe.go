package runner

import (
	"time"

	"github.com/pawl/pawl/internal/backend/secret"
	"github.com/pawl/pawl/internal/core"
)

// Observer measures what one process does. It is called from many goroutines,
// must change nothing, and must not keep a run or an entry.
type Observer interface {
	// Committed is told of each record that this runner writes, once it is durable.
	Committed(run *Run, entry *core.Entry)
	// Driving is told that a driver starts on a run.
	Driving(run *Run) DriverObserver
}

// DriverObserver observes one driver, until its run ends, waits or is stopped.
type DriverObserver interface {
	// Attempting is told of a request to a model or an attempt at a call, other than
	// a child's. done is given what came of it, or nil if a stop cut it short.
	Attempting(a Attempt) (done func(*core.Input))
	Done(err error)
}

// Attempt is an effect as it begins.
type Attempt struct {
	core.Effect
	// Secrets are those that the run's tools and models are given.
	Secrets *secret.Set
	startBy time.Time
}

func (d *driver) observe() (done func(error)) {
	for _, o := range d.runner.Observers {
		d.observers = append(d.observers, o.Driving(d.run))
	}
	return func(err error) {
		for _, s := range d.observers {
			s.Done(err)
		}
	}
}

// attemptObserved is attempt, and tells the observers of its start and its end.
func (d *driver) attemptObserved(origin *core.Origin, a Attempt, done func(*core.Input)) {
	for _, s := range d.observers {
		tell, next := s.Attempting(a), done
		done = func(in *core.Input) {
			tell(in)
			next(in)
		}
	}
	d.attempt(origin, a.Effect, a.startBy, done)
}
