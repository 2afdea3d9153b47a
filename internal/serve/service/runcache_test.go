package service

import (
	"fmt"
	"testing"

	"github.com/pawl/pawl/internal/journal"
)

func TestOnlyRecentAndBusyRunsAreKept(t *testing.T) {
	var a runCache
	busy := a.acquire("busy")
	for i := range 2 * maxCachedRuns {
		id := journal.RunID(fmt.Sprint(i))
		a.release(id, a.acquire(id))
	}
	if len(a.byRun) != maxCachedRuns || a.byRun["busy"] != busy || a.byRun["0"] != nil || a.byRun[journal.RunID(fmt.Sprint(2*maxCachedRuns-1))] == nil {
		t.Errorf("it keeps %d runs, or the wrong ones", len(a.byRun))
	}
	a.forget("busy")
	a.release("busy", busy)
	if a.byRun["busy"] != nil {
		t.Error("a run that was forgotten while in use came back")
	}
}
