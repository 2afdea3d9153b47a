package machine

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/lang/trust"
)

var trustKeys = strings.Fields("input signals")

// assistantSignal is the one that carries what an outside agent's model said.
const assistantSignal = "assistant"

// declareTrust reads `trust` at the top of the file, and on each tool.
func (l *loader) declareTrust(root *node) {
	declared, n := &l.m.Trust, root.Get("trust")
	if l.keys(n, "trust", trustKeys) {
		declared.Input = l.trustedFields(n.Get("input"), l.m.Input)
		for _, item := range l.list(n.Get("signals"), "the trusted signals") {
			name := l.text(item, "the name of a signal")
			if _, known := l.m.Signals[name]; !known {
				l.missing(item.Pos, "signal", name, names(l.m.Signals))
			} else if name == assistantSignal {
				l.Addf(item.Pos, "the signal %s is what a model said, which may repeat anything that it read; remove it", name)
			}
			declared.Signals = append(declared.Signals, name)
		}
	}
	if root.Get("tools") == nil {
		return
	}
	for _, f := range root.Get("tools").Fields {
		t := l.m.Tools[f.Key]
		if t == nil {
			continue
		}
		fields := l.trustedFields(f.Value.Get("trust"), t.Result)
		if len(fields) == 0 {
			continue
		} else if t.Method() == Sample {
			l.Addf(f.Value.Get("trust").Pos, "the result of %s is a model's reply, which may repeat anything that it read; remove this", t.Name)
		} else if declared.Tools == nil {
			declared.Tools = map[string]trust.Fields{}
		}
		if declared.Tools != nil {
			declared.Tools[t.Name] = fields
		}
	}
}

// trustedFields reads true, false or a list of paths into a value that fits a schema.
func (l *loader) trustedFields(n *node, fits *schema.Schema) (fields trust.Fields) {
	if n == nil {
		return nil
	} else if whole, isFlag := n.Scalar.(bool); isFlag && whole {
		return trust.Fields{trust.Whole}
	} else if isFlag {
		return nil
	} else if n.Kind != document.List {
		l.Addf(n.Pos, "trust must be true, false or a list of fields such as [recipients], not %s", n.Describe())
		return nil
	}
	for _, item := range l.list(n, "the trusted fields") {
		path := l.text(item, "a field")
		if !trust.ValidPath(path) {
			l.Addf(item.Pos, "%q is no field; write its name, or names with dots between them, as in messages.to", path)
		} else if first, _, _ := strings.Cut(path, "."); lacksField(fits.Shape(), first) {
			l.missing(item.Pos, "field", first, fits.Shape().Names)
		}
		fields = append(fields, path)
	}
	return fields
}

// lacksField is true only of an object with several fields: one with a single field may wrap its records.
func lacksField(shape *schema.Shape, name string) bool {
	_, known := shape.Field(name)
	return !known && len(shape.Names()) > 1
}

// guards reads a rule's `trusted` and `from`.
func (r reader) guards(rule *Rule, n *node) {
	for _, item := range r.list(n.Get("trusted"), "trusted") {
		written := r.text(item, "an argument")
		guard, ok := trust.ParseGuard(written)
		if !ok {
			r.Addf(item.Pos, "%q is no argument; write NAME, NAME.FIELD, links(NAME) or words(NAME)", written)
		}
		rule.Trusted = append(rule.Trusted, guard)
	}
	for _, item := range r.list(n.Get("from"), "from") {
		rule.TrustedFrom = append(rule.TrustedFrom, r.name(item, "a source"))
	}
	if n.Get("from") != nil && n.Get("trusted") == nil {
		r.Addf(n.Get("from").Pos, "from says where the values under `trusted` may come from; add that, or remove this")
	}
}

// checkGuards reports a name that would leave a rule silent, or never met.
func (l *loader) checkGuards(rule *Rule, n *node, tools []*Tool) {
	for i, guard := range rule.Trusted {
		takes := func(t *Tool) bool { return t.MayTake(guard) }
		if guard.Path != "" && len(tools) > 0 && !slices.ContainsFunc(tools, takes) {
			l.missing(n.Get("trusted").Items[i].Pos, "argument", guard.Path, tools[0].Args.Shape().Names)
		}
	}
	sources := slices.AppendSeq(slices.Clone(l.m.Trust.Signals), maps.Keys(l.m.Trust.Tools))
	if len(l.m.Trust.Input) > 0 {
		sources = append(sources, trust.InputName)
	}
	for i, name := range rule.TrustedFrom {
		if !slices.Contains(sources, name) {
			l.missing(n.Get("from").Items[i].Pos, "trusted source", name, func() []string { return sources })
		}
	}
}

// MayTake reports whether the tool's schema leaves room for what a guard names.
func (t *Tool) MayTake(guard trust.Guard) bool {
	shape := t.Args.Shape()
	if slices.Contains(t.Bound, guard.Argument()) || slices.Contains(shape.Names(), guard.Path) {
		return true
	}
	for step := range strings.SplitSeq(guard.Path, ".") {
		for shape != nil && shape.Type == schema.Array {
			shape = shape.Elem
		}
		var known bool
		if shape, known = shape.Field(step); !known {
			return false
		}
	}
	return true
}

// Unconditional reports whether the rule objects to every call.
func (r *Rule) Unconditional() bool { return r.Require == nil && len(r.Trusted) == 0 }

// ReadsTaint reports whether the rule's condition reads `tainted`.
func (r *Rule) ReadsTaint() bool { return readsAny(r.Require.Reads(), expr.Tainted) }

// Guards gives the rule's `trusted` as it is written.
func (r *Rule) Guards() (written []string) {
	for _, guard := range r.Trusted {
		written = append(written, guard.String())
	}
	return written
}

// Declared is what the machine of an edit trusts. It is nil for a store's policy, whose rules go by
// what each run's own machine trusts.
func (p *Policy) Declared() *trust.Declared {
	if p.edited == nil {
		return nil
	}
	return &p.edited.Trust
}

// usesTrust reports whether the machine or a descendant says anything of trust. It may take a
// mention of `tainted` for a use, which spares parsing every expression again.
func (m *Machine) usesTrust() bool {
	return bytes.Contains(m.Definition, []byte(expr.Tainted)) || slices.ContainsFunc(m.Family(), func(m *Machine) bool {
		return m.Trust.Any() || slices.ContainsFunc(m.Rules, func(r *Rule) bool { return len(r.Trusted) > 0 })
	})
}
