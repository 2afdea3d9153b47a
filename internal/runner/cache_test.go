package runner

import "testing"

func TestTheCacheKeepsTheLatestRunsWithinItsBounds(t *testing.T) {
	var c cache
	all := func(*Run) bool { return true }
	defer c.take(maxCachedRuns, all)
	var latest *Run
	for range 2 * maxCachedRuns {
		latest = &Run{weight: 1}
		c.put(latest, 1000)
	}
	if len(c.idle) != maxCachedRuns || c.take(1, all) != latest {
		t.Errorf("it keeps %d runs, or the wrong ones", len(c.idle))
	}
	for range 10 {
		c.put(&Run{weight: 400}, 1000)
	}
	if c.weight != 800 {
		t.Errorf("it keeps %d runs that weigh %d", len(c.idle), c.weight)
	}
}
