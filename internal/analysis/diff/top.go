package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/lang/machine"
)

// top compares the keys at the top of the file. A let is compared wherever it is used.
func (p *pair) top(was, is object) {
	at := p.at("machine", "")
	keyed := slices.ContainsFunc(slices.Collect(maps.Values(p.was.Tools)), func(t *machine.Tool) bool { return t.Once != nil || t.Breaker != nil })
	if keyed && p.was.Name != p.is.Name {
		at.note(More, "it is renamed, so its once keys and breakers start afresh", p.was.Name, p.is.Name)
	} else {
		at.text(Same, "name", p.was.Name, p.is.Name)
	}
	at.withRefusals(failingRun(p.is)).schema("input", was["input"], is["input"])
	at.text(More, "model", strings.Join(p.was.Model, ", "), strings.Join(p.is.Model, ", "))
	for _, name := range allKeys(p.was.Servers, p.is.Servers) {
		p.at("server", name).text(More, "it", quote(was.at("servers")[name]), quote(is.at("servers")[name]))
	}
	at.text(More, "start", p.was.Start.Name, p.is.Start.Name)
	at.text(Same, "health", quote(was["health"]), quote(is["health"]))
	at.text(Same, "labels", quote(was["labels"]), quote(is["labels"]))
	p.prices(was, is)
	p.budget()
	p.approvers()
	for _, name := range allKeys(p.was.Data, p.is.Data) {
		p.variable(name, was.at("data")[name], is.at("data")[name])
	}
	for _, name := range allKeys(p.was.Signals, p.is.Signals) {
		if a, b := was.at("signals")[name], is.at("signals")[name]; a != nil && b != nil {
			p.at("signal", name).withRefusals(withoutSignal(p.is, name)).schema("its payload", a, b)
		} else {
			p.at("signal", name).withRefusals(withoutSignal(p.is, name)).text(lessIf(b == nil), "it", quote(a), quote(b))
		}
	}
}

func (p *pair) variable(name string, was, is any) {
	at := p.at("variable", name)
	a, b := p.was.Data[name], p.is.Data[name]
	if a != nil && b != nil {
		at.withRefusals(func(a *refusalSearch) {
			for _, s := range p.is.Order {
				if s.Save == name || slices.ContainsFunc(slices.Concat(s.Set, s.Append, s.Merge), func(u machine.Update) bool { return u.Name == name }) {
					takingCatch(p.is, s, machine.Invalid)(a)
				}
			}
		}).schema("its schema", without(was, "default"), without(is, "default"))
		at.text(More, "default", quote(a.Default), quote(b.Default))
		return
	}
	// To declare one that a state saves changes what has() says of it.
	permits := Same
	if slices.ContainsFunc(p.is.Order, func(s *machine.State) bool { return s.Save == name }) {
		permits = More
	}
	at.text(permits, "its declaration", quote(was), quote(is))
}

func without(v any, key string) any {
	fields, _ := v.(map[string]any)
	fields = maps.Clone(fields)
	delete(fields, key)
	return fields
}

func (p *pair) budget() {
	at, a, b := p.at("budget", ""), p.was.Budget, p.is.Budget
	part := func(name string) place { return at.withRefusals(loweringBudget(p.is, name)) }
	compareLimit(part("steps"), "steps", a.Steps, b.Steps)
	compareLimit(part("model_calls"), "model_calls", a.ModelCalls, b.ModelCalls)
	compareLimit(part("tool_calls"), "tool_calls", a.ToolCalls, b.ToolCalls)
	compareLimit(part("tokens"), "tokens", a.Tokens, b.Tokens)
	part("usd").dollarBudget(a.USD, b.USD)
	compareLimit(part("time"), "time", time.Duration(a.TimeMS)*time.Millisecond, time.Duration(b.TimeMS)*time.Millisecond)
	compareLimit(part("delegations"), "delegations", a.Delegations, b.Delegations)
	compareLimit(part("handoffs"), "handoffs", a.Handoffs, b.Handoffs)
	compareLimit(part("depth"), "depth", a.Depth, b.Depth)
	compareLimit(at, "children", a.Children, b.Children)
}

// approvers compares the pinned approvers. It identifies each by their key, not their
// name.
func (p *pair) approvers() {
	unanswered := throughout(p.is, func(m *machine.Machine) refusal { return endingWork(m, mayNeedApproval, gateOutcomes...) })
	switch at := p.at("approvers", ""); {
	case len(p.was.Approvers) == 0 && len(p.is.Approvers) > 0:
		at.note(More, "the holders of these keys can now approve, with the roles that the file gives them", "", approverNames(p.is.Approvers))
		return
	case len(p.was.Approvers) > 0 && len(p.is.Approvers) == 0:
		at.note(More, "the machine no longer pins whose signatures count", "", "")
		return
	}
	a, b := byKey(p.was.Approvers), byKey(p.is.Approvers)
	for _, key := range allKeys(a, b) {
		at := p.at("approver", cmp.Or(b[key].Name, a[key].Name)).withRefusals(unanswered)
		at.text(lessIf(b[key].Key == ""), "the key", a[key].Key, b[key].Key)
		if a[key].Key == b[key].Key {
			at.text(Same, "the name", a[key].Name, b[key].Name)
			at.set("roles", a[key].Roles, b[key].Roles)
		}
	}
}

func approverNames(all []machine.Approver) string {
	names := make([]string, len(all))
	for i, a := range all {
		names[i] = a.Name
	}
	return strings.Join(names, ", ")
}

func byKey(all []machine.Approver) map[string]machine.Approver {
	keyed := map[string]machine.Approver{}
	for _, a := range all {
		keyed[a.Key] = a
	}
	return keyed
}
