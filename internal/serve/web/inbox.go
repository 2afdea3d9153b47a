package web

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/serve/service"
)

const (
	inboxRuns    = 20
	inboxRefresh = 3 * time.Second
	// A run's page has mostCards calls at a time, and the inbox mostCardsEach of any one run.
	mostCards, mostCardsEach = 50, 5
	// A call with more than mostInboxBytes of JSON is read, and decided on, only on its run's page.
	mostInboxBytes = 256 << 10
)

// card is a call that needs a person, as one person sees it.
type card struct {
	service.Pending
	Plans []plan
	// Judge says that the reader may reject or settle it, and Approve that their approval could count.
	Judge, Approve bool
	Driven         bool
	Large          bool
	// More counts its run's calls that are not shown.
	More int
	// Next is the page to come back to.
	Next string
}

// Unknown reports whether the call is to be settled, not approved.
func (c card) Unknown() bool { return c.Kind == core.ForUnknown }

func (v *visit) cards(pending []service.Pending, mostEach int) ([]card, error) {
	var cards []card
	shown, last, driven := map[string]int{}, map[string]int{}, map[string]bool{}
	for _, p := range pending {
		shown[p.Run]++
		if shown[p.Run] > mostEach {
			cards[last[p.Run]].More++
			continue
		} else if shown[p.Run] == 1 {
			var err error
			driven[p.Run], err = v.service.Drives(v.r.Context(), journal.RunID(p.Run))
			if err != nil {
				return nil, err
			}
		}
		c := card{Pending: p, Plans: plansIn(p.Args), Judge: service.May(v.who, service.Judge), Driven: driven[p.Run], Next: v.r.URL.RequestURI()}
		c.Approve = p.Barred == "" || p.Barred == service.Unsigned
		for _, need := range p.Needs {
			if len(c.Plans) == 0 {
				c.Plans = plansIn(need.See)
			}
		}
		last[p.Run], cards = len(cards), append(cards, c)
	}
	return cards, nil
}

func (v *visit) inbox() error {
	filter := journal.Filter{Machine: v.query("machine"), Before: journal.RunID(v.query("before")), Limit: inboxRuns}
	pending, next, err := v.service.Inbox(v.r.Context(), v.who, filter)
	if err != nil {
		return err
	}
	cards, err := v.cards(pending, mostCardsEach)
	if err != nil {
		return err
	}
	for i, c := range cards {
		size := len(value.Canonical(c.Args))
		for _, need := range c.Needs {
			if need.See != nil {
				size += len(value.Canonical(need.See))
			}
		}
		for _, call := range c.Waiter.Unknown {
			size += len(value.Canonical(call.Args))
		}
		cards[i].Large = size > mostInboxBytes
	}
	machines, err := v.machineNames(filter.Machine)
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "inbox", page{Title: "Inbox", Section: "inbox", Refresh: inboxRefresh, Data: map[string]any{
		"Cards": cards, "Pager": v.pager("before", string(next)), "Machines": machines, "Machine": filter.Machine,
	}})
}

// machineNames lists the served machines, and the one that a filter names if it is another.
func (v *visit) machineNames(chosen string) (names []string, err error) {
	served, err := v.service.ListMachines(v.who)
	for _, m := range served {
		names = append(names, m.Name)
	}
	if chosen != "" && !slices.Contains(names, chosen) {
		names = append(names, chosen)
	}
	return names, err
}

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
