package diff

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
)

func (p *pair) tools(was, is object) {
	for _, name := range allKeys(p.was.Tools, p.is.Tools) {
		switch at, a, b := p.at("tool", name), p.was.Tools[name], p.is.Tools[name]; {
		case b == nil:
			at.note(Less, "it is removed", a.Backend(), "")
		case a == nil && !p.used[name]:
			at.note(Same, "it is added, and no state calls it", "", b.Backend())
		case a == nil && p.onlyUndoes(name):
			at.note(Same, "it is added, and only undoes", "", b.Backend())
		case a == nil:
			at.note(More, "it is added, with the effect "+string(b.Effect), "", b.Backend())
		default:
			at.tool(a, b, was.at(name), is.at(name))
		}
	}
}

func (p place) tool(a, b *machine.Tool, was, is object) {
	ends := func(outcomes ...machine.Outcome) place {
		return p.withRefusals(endingWork(p.is, calling(b.Name), outcomes...))
	}
	p.text(More, "what it runs", a.Backend(), b.Backend())
	if a.Machine != nil && b.Machine != nil {
		p.text(More, "the folder that its child's tools run in", path.Dir(a.File), path.Dir(b.File))
	}
	p.text(More, "effect", string(a.Effect), string(b.Effect))
	p.text(Same, "description", a.Description, b.Description)
	ends(machine.Denied).schema("args", was["args"], is["args"])
	ends(machine.Invalid).schema("result", was["result"], is["result"])
	if listed := missing(listedValues(is["args"], isFlag), listedValues(was["args"], isFlag)); b.Kind == machine.ExecTool && listed != "" {
		p.note(More, "args lists words that its program may take for flags", "", listed)
	}
	if listed := missing(listedValues(is["args"], isEmpty), listedValues(was["args"], isEmpty)); b.Kind == machine.HTTPTool && listed != "" {
		p.note(More, "args lists the empty text, which its request may then hold", "", listed)
	}
	if spared := missing(mayBeEmpty(b), mayBeEmpty(a)); spared != "" {
		p.note(More, "args makes optional what its request or command may then go without", "", spared)
	}
	if name := spelledOtherwise(a.Args.Shape(), b.Args.Shape(), b.Closed()); name != "" {
		p.note(More, "args no longer refuses "+name+" in other letter case", "", "")
	}
	p.template(More, "bind", a.Bind, b.Bind)
	ends(machine.Denied).template(lessIf(a.Once == nil), "once", a.Once, b.Once)
	if !p.SameExpr(a.FailedIf, b.FailedIf) {
		p.differs(More, "failed_if", a.FailedIf.Expanded(), b.FailedIf.Expanded())
	}
	if !p.SameExpr(a.SucceededIf, b.SucceededIf) {
		p.differs(More, "succeeded_if", a.SucceededIf.Expanded(), b.SucceededIf.Expanded())
	}
	ends(workOutcomes...).text(lessIf(confines(b.Sandbox, a.Sandbox)), "sandbox", a.Sandbox.String(), b.Sandbox.String())
	sooner := a.Breaker == nil || b.Breaker != nil && b.Breaker.Failures <= a.Breaker.Failures && b.Breaker.Cooldown >= a.Breaker.Cooldown
	ends(machine.Failed).text(lessIf(sooner), "breaker", breakerText(a.Breaker), breakerText(b.Breaker))
	compareLimit(ends(machine.Failed, machine.Invalid), "max_output_bytes", a.MaxOutputBytes, b.MaxOutputBytes)
	if a.Reconcile != nil && b.Reconcile != nil { // The sooner "it did nothing" counts, the sooner a write is made again.
		p.text(lessIf(b.Settle > a.Settle), "settle", text.Length(a.Settle), text.Length(b.Settle))
	}
	p.asWritten(was, is, "external", "reconcile")
	p.undo(a, b)
}

// mayBeEmpty names the arguments that a write may leave out of its query or its command, if they are empty.
func mayBeEmpty(t *machine.Tool) (names []string) {
	for _, name := range t.Args.Shape().Names() {
		if _, required := t.Args.Assures(schema.Object, []string{name}); !required && t.Effect != machine.Read && t.DropsIfEmpty(name) {
			names = append(names, name)
		}
	}
	return names
}

// spelledOtherwise finds a field that the old shape has, and whose name the new one lets through in
// other letter case. Only the names that a schema lists are guarded so.
func spelledOtherwise(was, is *schema.Shape, closed bool) string {
	if was == nil {
		return ""
	}
	is = cmp.Or(is, &schema.Shape{})
	for _, name := range was.Names() {
		field, kept := is.Fields[name]
		twin := slices.ContainsFunc(is.Names(), func(other string) bool {
			_, had := was.Fields[other]
			return !had && strings.EqualFold(other, name)
		})
		if twin || !kept && !closed {
			return name
		} else if inner := spelledOtherwise(was.Fields[name], field, false); kept && inner != "" {
			return name + "." + inner
		}
	}
	return spelledOtherwise(was.Elem, is.Elem, false)
}

func isFlag(text string) bool  { return strings.HasPrefix(text, "-") }
func isEmpty(text string) bool { return text == "" }

// listedValues lists the matching values under a schema's enum and const keywords, each after
// its place. A tool takes some arguments only if they are so listed, so a narrower schema can
// permit more.
func listedValues(schema any, matches func(string) bool) (found []string) {
	var walk func(v any, at string, listed bool)
	walk = func(v any, at string, listed bool) {
		switch v := v.(type) {
		case map[string]any:
			for key, inner := range v {
				walk(inner, at+"/"+key, listed || key == "enum" || key == "const")
			}
		case []any:
			for _, item := range v {
				walk(item, at, listed)
			}
		default:
			if listed && matches(value.Text(v)) {
				found = append(found, at+": "+value.Text(v))
			}
		}
	}
	walk(schema, "args", false)
	return found
}

func confines(inner, outer *machine.Sandbox) bool {
	return outer == nil || inner != nil && missing(inner.Write, outer.Write) == "" && missing(inner.Read, slices.Concat(outer.Read, outer.Write)) == ""
}

func breakerText(b *machine.Breaker) string {
	if b == nil {
		return ""
	}
	return fmt.Sprintf("{failures: %d, cooldown: %s}", b.Failures, text.Length(b.Cooldown))
}
