package machine

import (
	"slices"

	"github.com/pawl/pawl/internal/effect/model"
)

// SecretVariables lists, in order, the environment variables whose values are hidden in a
// run's records. It covers every tool of the family at once: one tool may echo another's.
func (m *Machine) SecretVariables() []string {
	names := slices.Clone(model.KeyVariables)
	for _, member := range m.Family() {
		for _, server := range member.Servers {
			if server.KeyVariable != "" {
				names = append(names, server.KeyVariable)
			}
		}
		for _, t := range member.Triggers {
			if t.Webhook != nil {
				names = append(names, t.Webhook.Secret)
			}
		}
		for _, t := range member.Tools {
			for _, v := range t.Env {
				if v.Secret {
					names = append(names, v.From)
				}
			}
			for _, header := range t.Headers() {
				if header.Env != "" {
					names = append(names, header.Env)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// CheckHidden gives an error if one of [Machine.SecretVariables] was hidden anywhere in v.
// It is the error that an expression gives for computing on such a value.
func (m *Machine) CheckHidden(v any) error {
	if m.Semantics.ActsOnDamagedValues() {
		return nil
	}
	return m.secrets.Check(v)
}
