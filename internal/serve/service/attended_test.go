package service

import (
	"fmt"
	"testing"

	"github.com/pawl/pawl/internal/journal"
)

func TestOnlyRecentAndBusyRunsAreKept(t *testing.T) {
	var a attended
	busy := a.take("busy")
	for i := range 2 * maxAttended {
		id := journal.RunID(fmt.Sprint(i))
		a.leave(id, a.take(id))
	}
	if len(a.byRun) != maxAttended || a.byRun["busy"] != busy || a.byRun["0"] != nil || a.byRun[journal.RunID(fmt.Sprint(2*maxAttended-1))] == nil {
		t.Errorf("it keeps %d runs, or the wrong ones", len(a.byRun))
	}
	a.forget("busy")
	if a.leave("busy", busy); a.byRun["busy"] != nil {
		t.Error("a run that was forgotten while in use came back")
	}
}
