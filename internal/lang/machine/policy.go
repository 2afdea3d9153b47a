package machine

import (
	"path"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/lang/semantics"
)

const (
	// MaxPolicyBytes bounds a policy's file. Each run that a policy binds records it once.
	MaxPolicyBytes = 256 << 10
	policyDomain   = "pawl/policy/1"
)

var policyKeys = strings.Fields("pawl description rules limits")

// Policy is what a store asks of the calls of every run, whatever its machine.
type Policy struct {
	// Rules and Limits are in the order written.
	Rules  []*Rule
	Limits []*Limit
	// Definition is the policy as JSON, and Hash names it.
	Definition []byte
	Hash       value.Digest
	// edited is the machine, if these are an edit's.
	edited *Machine
}

// LoadPolicy reads a policy's file: as JSON if its name ends in .json, and otherwise as YAML.
// Its error is a [document.Problems] with everything that is wrong.
func LoadPolicy(file string, data []byte) (*Policy, error) {
	report := &document.Report{File: file}
	switch {
	case len(data) > MaxPolicyBytes:
		report.Addf(document.Pos{}, "a policy is limited to %d KiB", MaxPolicyBytes>>10)
		return nil, report.Err()
	case strings.EqualFold(path.Ext(file), ".json"):
		return reader{report}.policy(document.JSON(data, report), semantics.Present)
	}
	return reader{report}.policy(document.YAML(data, report), semantics.Present)
}

func (r reader) policy(root *node, version semantics.Version) (*Policy, error) {
	if root == nil || !r.keys(root, "the policy", policyKeys) {
		return nil, r.Err()
	}
	if v := r.need(root, "pawl", "the policy", "1"); v != nil && v.Scalar != int64(fileVersion) {
		r.Addf(v.Pos, "this pawl reads policies of version %d; write `pawl: %[1]d`, or upgrade pawl", fileVersion)
	}
	r.text(root.Get("description"), "description")
	settings := expr.Settings{Semantics: version, Choices: map[string]expr.Choices{"calls[].status": statusChoices}}
	scope := settings.NewScope(shapes{
		"machine": aString, "tool": aString, "args": anObject, "calls": callsShape(version), "principal": principalShape, "now": schema.Of(schema.Timestamp),
		expr.Tainted: schema.Of(schema.Boolean),
	}, nil, r.Report)
	p := &Policy{}
	for _, f := range r.entries(root.Get("rules"), "rules") {
		if r.keys(f.Value, "the rule "+f.Key, ruleKeys) {
			rule := r.rule(f, f.Value.Get("require"), scope)
			rule.Tools, rule.AllTools = r.toolNames(f.Value.Get("tools"))
			rule.From, p.Rules = FromPolicy, append(p.Rules, rule)
		}
	}
	for _, f := range r.entries(root.Get("limits"), "limits") {
		if r.keys(f.Value, "the limit "+f.Key, limitKeys) {
			r.checkUnlikeRules(f, p.Rules)
			limit := r.limit(f, scope)
			limit.Tools, limit.AllTools = r.toolNames(f.Value.Get("tools"))
			limit.From, limit.StoreWide, p.Limits = FromPolicy, true, append(p.Limits, limit)
		}
	}
	scope.ReportImpossibleTexts()
	if r.Err() == nil && len(p.Rules)+len(p.Limits) == 0 {
		r.Addf(root.Pos, "the policy has no rules and no limits; to have no policy, use `pawl policy clear`")
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	p.Definition = root.JSON()
	p.Hash = value.Sum(policyDomain, p.Definition)
	return p, nil
}

// toolNames reads a policy's `tools`, which no machine need declare.
func (r reader) toolNames(n *node) (names []string, all bool) {
	if n == nil || allTools(n) {
		return nil, true
	}
	for _, item := range r.list(n, `tools, unless "*",`) {
		names = append(names, r.name(item, "a tool"))
	}
	return names, false
}
