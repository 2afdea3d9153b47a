package sim

import (
	"context"
	"fmt"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

// forkTries is how often a person tries to fork a run, which is refused while it is being driven.
const forkTries = 10

// planForks has a person make live forks of a run that has just started, each at a random moment.
func (w *world) planForks(source *run, count int) {
	w.forksToMake += count
	for i := range count {
		w.fork(source, journal.RunID(fmt.Sprint("f", i, source.id)), forkTries)
	}
}

// fork tries to fork a run after a delay: at the default point, at its end, or anywhere.
func (w *world) fork(source *run, id journal.RunID, tries int) {
	if tries == 0 || w.byID[id] != nil {
		w.forksToMake--
		return
	}
	d := w.roll("fork " + string(id))
	w.after(d.ms(0, oneOf(d, 100, 500, 3000)), func() {
		anywhere := 1 + int64(d.below(int(source.length)))
		options := runner.ForkOptions{ID: id, Live: true, At: oneOf(d, 0, source.length, anywhere, anywhere), Principal: *w.people[1]}
		w.spawn(oneOf(d, w.processes...), fmt.Sprintf("fork %s at %d as %s", source.id, options.At, id), func(ctx context.Context, r *runner.Runner) error {
			_, err := r.Fork(ctx, source.id, options)
			return err
		}, func(error) { w.fork(source, id, tries-1) }).drives = id
	})
}
