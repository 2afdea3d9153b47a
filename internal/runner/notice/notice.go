// Package notice makes the notice that a run needs a person or has ended, and keeps
// it in the store until a server has sent it. It holds none of a run's text.
package notice

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// The types of notice.
const (
	NeedsPerson = "run.needs_person"
	Ended       = "run.ended"
)

// Notice is the body of a webhook's request.
type Notice struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      Data      `json:"data"`
}

// Data describes the run, which is never a child.
type Data struct {
	Run     journal.RunID   `json:"run"`
	Machine string          `json:"machine"`
	Status  core.Status     `json:"status,omitzero"`
	Cause   machine.Outcome `json:"cause,omitzero"`
	Waiting []Need          `json:"waiting,omitzero"`
}

// Need is a call that has come to need a person.
type Need struct {
	ID   string        `json:"id"`
	Kind core.WaitKind `json:"kind"`
	Tool string        `json:"tool"`
	// Attempt is set for an unknown call.
	Attempt int `json:"attempt,omitzero"`
	// Run is set if the call is a descendant's.
	Run     string    `json:"run,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
	// EscalatedTo names the roles that have just come to be asked too.
	EscalatedTo []string `json:"escalated_to,omitzero"`
}

var callsForPeople = []core.EventKind{
	core.EventRequest, core.EventUnknown, core.EventNotReconciled, core.EventWithdraw, core.EventEscalate, core.EventUndoFailed,
}

// Needs lists what a run's newest entry leaves to people. An unknown call whose
// tool can reconcile is theirs only once that has given no answer.
func Needs(run *core.Run, entry *core.Entry) (needs []Need) {
	if !slices.ContainsFunc(entry.Events, func(e core.Event) bool {
		return slices.Contains(callsForPeople, e.Kind)
	}) {
		return nil
	}
	type happened struct {
		kind core.EventKind
		id   string
	}
	news, escalated := map[happened]bool{}, map[string][]string{}
	for _, e := range entry.Events {
		if e.Kind == core.EventEscalate {
			escalated[e.Request] = append(escalated[e.Request], e.Name)
		}
		if e.Kind == core.EventRequest || e.Kind == core.EventWithdraw || e.Kind == core.EventEscalate {
			e.Kind, e.ID = core.EventRequest, e.Request
		}
		// If reconcile will be asked again, it has not yet failed to give an answer.
		news[happened{e.Kind, e.ID}] = e.Kind != core.EventNotReconciled || e.Until == 0
	}
	for _, w := range run.View().Waiting {
		need, cause := Need{ID: w.ID, Kind: w.Kind, Tool: w.Tool, Attempt: w.Attempt, EscalatedTo: escalated[w.ID]}, core.EventRequest
		//exhaustive:ignore No other kind matters here.
		switch w.Kind {
		case core.ForUndo:
			cause = core.EventUndoFailed
		case core.ForUnknown:
			if cause = core.EventUnknown; run.Machine().Tools[w.Tool].Reconcile != nil {
				cause = core.EventNotReconciled
			}
		}
		if w.Until != 0 && w.Kind == core.ForApproval {
			need.Expires = time.UnixMilli(w.Until).UTC()
		}
		if news[happened{cause, w.ID}] {
			needs = append(needs, need)
		}
	}
	return needs
}

// ForRecord gives the note to commit with a run's newest entry, whose record has
// this hash, or nil. It reads the store only if the entry calls for a notice.
func ForRecord(ctx context.Context, store journal.Store, run *core.Run, entry *core.Entry, hash value.Digest) (*journal.Note, error) {
	origin := run.Origin()
	if origin.Trial || run.Inheriting() {
		return nil, nil
	}
	n := Notice{Type: NeedsPerson, Timestamp: time.UnixMilli(entry.Input.At).UTC()}
	n.Data = Data{Run: journal.RunID(origin.Run), Machine: run.Machine().Name, Waiting: Needs(run, entry)}
	if end := End(entry); end != nil && origin.Parent == "" {
		n.Type, n.Data.Status, n.Data.Cause = Ended, end.Status, end.Outcome
	} else if len(n.Data.Waiting) == 0 {
		return nil, nil
	} else if origin.Parent != "" {
		above, err := journal.Lineage(ctx, store, journal.RunID(origin.Parent))
		if err != nil {
			return nil, err
		}
		n.Data.Run, n.Data.Machine = above[0].ID, above[0].Machine
		for i := range n.Data.Waiting {
			n.Data.Waiting[i].Run = origin.Run
		}
	}
	return ifWanted(ctx, store, n, hash)
}

// End gives the event with which an entry ends its run, or nil.
func End(entry *core.Entry) *core.Event {
	if i := slices.IndexFunc(entry.Events, func(e core.Event) bool { return e.Kind == core.EventEnd }); i >= 0 {
		return &entry.Events[i]
	}
	return nil
}

// Erased stores the notices of the runs that an erasure has cancelled. It takes
// them as they stood before.
func Erased(ctx context.Context, store journal.Store, runs []journal.Run, at time.Time) (failed error) {
	for _, run := range runs {
		if status := core.Status(run.Status); run.Trial || run.Parent != "" || status != core.Running && status != core.Waiting {
			continue
		}
		n := Notice{Ended, at.UTC().Truncate(time.Millisecond), Data{Run: run.ID, Machine: run.Machine, Status: core.Cancelled}}
		note, err := ifWanted(ctx, store, n, value.Sum("pawl/notice/1", value.Canonical(n)))
		if note != nil {
			err = put(ctx, store, *note)
		}
		failed = errors.Join(failed, err)
	}
	return failed
}

func ifWanted(ctx context.Context, store journal.Store, n Notice, id value.Digest) (*journal.Note, error) {
	if wanted, err := journal.ReadNote(ctx, store, subscriptions, n.Data.Machine); wanted == nil {
		return nil, err
	}
	// It is due by the real clock, whichever the run keeps.
	return new(Letter{ID: "msg_" + id.String()[:32], Notice: n, Due: time.Now().UnixMilli()}.note()), nil
}
