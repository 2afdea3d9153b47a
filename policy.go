package pawl

import (
	"context"
	"errors"
	"time"

	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/inforce"
)

// Change says who changes what binds every run of the store, and why. When a method that takes
// one returns, no process puts a call to the gate without the change. The runs that it lets go
// on are then [Running], and are listed for you to [Runtime.Resume].
type Change struct {
	By   Person
	Note string
}

var errNobodyChanges = errors.New("a change needs a person; set By.Name")

// SetPolicy makes the text of a policy's file the store's policy, in place of any other.
func (rt *Runtime) SetPolicy(ctx context.Context, file []byte, c Change) (woken []string, err error) {
	if c.By.Name == "" {
		return nil, errNobodyChanges
	}
	policy, err := machine.LoadPolicy("policy", file)
	if err != nil {
		return nil, err
	}
	return wokenBy(rt.runner.SetPolicy(ctx, policy, file, c.By.asserted(), c.Note))
}

// ClearPolicy removes the store's policy.
func (rt *Runtime) ClearPolicy(ctx context.Context, c Change) (woken []string, err error) {
	return rt.change(ctx, inforce.ClearPolicy, Scope{}, c)
}

// Scope narrows a pause to the runs of one machine and their descendants, to the calls of one
// tool, or both. The zero Scope is every write.
type Scope struct{ Machine, Tool string }

// Pause lets no further write start. Runs wait, and lose nothing.
func (rt *Runtime) Pause(ctx context.Context, s Scope, c Change) error {
	_, err := rt.change(ctx, inforce.Pause, s, c)
	return err
}

// Unpause lifts the pauses that name what s does. With the zero Scope it lifts all.
func (rt *Runtime) Unpause(ctx context.Context, s Scope, c Change) (woken []string, err error) {
	return rt.change(ctx, inforce.Unpause, s, c)
}

// Enforce does what `pawl serve` does as it starts: the rules of these machines and of their
// children then bind every run of a machine with the same name, beside the run's own.
func (rt *Runtime) Enforce(ctx context.Context, by Person, machines ...*Machine) (woken []string, err error) {
	if by.Name == "" {
		return nil, errNobodyChanges
	}
	definitions := make([]*machine.Machine, len(machines))
	for i, m := range machines {
		definitions[i] = m.m
	}
	if _, err := rt.runner.Serve(ctx, definitions, by.asserted()); err != nil {
		return nil, err
	}
	return wokenBy(rt.runner.Spread(ctx))
}

func (rt *Runtime) change(ctx context.Context, action inforce.Action, s Scope, c Change) ([]string, error) {
	if c.By.Name == "" {
		return nil, errNobodyChanges
	}
	return wokenBy(rt.runner.Change(ctx, inforce.Change{Action: action, Machine: s.Machine, Tool: s.Tool, By: c.By.asserted(), Note: c.Note}))
}

func wokenBy(changed runner.Changed, err error) (ids []string, _ error) {
	for _, id := range changed.Woken {
		ids = append(ids, string(id))
	}
	return ids, err
}

// InForce is a store's policy and its pauses.
type InForce struct {
	// Policy is the file as it was written, or nil. Set says who set it.
	Policy []byte
	Set    Made
	Pauses []Paused
}

// Made is a change that was made at a time.
type Made struct {
	Change
	At time.Time
}

// Paused is one pause.
type Paused struct {
	Scope
	Made
}

// InForce gives the store's policy and its pauses.
func (rt *Runtime) InForce(ctx context.Context) (now InForce, err error) {
	state, err := inforce.Read(ctx, rt.runner.Store)
	if err != nil {
		return now, err
	}
	for _, p := range state.Pauses {
		now.Pauses = append(now.Pauses, Paused{Scope{p.Machine, p.Tool}, made(&p)})
	}
	if state.Policy != nil {
		now.Set = made(state.Policy)
		now.Policy, err = inforce.File(ctx, rt.runner.Store, state.Policy.Hash)
	}
	return now, err
}

func made(c *inforce.Change) Made {
	return Made{Change{Person{c.By.ID, c.By.Roles}, c.Note}, c.At}
}
