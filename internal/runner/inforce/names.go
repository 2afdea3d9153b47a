package inforce

import (
	"context"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// recentRuns is how many of the newest runs [KnownNames] looks at.
const recentRuns = 1000

// KnownNames lists the machines that are served or have recent runs, and all their tools.
func KnownNames(ctx context.Context, store journal.Store) (machines, tools []string, err error) {
	state, err := Read(ctx, store)
	if err != nil {
		return nil, nil, err
	}
	runs, err := store.Runs(ctx, journal.Filter{Limit: recentRuns})
	if err != nil {
		return nil, nil, err
	}
	definitions := map[value.Digest][]byte{}
	for _, served := range state.Served {
		if definitions[served.Hash], err = journal.ReadNote(ctx, store, textTopic, served.Hash.String()); err != nil {
			return nil, nil, err
		}
	}
	for _, run := range runs {
		if definitions[run.Definition] != nil {
			continue
		} else if definitions[run.Definition], err = store.Definition(ctx, run.Definition); err != nil {
			return nil, nil, err
		}
	}
	for _, definition := range definitions {
		m, err := machine.Stored(definition)
		if err != nil {
			return nil, nil, err
		}
		for _, member := range m.Family() {
			machines, tools = append(machines, member.Name), slices.AppendSeq(tools, maps.Keys(member.Tools))
		}
	}
	return machines, tools, nil
}
