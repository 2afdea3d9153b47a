package runner

import (
	"context"

	"github.com/pawl/pawl/internal/journal"
)

// EndedChildrenTopic has a note, by its id, for each child that was ended by something other than its
// parent's driver, such as a person's decision. The note commits with that end and stays
// until the parent has been told, since after a crash no list of runs would show the work.
const EndedChildrenTopic = "untold"

// endedChildNote gives the note to commit with a record that ends the run, or nil.
func (run *Run) endedChildNote() *journal.Note {
	if parent := run.Origin().Parent; parent != "" && run.chain.Len > 0 && run.lease == (journal.Lease{}) {
		return &journal.Note{Topic: EndedChildrenTopic, Key: string(run.ID()), Value: []byte(parent)}
	}
	return nil
}

// ForgetEndedChild drops a child's note. One that is left behind costs only a needless look at its parent.
func ForgetEndedChild(ctx context.Context, store journal.Store, child journal.RunID) {
	_ = store.ChangeNote(ctx, EndedChildrenTopic, string(child), func([]byte) []byte { return nil })
}
