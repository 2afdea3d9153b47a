// Package app is where a runner is put together: from the places that a user names, it
// works out the store, the signing key and what sandboxed programs may not read. The
// library, the command line, servers and trials all get their runners here.
//
// It may import runner and all below it, but not inspect, trial, serve or cli. The root
// package imports it, so it must link no server and no client of PostgreSQL or Temporal.
package app

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/pawl/pawl/internal/backend/model/provider"
	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/evidence/keyfile"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

// OpenModel is as in [runner.Host].
type OpenModel = func(ref model.Ref, getenv func(string) string) (model.Model, error)

// Config says where runs are kept, and what they may use. Every field is optional.
type Config struct {
	// Store is a file or a URL. Key and Index are the files of the signing key and of the
	// document index. Each falls back on its variable, and then on its usual place.
	Store, Key, Index string
	Funcs             map[string]tool.Func
	// OpenModel replaces [provider.Open].
	OpenModel OpenModel
}

// StoreLocation is the store's file or URL. It may hold a password.
func (c Config) StoreLocation() string { return cmp.Or(c.Store, store.Default()) }

// StorePath is the path beside which the store's files on this host lie.
func (c Config) StorePath() string { return store.Local(c.StoreLocation()) }

// KeyFile is the signing key's. It opens nothing.
func (c Config) KeyFile() *keyfile.File { return keyfile.For(c.StorePath(), c.Key) }

// IndexPath is the file of the document index. named says that the user chose it.
func (c Config) IndexPath() (path string, named bool) {
	path = cmp.Or(c.Index, os.Getenv("PAWL_INDEX"))
	return cmp.Or(path, c.StorePath()+"-index"), path != ""
}

// Host gives what this process offers to runs. It opens nothing, so a run can be
// checked against it before any store is made.
func (c Config) Host() *runner.Host {
	indexPath, _ := c.IndexPath()
	if c.OpenModel == nil {
		c.OpenModel = provider.Open
	}
	return &runner.Host{
		Funcs: c.Funcs, LookupEnv: os.LookupEnv, OpenModel: c.OpenModel,
		Hide: sandbox.Private(c.StorePath(), c.KeyFile().Path, indexPath), Cache: sandbox.Cache(c.StorePath()),
	}
}

// Open opens the store, making it if need be, and gives a runner on it. The caller
// closes the runner's Store.
func Open(ctx context.Context, c Config) (*runner.Runner, error) {
	opened, err := store.Open(ctx, c.StoreLocation())
	if err != nil {
		return nil, err
	}
	r := &runner.Runner{Store: opened, Host: c.Host(), Key: c.KeyFile().Key}
	if err := cmp.Or(r.UpgradeKeys(ctx), r.IndexOlderRuns(ctx)); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return r, nil
}

// Scratch gives a runner on a store that will be thrown away. It signs with a key that
// lasts as long as the process, and leaves the user's alone.
func Scratch(scratch journal.Store, host *runner.Host) *runner.Runner {
	return &runner.Runner{Store: scratch, Host: host}
}

// Clone gives another runner on base's store, host and key, for a trial to give its
// own clock, watchers and stand-ins.
func Clone(base *runner.Runner) *runner.Runner {
	return &runner.Runner{Store: base.Store, Host: base.Host, Key: base.Key, FirstKeys: base.FirstKeys, Observers: base.Observers, Stopping: base.Stopping, StoreUnavailable: base.StoreUnavailable}
}

// WithModels gives a host like base that opens models in another way, and that hides
// some more paths from sandboxed programs.
func WithModels(base *runner.Host, open OpenModel, hide ...string) *runner.Host {
	return &runner.Host{
		Funcs: base.Funcs, LookupEnv: base.LookupEnv, OpenModel: open, Tools: base.Tools, OneOfSeveral: base.OneOfSeveral,
		Hide: slices.Concat(hide, base.Hide), Cache: base.Cache,
	}
}
