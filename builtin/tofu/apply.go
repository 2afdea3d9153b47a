package tofu

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend/process"
	"github.com/pawl/pawl/internal/data/value"
)

type applyArgs struct {
	Dir     string         `json:"dir"`
	Plan    value.Digest   `json:"plan"`
	Summary jsontext.Value `json:"summary"`
}

type applied struct {
	Plan    value.Digest `json:"plan"`
	Changes int          `json:"changes"`
}

func apply(ctx context.Context, call pawl.Call) (any, error) {
	var args applyArgs
	if err := json.Unmarshal(call.Args, &args, json.RejectUnknownMembers(true)); err != nil {
		return nil, pawl.Refuse(fmt.Errorf("reading the arguments: %w", err))
	}
	m, err := openModule(call, args.Dir)
	if err != nil {
		return nil, pawl.Refuse(err)
	}
	saved, err := m.shelf.load(args.Plan)
	if err != nil {
		return nil, pawl.Refuse(err)
	}
	p, err := pin(string(m.shelf), saved)
	if err != nil {
		return nil, pawl.Refuse(err)
	}
	defer p.release()
	s, err := m.verify(ctx, p, args)
	if err != nil {
		return nil, pawl.Refuse(err)
	}
	// The mark comes first: a killed tofu may leave the state as it was, and would
	// then apply the same plan again.
	if err := m.shelf.spend(args.Plan, call.ID); err != nil {
		return nil, pawl.Refuse(err)
	}
	if err := m.applyPinned(ctx, p, args); err != nil {
		return nil, err
	}
	return applied{s.Plan, s.Changes}, nil
}

// verify summarises a plan, and holds the caller's summary, if any, to that.
func (m *module) verify(ctx context.Context, p *pinned, args applyArgs) (summary, error) {
	shown, err := m.show(ctx, p)
	if err != nil {
		return summary{}, err
	}
	s, err := summarise(args.Plan, shown)
	if err != nil || args.Summary == nil {
		return s, err
	}
	claimed, err := value.Parse(args.Summary)
	if err != nil {
		return summary{}, fmt.Errorf("reading the summary: %w", err)
	}
	actual, err := value.From(s)
	if err != nil {
		return summary{}, err
	}
	if !value.Equal(claimed, actual) {
		return summary{}, fmt.Errorf("the summary is not what the plan %s does; pass the result of tofu.plan unchanged", args.Plan)
	}
	return s, nil
}

// applyPinned runs the apply. Its error is a refusal only if nothing was done.
func (m *module) applyPinned(ctx context.Context, p *pinned, args applyArgs) error {
	log := args.Plan.String() + ".log"
	err := m.run(ctx, m.shelf.path(log), p.stdin, "apply", "-input=false", "-json", lockTimeout, p.path)
	if err == nil {
		return nil
	}
	_, notStarted := errors.AsType[*process.StartError](err)
	if f, failed := errors.AsType[*failure](err); notStarted || failed && f.didNothing() {
		return pawl.Refuse(fmt.Errorf("%w; nothing was applied, so plan again", err))
	}
	return fmt.Errorf("%w; part of the plan may have been applied: see %s", err, filepath.Join(string(shelfOf(args.Dir)), log))
}
