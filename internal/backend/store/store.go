// Package store opens a store by its location. Each back end has a folder below.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/pawl/pawl/internal/backend/store/sqlite"
	"github.com/pawl/pawl/internal/journal"
)

// DefaultFile is the store when none is named.
const DefaultFile = ".pawl/pawl.db"

// Default is where runs are kept unless a flag or a program says otherwise.
func Default() string { return cmp.Or(os.Getenv("PAWL_STORE"), DefaultFile) }

// Opener opens a store at a URL.
type Opener func(ctx context.Context, url string) (journal.Store, error)

// openers is filled by the programs that want them, so that others link no client.
var openers sync.Map

// Register lets [Open] open the URLs of a scheme.
func Register(scheme string, open Opener) { openers.Store(scheme, open) }

// IsURL reports whether a store is anything but a file.
func IsURL(location string) bool {
	return strings.Contains(location, "://") || mistyped.MatchString(location)
}

// mistyped matches what was meant for PostgreSQL. It may hold a password, so it must
// become neither a file's name nor a message.
var mistyped = regexp.MustCompile(`^postgres(ql)?:/?[^/]|(^|\s)(host|dbname|password)\s*=`)

// Local gives the path beside which a store's files on this host lie, such as its key.
func Local(location string) string {
	if IsURL(location) {
		return DefaultFile
	}
	return location
}

// Name gives a location as it may be shown: a URL has no password or parameters.
func Name(location string) string {
	scheme, rest, isURL := strings.Cut(location, "://")
	if mistyped.MatchString(location) {
		return "…"
	} else if !isURL {
		return location
	}
	// A password that should have been escaped may hold any character, so a parser won't do.
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.Contains(rest[:at], "?") {
		return scheme + "://…"
	} else if user, _, hidden := strings.Cut(rest[:max(at, 0)], ":"); hidden {
		rest = user + rest[at:]
	}
	rest, _, _ = strings.Cut(rest, "?")
	return scheme + "://" + rest
}

// Open opens a store, making it if need be.
func Open(ctx context.Context, location string) (journal.Store, error) {
	if mistyped.MatchString(location) {
		return nil, errors.New("write a PostgreSQL store as a URL: postgres://USER@HOST:PORT/DATABASE")
	} else if scheme, _, isURL := strings.Cut(location, "://"); isURL {
		if open, ok := openers.Load(scheme); ok {
			return open.(Opener)(ctx, location)
		} else if scheme == "postgres" || scheme == "postgresql" {
			return nil, errors.New(`this program does not link PostgreSQL; import _ "github.com/pawl/pawl/postgres"`)
		}
		return nil, fmt.Errorf("a store is a SQLite file or a postgres:// URL, and %s:// is not supported", scheme)
	}
	s, err := sqlite.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	return s, nil
}
