package web

import (
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/service"
)

const (
	inboxRuns    = 20
	inboxRefresh = 3 * time.Second
	// shownHeader names the runs whose cards a page has. They are sent too, wherever they now are in
	// the list, so that the page can tell those that still wait.
	shownHeader = "Pawl-Shown"
	mostShown   = 200
)

func (v *visit) inbox() error {
	search := runner.Search{Text: v.query("search"), Filter: journal.Filter{Machine: v.query("machine"), Urgent: true, Skip: v.skip(), Limit: inboxRuns}}
	pending, list, err := v.service.Inbox(v.r.Context(), v.who, search)
	status, problem, err := v.filterProblem(err)
	if err != nil {
		return err
	}
	var offPage []journal.RunID
	for id := range strings.FieldsSeq(v.r.Header.Get(shownHeader)) {
		if len(offPage) < mostShown && !slices.ContainsFunc(pending, func(p service.Pending) bool { return p.Run == id }) {
			offPage = append(offPage, journal.RunID(id))
		}
	}
	more, err := v.service.StillPending(v.r.Context(), v.who, offPage)
	if err != nil {
		return err
	}
	cards, err := v.cards(append(pending, more...), true)
	if err != nil {
		return err
	}
	machines, err := v.machineNames(search.Machine)
	if err != nil {
		return err
	}
	return v.render(status, "inbox", page{Title: "Inbox", Section: "inbox", Refresh: inboxRefresh, Problem: problem, Data: map[string]any{
		"Cards": cards, "Pager": v.positionPager(inboxRuns, list.Next != ""), "Machines": machines, "Search": search, "List": list,
	}})
}

// machineNames lists those to choose from, and the one that a filter names if it is another.
func (v *visit) machineNames(chosen string) ([]string, error) {
	names, err := v.service.MachineNames(v.r.Context(), v.who)
	if chosen != "" && !slices.Contains(names, chosen) {
		names = append(names, chosen)
	}
	return names, err
}
