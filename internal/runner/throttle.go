package runner

import (
	"errors"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A note under throttleTopic holds the time until which a tool's server has asked to be left
// alone. Every run on the store reads it before it calls that tool.
const throttleTopic = "throttle"

// longestThrottle keeps one wild Retry-After from stopping every run for long.
const longestThrottle = 10 * time.Minute

// throttleKey is the same for tools that make the same request of the same server, in any
// machine. Trial runs, whose answers may be staged, are kept apart.
func (r *Runner) throttleKey(origin *core.Origin, t *machine.Tool) string {
	key := []any{t.Backend()}
	for _, name := range t.PublicVariables() {
		key = append(key, r.Host.getenv(name))
	}
	if origin.Trial {
		key = append(key, origin.Run)
	}
	return r.keyedDigest(key, throttleTopic).String()
}

func readThrottle(note []byte) (until int64) {
	_ = value.Unmarshal(note, &until) // A tool with no note is not throttled.
	return until
}

func (l *lookup) throttledUntil(t *machine.Tool) int64 {
	r := l.run.runner
	note, err := journal.ReadNote(l.ctx, r.Store, throttleTopic, r.throttleKey(l.run.Origin(), t))
	l.err = errors.Join(l.err, err)
	return readThrottle(note)
}

// throttle has all runs leave a tool alone for a while.
func (d *driver) throttle(origin *core.Origin, t *machine.Tool, wait time.Duration) {
	if wait == 0 || t.HTTP == nil {
		return
	}
	until := d.runner.now().Add(min(wait, longestThrottle)).UnixMilli()
	// It is advice: to miss one 429 is no reason to stop a run.
	_ = d.runner.Store.ChangeNote(d.writes, throttleTopic, d.runner.throttleKey(origin, t), func(old []byte) []byte {
		return value.Canonical(max(readThrottle(old), until))
	})
}

// longestStay is how long a driver stays with a run whose call has been deferred.
const longestStay = 5 * time.Minute

// waitsOutThrottle reports whether the driver stays until a deferred call goes again. A
// scheduler comes back by itself, and has other runs to drive meanwhile.
func (run *Run) waitsOutThrottle() bool {
	if run.runner.Scheduled && !run.Origin().Trial {
		return false
	}
	until := run.DeferredUntil()
	return until != 0 && until-run.Now() <= longestStay.Milliseconds()
}
