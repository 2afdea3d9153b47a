package inforce

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// recentRuns is how many of the newest runs [UnknownNames] looks at.
const recentRuns = 1000

// UnknownNames warns of a machine or tools that no served machine or recent run has, since a
// misspelling leaves a pause or a rule silent. It passes over an empty name, and says nothing of
// a store that knows no machine yet or can't be read.
func UnknownNames(ctx context.Context, store journal.Store, name string, tools ...string) (warnings []string) {
	if name+strings.Join(tools, "") == "" {
		return nil
	}
	machines, known, err := knownNames(ctx, store)
	if err != nil || len(machines) == 0 {
		return nil
	}
	if name != "" && !slices.Contains(machines, name) {
		warnings = append(warnings, fmt.Sprintf("no served machine or recent run is called %q%s", name, text.Hint(name, machines)))
	}
	for _, tool := range slices.Compact(slices.Sorted(slices.Values(tools))) {
		if tool != "" && !slices.Contains(known, tool) {
			warnings = append(warnings, fmt.Sprintf("no served machine or recent run has a tool %q%s", tool, text.Hint(tool, known)))
		}
	}
	return warnings
}

// ServedMachine loads the definition that a server or a gateway recorded.
func ServedMachine(ctx context.Context, store journal.Store, served *Change) (*machine.Machine, error) {
	definition, err := journal.ReadNote(ctx, store, textTopic, served.Hash.String())
	if err != nil {
		return nil, err
	}
	return machine.Stored(definition)
}

// knownNames lists the machines that are served or have recent runs, and all their tools.
func knownNames(ctx context.Context, store journal.Store) (machines, tools []string, err error) {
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
