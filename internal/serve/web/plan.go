package web

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/data/value"
)

// plan is a summary in the shape that tofu.plan gives.
type plan struct {
	// Backend is the backend's type and settings. Workspace is empty if the summary gives none.
	Backend   []string
	Workspace string
	Counts    []string
	Changes   []change
}

type change struct{ Verb, Address, Note string }

// planLists has what destroys first. A summary may lack the optional lists.
var planLists = []struct {
	key, verb string
	optional  bool
}{
	{"deletes", "destroy", false}, {"replaces", "destroy", false}, {"forgets", "forget", false}, {"moves", "move", true},
	{"updates", "update", false}, {"creates", "create", false}, {"imports", "import", true}, {"actions", "invoke", true},
}

// plansIn finds the summaries among an object's fields. It finds all, so that one can't hide another.
func plansIn(v any) (plans []plan) {
	fields, _ := v.(map[string]any)
	if p, ok := planOf(fields); ok {
		plans = append(plans, p)
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if p, ok := planOf(fields[key]); ok {
			plans = append(plans, p)
		}
	}
	return plans
}

func planOf(v any) (p plan, ok bool) {
	summary, _ := v.(map[string]any)
	counts := map[string]int{}
	for _, list := range planLists {
		items, listed := summary[list.key].([]any)
		if !listed && !list.optional {
			return plan{}, false
		}
		for _, item := range items {
			resource, _ := item.(map[string]any)
			address, named := resource["address"].(string)
			if !named {
				return plan{}, false
			}
			c := change{Verb: list.verb, Address: address}
			counts[c.Verb]++
			if list.key == "replaces" {
				// OpenTofu counts a replacement as both a destruction and a creation.
				c.Note = "and create it again"
				counts["create"]++
			} else if previous, moved := resource["previous_address"].(string); moved {
				c.Note = "from " + previous
			}
			p.Changes = append(p.Changes, c)
		}
	}
	for _, list := range planLists {
		if n := counts[list.verb]; n > 0 {
			p.Counts = append(p.Counts, fmt.Sprintf("%d to %s", n, list.verb))
			delete(counts, list.verb)
		}
	}
	p.Backend = describeBackend(summary["backend"])
	p.Workspace, _ = summary["workspace"].(string)
	return p, true
}

// describeBackend gives the type of a summary's backend, and then its settings as NAME=VALUE.
func describeBackend(v any) []string {
	backend, _ := v.(map[string]any)
	kind, named := backend["type"].(string)
	if !named {
		return nil
	}
	words := []string{kind}
	settings, _ := backend["settings"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		words = append(words, name+"="+value.Text(settings[name]))
	}
	return words
}
