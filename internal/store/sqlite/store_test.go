package sqlite

import (
	"path/filepath"
	"testing"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/store/storetest"
)

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) func() (journal.Store, error) {
		path := filepath.Join(t.TempDir(), "pawl.db")
		return func() (journal.Store, error) { return Open(t.Context(), path) }
	})
}
