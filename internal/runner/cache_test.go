package runner

import "testing"

func TestTheCacheKeepsTheLatestRunsWithinItsBounds(t *testing.T) {
	var c cache
	all := func(*Run) bool { return true }
	defer c.take(maxCachedRuns, all)
	var latest *Run
	for range 2 * maxCachedRuns {
		latest = &Run{bytes: 1}
		c.put(latest)
	}
	if len(c.idle) != maxCachedRuns || c.take(1, all) != latest {
		t.Errorf("it keeps %d runs, or the wrong ones", len(c.idle))
	}
	for range 10 {
		c.put(&Run{bytes: maxCachedBytes / 2})
	}
	if c.bytes > 2*maxCachedBytes || len(c.idle) < 2 {
		t.Errorf("it keeps %d runs of %d bytes", len(c.idle), c.bytes)
	}
}
