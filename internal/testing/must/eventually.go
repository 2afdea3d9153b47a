package must

import (
	"testing"
	"time"
)

const (
	// waitLimit is long because it only turns a hang into a message.
	waitLimit = 2 * time.Minute
	pollEvery = 5 * time.Millisecond
)

// Eventually waits until a condition holds, and fails the test if it never does. It is
// for what another process does. Within one process, prefer a channel or testing/synctest.
// what completes the sentence "gave up waiting until".
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !Poll(holds) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

// Poll is [Eventually] for a caller that words its own failure, or is not on the test's goroutine.
func Poll(holds func() bool) bool {
	for deadline := time.Now().Add(waitLimit); !holds(); time.Sleep(pollEvery) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
