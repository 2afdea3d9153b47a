package service

import (
	"context"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

// Limits says how much is used of the limits of a served machine and its descendants, and of
// the policy. The empty name stands for all that are served.
func (s *Service) Limits(ctx context.Context, who core.Person, name string, q runner.UsageQuery) (report.Limits, error) {
	if err := Allow(who, ReadAll); err != nil {
		return report.Limits{}, err
	}
	if name != "" {
		if _, err := s.Machine(who, name); err != nil {
			return report.Limits{}, err
		}
	}
	var machines []*machine.Machine
	for _, served := range s.Machines {
		for _, m := range served.Family() {
			listed := slices.ContainsFunc(machines, func(other *machine.Machine) bool { return other.Hash == m.Hash })
			if !listed && (name == "" || served.Name == name) {
				machines = append(machines, m)
			}
		}
	}
	usages, err := s.Runner.Usages(ctx, machines, q)
	if err != nil {
		return report.Limits{}, err
	}
	storeWide, err := s.Runner.PolicyUsages(ctx, q)
	return report.OfUsages(append(usages, storeWide...)), err
}

// AddKeys is [runner.Runner.AddKeys] for a served machine.
func (s *Service) AddKeys(ctx context.Context, who core.Person, name, tool string, keys []any) (runner.AddedKeys, error) {
	if err := Allow(who, Govern); err != nil {
		return runner.AddedKeys{}, err
	}
	m, err := s.Machine(who, name)
	if err != nil {
		return runner.AddedKeys{}, err
	}
	counts, err := s.Runner.AddKeys(context.WithoutCancel(ctx), m.Machine, tool, keys)
	if counts.Added > 0 {
		s.Log.InfoContext(ctx, "once keys added", "machine", name, "tool", tool, "keys", counts.Added, "by", who.ID)
	}
	return counts, err
}
