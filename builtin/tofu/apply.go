package tofu

import (
	"context"
	"errors"
	"fmt"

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
	saved, err := m.plans.load(args.Plan)
	if err != nil {
		return nil, pawl.Refuse(err)
	}
	record, err := m.plans.record(args.Plan)
	if err == nil && record != nil {
		m, err = m.aimedAt(record)
	}
	if err != nil {
		return nil, pawl.Refuse(err)
	}
	p, err := copyPlan(string(m.plans), saved)
	if err != nil {
		return nil, pawl.Refuse(err)
	}
	defer p.release()
	s, err := m.checkSummary(ctx, p, args, record)
	if err != nil {
		return nil, pawl.Refuse(err)
	}
	before := m.stateDigest(ctx, record)
	if err := ctx.Err(); err != nil {
		return nil, pawl.Refuse(err)
	}
	// The mark comes first: a killed tofu may leave the state as it was, and would
	// then apply the same plan again.
	if err := m.plans.spend(args.Plan, call.ID); err != nil {
		return nil, pawl.Refuse(err)
	}
	log := args.Plan.String() + ".log"
	err = m.run(ctx, m.plans.path(log), p.stdin, "apply", "-input=false", "-json", lockTimeout, p.path)
	if err == nil {
		return applied{s.Plan, s.Changes}, nil
	}
	_, notStarted := errors.AsType[*process.StartError](err)
	if f, failed := errors.AsType[*failure](err); notStarted || failed && f.didNothing(compareStates(before, m.stateDigest(ctx, record))) {
		return nil, pawl.Refuse(fmt.Errorf("%w; nothing was applied, so plan again", err))
	}
	return nil, fmt.Errorf("%w; part of the plan may have been applied: see %s", err, planFolderOf(args.Dir).path(log))
}

// checkSummary summarises a plan. If the caller gave a summary, it must be the same.
func (m *module) checkSummary(ctx context.Context, p *planCopy, args applyArgs, record *planRecord) (summary, error) {
	shown, err := m.show(ctx, p)
	if err != nil {
		return summary{}, err
	}
	s, err := summarise(args.Plan, shown, record)
	if err != nil {
		return summary{}, err
	}
	var laterFields []string
	if record == nil {
		// The release that saved this plan gave a shorter summary.
		s.Changes -= len(s.Moves) + len(s.Imports)
		laterFields = []string{"counts", "moves", "imports"}
	}
	if args.Summary == nil {
		return s, nil
	}
	claimed, err := value.Parse(args.Summary)
	if err != nil {
		return summary{}, fmt.Errorf("reading the summary: %w", err)
	}
	actual, err := value.From(s)
	if err != nil {
		return summary{}, err
	}
	for _, name := range laterFields {
		delete(actual.(map[string]any), name)
	}
	if !value.Equal(claimed, actual) {
		return summary{}, fmt.Errorf("the summary is not what the plan %s does; pass the result of tofu.plan unchanged", args.Plan)
	}
	return s, nil
}
