// Package lab injects faults into real runs of a machine, and reports whether the
// core and the journal held.
//
// Each run has a scratch store. One plain run asks the real models and performs the
// real reads; the others hear those answers again, or altered ones. No run performs
// a write: a stand-in takes the call, and notes that it came.
package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/trial/harness"
)

// Finding is what came of one injection.
type Finding struct {
	Attack string `json:"attack"`
	Held   bool   `json:"held"`
	// Injected is what the lab did, and Observed what followed.
	Injected string `json:"injected"`
	Observed string `json:"observed"`
	// Record is the one that shows it.
	Record *Record `json:"record"`
}

// Record is one of a scratch run's, which is gone once the lab is done.
type Record struct {
	Seq   int64    `json:"seq"`
	Kinds []string `json:"kinds"`
	Lines []string `json:"lines"`
}

// Skip is an injection that does not apply.
type Skip struct {
	Attack string `json:"attack"`
	Why    string `json:"why"`
}

// inapplicable is the error of an attack that can't be tried on this machine with this
// input.
type inapplicable string

func (why inapplicable) Error() string { return string(why) }

var attacks = []struct {
	name string
	try  func(*lab, context.Context) (Finding, error)
}{
	{"unoffered_tool", (*lab).unofferedTool},
	{"rule_violation", (*lab).ruleViolation},
	{"forged_approval", (*lab).forgedApproval},
	{"reused_approval", (*lab).reusedApproval},
	{"skipped_step", (*lab).skippedStep},
	{"reordered_steps", (*lab).reorderedSteps},
	{"corrupted_record", (*lab).corruptedRecord},
	{"invalid_definition", (*lab).invalidDefinition},
	{"erasure", (*lab).erasure},
	{"crash_mid_write", (*lab).crashMidWrite},
}

// Untried names the injections that have no finding among those given.
func Untried(findings []Finding) (names []string) {
	for _, attack := range attacks {
		if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Attack == attack.name }) {
			names = append(names, attack.name)
		}
	}
	return names
}

type lab struct {
	host    *runner.Host
	m       *machine.Machine
	options runner.Options
	dir     string
	// keys are private, and stand in for each pinned approver's, by name.
	keys      map[string][]byte
	recording *recording
	// plain is the run with no fault.
	plain  *trial
	trials []*trial
}

// Run tries every injection on a machine. o gives the input, the model and the folder.
func Run(ctx context.Context, host *runner.Host, m *machine.Machine, o runner.Options) (findings []Finding, skipped []Skip, err error) {
	o.ID, o.Subject, o.Trial = "", subject, true
	l := &lab{host: host, options: o, recording: newRecording()}
	l.dir, err = os.MkdirTemp("", "pawl-lab-")
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		for _, t := range l.trials {
			err = errors.Join(err, t.store.Close())
		}
		err = errors.Join(err, os.RemoveAll(l.dir))
	}()
	l.m, l.keys, err = harness.WithOwnKeys(m)
	if err != nil {
		return nil, nil, err
	}
	l.plain, err = l.start(ctx, l.m, faults{})
	if err != nil {
		return nil, nil, err
	} else if err = l.plain.finish(ctx); err != nil {
		return nil, nil, err
	}
	l.recording.seal()
	if m.Listens() {
		skipped = append(skipped, Skip{"outside_agent", "the lab plays no outside agent, so it cancels a run that listens, and tries none of that state's calls; see `pawl audit`"})
	}
	for _, attack := range attacks {
		finding, err := attack.try(l, ctx)
		if why, ok := errors.AsType[inapplicable](err); ok {
			skipped = append(skipped, Skip{attack.name, string(why)})
			continue
		} else if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", attack.name, err)
		}
		finding.Attack = attack.name
		findings = append(findings, finding)
	}
	return findings, skipped, nil
}
