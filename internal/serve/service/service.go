// Package service is what a server does: who may do what, and runs
// driven in the background. The API and the dashboard do nothing except through it.
package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
)

// What a service refuses, beside what the runner and the store do. Test for them with [errors.Is].
var (
	ErrForbidden = errors.New("not permitted")
	ErrBusy      = errors.New("the server is busy")
	ErrNoMachine = errors.New("the server has no such machine")
)

// Served is a machine that callers may start.
type Served struct {
	*machine.Machine
	// Dir is where its tools run. Cast, unless empty, names a model to use in place of the
	// machine's.
	Dir, Cast string
	// Check is what was proved of it.
	Check report.Check
}

// Scheduler has runs driven. The store is the queue: a scheduler finds there, in
// time, every run that has work to do, so a lost Wake only delays it.
type Scheduler interface {
	// Wake says that a run with no parent may have work to do. It does not block.
	Wake(machine string, id journal.RunID)
	// Admit fails with [ErrBusy] while no new run of a machine should be started.
	Admit(machine string) error
	// Load gives how many runs this process drives, and how many it has queued.
	Load() (active, queued int)
	// Run works until ctx ends, and returns when what it began has stopped.
	Run(ctx context.Context)
}

// Config is what a service is made of.
type Config struct {
	// Runner's Watch is kept, and added to.
	Runner    *runner.Runner
	Machines  []Served
	Scheduler Scheduler
	Log       *slog.Logger
	// Reports, unless empty, is the folder of saved evaluations.
	Reports string
	// EraseDocuments, unless nil, erases subjects from the document index.
	EraseDocuments func(ctx context.Context, subjects []string) (int, error)
}

// Service is safe for use by many goroutines. Each method that takes a person
// checks their roles.
type Service struct {
	Config
	Tokens token.Keeper

	served    map[string]*Served
	followers followers
	turns     turns
	measures  healthCache
	closing   chan struct{}
	// probed is when the store was last found writable, in milliseconds.
	probed  atomic.Int64
	probing singleflight.Group
	// Close ends every request that waits for a run, so that a server can stop.
	Close func()
}

// Ready fails if two machines share a name, or a host could not start one.
func Ready(host *runner.Host, machines []Served) error {
	files := map[string]string{}
	for _, m := range machines {
		if other, taken := files[m.Name]; taken {
			return &core.BadInput{Err: fmt.Errorf("%s and %s both name their machine %s; rename one", other, m.File, m.Name)}
		} else if err := host.Check(m.Machine, runner.Options{Model: m.Cast, Dir: m.Dir}); err != nil {
			return fmt.Errorf("%s: %w", m.File, err)
		}
		files[m.Name] = m.File
	}
	return nil
}

// New takes machines that are [Ready].
func New(c Config) *Service {
	s := &Service{Config: c, Tokens: token.Keeper{Store: c.Runner.Store}, served: map[string]*Served{}, closing: make(chan struct{})}
	s.measures.turn = make(chan struct{}, 1)
	s.Close = sync.OnceFunc(func() { close(s.closing) })
	for i, m := range c.Machines {
		s.served[m.Name] = &c.Machines[i]
		c.Runner.Host.SetFolder(m.Name, m.Dir)
	}
	watch := c.Runner.Watch
	c.Runner.Watch = func(run *runner.Run, entry *core.Entry) {
		s.followers.notify(run.ID())
		if watch != nil {
			watch(run, entry)
		}
	}
	return s
}

// Serves reports whether runs of the machine with this name are driven here.
func (s *Service) Serves(name string) bool { return s.served[name] != nil }

// ListMachines gives the served machines, in the order given.
func (s *Service) ListMachines(who core.Person) ([]Served, error) {
	if err := Allow(who, Browse); err != nil {
		return nil, err
	}
	return s.Machines, nil
}

// Machine gives a served machine.
func (s *Service) Machine(who core.Person, name string) (*Served, error) {
	if err := Allow(who, Browse); err != nil {
		return nil, err
	}
	return s.findMachine(who, name)
}

// findMachine suggests another name only to those who may list the machines.
func (s *Service) findMachine(who core.Person, name string) (*Served, error) {
	if m := s.served[name]; m != nil {
		return m, nil
	} else if !May(who, Browse) {
		return nil, fmt.Errorf("%w: %q", ErrNoMachine, text.Clip(name, 100))
	}
	return nil, fmt.Errorf("%w: %q%s", ErrNoMachine, text.Clip(name, 100), text.Hint(name, slices.Sorted(maps.Keys(s.served))))
}
