// Package pawl runs LLM agents inside a state machine that the model cannot
// change: the model proposes, the machine decides, the journal proves it.
//
// [Open] a store with your tools, [Runtime.Load] a machine, and [Runtime.Run] it.
// A run that needs a person returns as [Waiting]; after [Runtime.Approve], in this
// process or another, [Runtime.Resume] takes it on.
//
// Package cli gives a program pawl's whole command line, with its own tools added.
// Package pawltest runs a machine on a script and a fake clock.
package pawl

import (
	"context"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/pawl/pawl/internal/analysis/prove"
	"github.com/pawl/pawl/internal/app"
	"github.com/pawl/pawl/internal/backend/intake"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

// Config says where runs are kept, and what they may use. Every field is optional.
type Config struct {
	// Store is a SQLite file, which is made if need be, or a postgres:// URL if the
	// program imports package postgres. The default is the command line's:
	// $PAWL_STORE, or .pawl/pawl.db.
	Store string
	// Key is the file of the Ed25519 key that seals runs, which is made if need be.
	// The default is $PAWL_KEY, or the store's name with .key added.
	Key string
	// Funcs are the tools that machines may name under `func`.
	Funcs []Func
	// Models are your own, by the name that a machine or [Options] gives, such as
	// "go/mine". One named like a provider's model takes its place.
	Models map[string]Model
	// OnEvent is told of each event that this runtime records, once it is durable.
	// It is called by one goroutine at a time, and holds runs up until it returns: to
	// decide or to run something in answer, do so from another goroutine.
	OnEvent func(Event)

	// Observe makes the rules and limits of the machine only observe, in the runs that this
	// runtime starts. The policy, pauses, `once` and the check of arguments still hold.
	Observe bool

	// Now replaces the clock. Sleep is then called to pass a retry's pause, when
	// the run has nothing else to do, and must move Now on.
	Now   func() time.Time
	Sleep func(time.Duration)
}

// Runtime drives runs in one store. It is safe for use by many goroutines.
type Runtime struct {
	runner *runner.Runner
}

// Open opens a store.
func Open(ctx context.Context, config Config) (*Runtime, error) {
	funcs, err := byName(config.Funcs)
	if err != nil {
		return nil, err
	}
	r, err := app.Open(ctx, app.Config{Store: config.Store, Key: config.Key, Funcs: funcs, OpenModel: modelOpener(config.Models)})
	if err != nil {
		return nil, err
	}
	r.Now, r.Sleep, r.Observe = config.Now, config.Sleep, config.Observe
	if config.OnEvent != nil {
		r.Past, r.Watch = watchers(config.OnEvent)
	}
	return &Runtime{r}, nil
}

// Close closes the store. Call it once no run is being driven.
func (rt *Runtime) Close() error { return rt.runner.Store.Close() }

// Machine is a checked definition, with those of its children.
type Machine struct {
	m   *machine.Machine
	dir string
}

// Name is the machine's `name`.
func (m *Machine) Name() string { return m.m.Name }

// Hash identifies the definition to which its runs are pinned.
func (m *Machine) Hash() string { return m.m.Hash.String() }

// Load reads and checks a machine, and proves its claims. Its error lists every problem, a line each. The
// machine's tools run in its file's folder.
func (rt *Runtime) Load(file string) (*Machine, error) {
	return rt.load(filepath.ToSlash(file), filepath.Dir(file), intake.Host{})
}

// LoadFS is Load from a file system, such as an embedded one. The machine's tools
// run in the current folder.
func (rt *Runtime) LoadFS(fsys fs.FS, name string) (*Machine, error) {
	return rt.load(name, ".", fsys)
}

func (rt *Runtime) load(name, dir string, fsys fs.FS) (*Machine, error) {
	m, err := machine.OpenAttaching(name, func(name string) ([]byte, error) {
		file, err := fsys.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return text.ReadAll(file, document.MaxBytes)
	}, func(name string) (File, error) { return intake.Open(fsys, name) }, rt.runner.Host.Funcs)
	if err == nil {
		err = prove.Check(m)
	}
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, err
	}
	rt.runner.Host.SetFolder(m.Name, dir)
	return &Machine{m, dir}, nil
}
