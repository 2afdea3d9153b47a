package postgres

import (
	"runtime"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testing/must"
)

// The database keeps a real clock, so other tests reach these limits at shorter lengths.
func statedDefaults(t *testing.T, url string) {
	s := open(t, url)
	begin(t, s, "a")
	var lease time.Duration
	must.NoError(t, s.pool.QueryRow(t.Context(), `SELECT term FROM pawl.writers`).Scan(&lease))
	if connections := int(s.pool.Config().MaxConns); lease != 10*time.Second || s.patience != time.Minute || connections != max(4, runtime.NumCPU()) {
		t.Errorf("a lease lasts %s, a lost connection is retried for %s, and there may be %d connections", lease, s.patience, connections)
	}
}
