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
			secret, _ := t.variables()
			names = append(names, secret...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// PublicVariables names the variables that are no secret, and that the tools of the machine
// and of its descendants are given.
func (m *Machine) PublicVariables() (names []string) {
	for _, member := range m.Family() {
		for _, t := range member.Tools {
			names = append(names, t.PublicVariables()...)
		}
	}
	return names
}

// PublicVariables names the variables that the tool is given and that are no secret.
func (t *Tool) PublicVariables() []string {
	_, public := t.variables()
	return public
}

// variables names all of pawl's own variables that the tool is given.
func (t *Tool) variables() (secret, public []string) {
	add := func(name string, isSecret bool) {
		if name != "" && isSecret {
			secret = append(secret, name)
		} else if name != "" {
			public = append(public, name)
		}
	}
	for _, v := range t.Env {
		if v.Value == nil {
			add(v.From, v.Secret)
		}
	}
	for _, header := range t.Headers() {
		add(header.Env, !header.Public)
	}
	if t.HTTP == nil {
		return secret, public
	}
	add(t.HTTP.Base.Env, false)
	if a := t.HTTP.Auth; a != nil {
		add(a.TokenURL.Env, false)
		add(a.ClientID.Env, false)
		add(a.SecretEnv, true)
	}
	return secret, public
}

// CheckHidden gives an error if one of [Machine.SecretVariables] was hidden anywhere in v.
// It is the error that an expression gives for computing on such a value.
func (m *Machine) CheckHidden(v any) error {
	if m.Semantics.ActsOnDamagedValues() {
		return nil
	}
	return m.secrets.Check(v)
}
