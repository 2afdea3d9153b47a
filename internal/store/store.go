// Package store opens a store by its location. Each back end has a folder below.
package store

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/store/sqlite"
)

// DefaultFile is the store when none is named.
const DefaultFile = ".pawl/pawl.db"

// Default is where runs are kept unless a flag or a program says otherwise.
func Default() string { return cmp.Or(os.Getenv("PAWL_STORE"), DefaultFile) }

// Open opens a store, making it if need be.
func Open(ctx context.Context, location string) (journal.Store, error) {
	if scheme, _, isURL := strings.Cut(location, "://"); isURL {
		return nil, fmt.Errorf("a store is a SQLite file, and %s:// is not supported; give a path", scheme)
	}
	s, err := sqlite.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	return s, nil
}
