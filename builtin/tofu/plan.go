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
	// logFile, in a scratch folder, holds what the latest subcommand printed.
	logFile = "log"
	// maxPlanTries bounds the tries at a plan whose digest is not taken.
	maxPlanTries = 5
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
	scratch, err := m.plans.newScratch()
	if err != nil {
		return nil, pawl.Refuse(err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	s, err := m.planAndSave(ctx, scratch, args, call.HoldsSecret)
	if _, ok := errors.AsType[*failure](err); ok && os.Rename(filepath.Join(scratch, logFile), m.plans.path("plan.log")) == nil {
		return nil, fmt.Errorf("%w; see %s", err, planFolderOf(args.Dir).path("plan.log"))
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// planAndSave initialises the backend that the environment gives, and saves a plan of it.
func (m *module) planAndSave(ctx context.Context, scratch string, args planArgs, holdsSecret func(string) bool) (summary, error) {
	variables, err := json.Marshal(args.Variables, json.Deterministic(true))
	if err != nil {
		return summary{}, err
	}
	if err := os.WriteFile(filepath.Join(scratch, variablesFile), variables, 0o600); err != nil {
		return summary{}, err
	}
	record := &planRecord{DataDir: m.chooseDataDir(), Variables: variables, Settings: m.settings()}
	m = m.with(dataDirVariable, record.DataDir)
	unlock, err := m.lockDataDir(ctx)
	if err != nil {
		return summary{}, err
	}
	defer unlock()
	if err := m.initialise(ctx, scratch); err != nil {
		return summary{}, err
	}
	if err := m.recordTarget(record, holdsSecret); err != nil {
		return summary{}, err
	}
	// Plans made from equal states in the same second have the same bytes, even where the
	// environment gives them different backends. A second later, the bytes differ.
	for range maxPlanTries {
		saved, s, err := m.planOnce(ctx, scratch, args, record)
		if err != nil {
			return summary{}, err
		}
		reserved, err := m.plans.reserve(s.Plan, record)
		if err != nil {
			return summary{}, err
		}
		if reserved {
			return s, m.plans.save(scratch, s.Plan, saved)
		}
		select {
		case <-ctx.Done():
			return summary{}, ctx.Err()
		case <-time.After(time.Second):
		}
	}
	return summary{}, fmt.Errorf("%s made a plan that is spent or is another call's, %d times over", m.program, maxPlanTries)
}

// planOnce gives the bytes of a plan and their summary, and completes the plan's record.
func (m *module) planOnce(ctx context.Context, scratch string, args planArgs, record *planRecord) ([]byte, summary, error) {
	var flags []string
	if args.Operation == "destroy" {
		flags = []string{"-destroy"}
	}
	saved, shown, err := m.runPlan(ctx, scratch, flags...)
	if err == nil {
		err = checkDeclared(args.Variables, shown)
	}
	if err != nil {
		return nil, summary{}, err
	}
	if args.Operation == "destroy" {
		// tofu makes its moves while it refreshes, and a plan to destroy then leaves them
		// out. If the state changes before this second plan, the first is stale anyway.
		_, unrefreshed, err := m.runPlan(ctx, scratch, "-destroy", "-refresh=false")
		if err != nil {
			return nil, summary{}, err
		}
		record.MovedFrom = unrefreshed.movedFrom()
	}
	s, err := summarise(sha256.Sum256(saved), shown, record)
	return saved, s, err
}

// runPlan runs `tofu plan`, and gives the plan's bytes and what they show.
func (m *module) runPlan(ctx context.Context, scratch string, flags ...string) ([]byte, *shownPlan, error) {
	out := filepath.Join(scratch, "plan")
	argv := append([]string{"plan", "-input=false", "-json", lockTimeout, m.varFileFlag(scratch), "-out=" + m.relative(out)}, flags...)
	if err := m.run(ctx, filepath.Join(scratch, logFile), nil, argv...); err != nil {
		return nil, nil, err
	}
	saved, err := os.ReadFile(out)
	if err != nil {
		return nil, nil, err
	}
	p, err := copyPlan(scratch, saved)
	if err != nil {
		return nil, nil, err
	}
	defer p.release()
	shown, err := m.show(ctx, p)
	return saved, shown, err
}

func (m *module) varFileFlag(scratch string) string {
	return "-var-file=" + m.relative(filepath.Join(scratch, variablesFile))
}

// relative names a file from the module's folder, which keeps the host's paths out of tofu's messages.
func (m *module) relative(path string) string {
	if relative, err := filepath.Rel(m.dir, path); err == nil {
		return relative
	}
	return path
}

// checkDeclared fails on a variable that the module doesn't have. tofu only warns,
// and plans with the default of the variable that was meant.
func checkDeclared(given map[string]jsontext.Value, p *shownPlan) error {
	declared := slices.Sorted(maps.Keys(p.Configuration.RootModule.Variables))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(declared, name) {
			return fmt.Errorf("the module has no variable %q%s", text.Clip(name, 80), text.Hint(name, declared))
		}
	}
	return nil
}
