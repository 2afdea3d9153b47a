package report

import (
	"context"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner/inforce"
)

// historyShown is how many revisions a report goes back.
const historyShown = 100

// InForce is what binds every run of a store.
type InForce struct {
	Policy  *Policy          `json:"policy,omitzero" doc:"Absent if there is none."`
	Pauses  []inforce.Change `json:"pauses"`
	Served  []inforce.Change `json:"served" doc:"The definition with which each machine was last served. Its rules bind all runs of that name."`
	History []inforce.Change `json:"history" doc:"The latest changes, newest first."`
}

// Policy is a store's policy, with the change that set it.
type Policy struct {
	inforce.Change
	Text string `json:"text" doc:"Its file, as it was written."`
}

// OfStore reads what is in force.
func OfStore(ctx context.Context, store journal.Store) (InForce, error) {
	state, err := inforce.Read(ctx, store)
	if err != nil {
		return InForce{}, err
	}
	out := InForce{Pauses: state.Pauses, Served: state.Served}
	if state.Policy != nil {
		file, err := inforce.File(ctx, store, state.Policy.Hash)
		if err != nil {
			return InForce{}, err
		}
		out.Policy = &Policy{*state.Policy, string(file)}
	}
	out.History, err = state.History(ctx, store, historyShown)
	return out, err
}

// Changed is what came of a change to what is in force.
type Changed struct {
	Changed  bool            `json:"changed" doc:"False if the store was that way already."`
	Woken    []journal.RunID `json:"woken" doc:"The runs that were held, and now have work to do."`
	Warnings []string        `json:"warnings,omitempty" doc:"Of machines and tools that the change names and the store does not know, which may be misspelt."`
	InForce
}
