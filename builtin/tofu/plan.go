package tofu

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/data/text"
)

const (
	// variablesFile ends in .json so that tofu reads its strings literally, not as templates.
	variablesFile = "variables.tfvars.json"
	// maxPlanTries bounds the tries at a plan that differs from every spent one.
	maxPlanTries = 3
)

type planArgs struct {
	Dir       string                    `json:"dir"`
	Operation string                    `json:"operation"`
	Variables map[string]jsontext.Value `json:"variables"`
}

func plan(ctx context.Context, call pawl.Call) (any, error) {
	var args planArgs
	if err := json.Unmarshal(call.Args, &args, json.RejectUnknownMembers(true)); err != nil {
		return nil, pawl.Refuse(fmt.Errorf("reading the arguments: %w", err))
	}
	if args.Operation != "apply" && args.Operation != "destroy" {
		return nil, pawl.Refuse(fmt.Errorf("operation must be apply or destroy, not %q", text.Clip(args.Operation, 40)))
	}
	m, err := openModule(call, args.Dir)
	if err != nil {
		return nil, pawl.Refuse(err)
	}
	scratch, err := m.shelf.scratch()
	if err != nil {
		return nil, pawl.Refuse(err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	saved, err := m.unspentPlan(ctx, scratch, args)
	if err != nil {
		return nil, err
	}
	return m.keep(ctx, scratch, saved, args)
}

// unspentPlan makes a plan that can be applied. Plans made from the same state in
// the same second have the same bytes, so a new one can be spent already.
func (m *module) unspentPlan(ctx context.Context, scratch string, args planArgs) ([]byte, error) {
	for range maxPlanTries {
		saved, err := m.makePlan(ctx, scratch, args)
		if err != nil || !m.shelf.spent(sha256.Sum256(saved)) {
			return saved, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Second):
		}
	}
	return nil, fmt.Errorf("%s made a plan that is already spent, %d times over", m.program, maxPlanTries)
}

// makePlan returns the bytes of a plan, after running init if tofu asks for it.
func (m *module) makePlan(ctx context.Context, scratch string, args planArgs) ([]byte, error) {
	variables, err := json.Marshal(args.Variables, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	// Relative names keep this machine's paths out of tofu's messages.
	local, err := filepath.Rel(m.dir, scratch)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(scratch, variablesFile), variables, 0o600); err != nil {
		return nil, err
	}
	varFile, log := "-var-file="+filepath.Join(local, variablesFile), filepath.Join(scratch, "log")
	argv := []string{"plan", "-input=false", "-json", lockTimeout, varFile, "-out=" + filepath.Join(local, "plan")}
	if args.Operation == "destroy" {
		argv = append(argv, "-destroy")
	}
	err = m.run(ctx, log, nil, argv...)
	if f, ok := errors.AsType[*failure](err); ok && f.wantsInit {
		if err = m.run(ctx, log, nil, "init", "-input=false", "-no-color", varFile); err == nil {
			err = m.run(ctx, log, nil, argv...)
		}
	}
	if _, ok := errors.AsType[*failure](err); ok && os.Rename(log, m.shelf.path("plan.log")) == nil {
		return nil, fmt.Errorf("%w; see %s", err, filepath.Join(string(shelfOf(args.Dir)), "plan.log"))
	}
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(scratch, "plan"))
}

// keep summarises a plan and saves it.
func (m *module) keep(ctx context.Context, scratch string, saved []byte, args planArgs) (summary, error) {
	p, err := pin(scratch, saved)
	if err != nil {
		return summary{}, err
	}
	defer p.release()
	shown, err := m.show(ctx, p)
	if err != nil {
		return summary{}, err
	}
	if err := checkDeclared(args.Variables, shown); err != nil {
		return summary{}, err
	}
	s, err := summarise(sha256.Sum256(saved), shown)
	if err != nil {
		return summary{}, err
	}
	return s, m.shelf.save(scratch, s.Plan, saved)
}

// checkDeclared fails on a variable that the module doesn't have. tofu only warns,
// and plans with the default of the variable that was meant.
func checkDeclared(given map[string]jsontext.Value, p *outline) error {
	declared := slices.Sorted(maps.Keys(p.Configuration.RootModule.Variables))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(declared, name) {
			return fmt.Errorf("the module has no variable %q%s", text.Clip(name, 80), text.Hint(name, declared))
		}
	}
	return nil
}
