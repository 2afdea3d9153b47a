package expr

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/schema"
)

// Choices are all the texts that one place can hold, such as the names of a machine's tools.
// A comparison of that place with any other text is a mistake.
type Choices struct {
	// What completes the sentence `"x" is not …`.
	What  string
	Texts []string
}

// WithChoices gives a scope in which a place, written as in [Settings], has these choices.
func (s *Scope) WithChoices(place string, choices Choices) *Scope {
	narrowed := s.With(nil)
	narrowed.settings.Choices = map[string]Choices{}
	maps.Copy(narrowed.settings.Choices, s.settings.Choices)
	narrowed.settings.Choices[place] = choices
	return narrowed
}

// WithItemOf gives a scope in which `item` is an item of the list that each gives.
func (s *Scope) WithItemOf(each *Template) *Scope {
	inner := s.With(map[string]*schema.Shape{"item": each.Shape().Item()})
	if each != nil && each.expr != nil {
		inner.item = each.expr.origin.items()
	}
	return inner
}

// ReportImpossibleTexts reports each literal that is compared with a place that can't hold
// it. Call it when all of a file has been compiled: a let may serve several rules, and a
// literal in it is a mistake only if it can match in none of them.
func (s *Scope) ReportImpossibleTexts() {
	if s.settings.Semantics.FirstLanguage() {
		return
	}
	s.compared.report(s.compared.mismatches, s.report)
}

// ReportUnlistedTexts is [Scope.ReportImpossibleTexts] for the places of [Settings.Enums].
func (s *Scope) ReportUnlistedTexts(warnings *document.Report) {
	s.compared.report(s.compared.unlisted, warnings)
}

// comparedTexts gathers what became of each literal of a file that met some [Choices].
type comparedTexts struct {
	matched    map[writtenText]bool
	mismatches []textMismatch
	// unlisted are the mismatches with an enum.
	unlisted []textMismatch
}

func (c *comparedTexts) report(mismatches []textMismatch, to *document.Report) {
	reported := map[writtenText]bool{}
	for _, mismatch := range mismatches {
		if written := mismatch.written; !c.matched[written] && !reported[written] {
			reported[written] = true
			to.Addf(written.source.Pos, "%s", mismatch.problem)
		}
	}
}

type textMismatch struct {
	written writtenText
	problem string
}

// writtenText is a string literal. Its number tells it from others in the same source.
type writtenText struct {
	source *document.Node
	number int
	text   string
}

// origin says where a value can have come from: any of its places, any of its literals, or a
// list of its item. A nil origin is unknown.
type origin struct {
	places   []string
	literals []writtenText
	item     *origin
	// isMap says that item is a map's keys, which `in` and loops see, but an index does not.
	isMap bool
}

func listOf(item *origin) *origin {
	if item == nil {
		return nil
	}
	return &origin{item: item}
}

func either(a, b *origin) *origin {
	if a == nil || b == nil {
		return nil
	}
	both := &origin{places: union(a.places, b.places), literals: union(a.literals, b.literals), item: cmp.Or(a.item, b.item), isMap: a.isMap || b.isMap}
	if a.item != nil && b.item != nil {
		both.item = either(a.item, b.item)
	}
	return both
}

func union[T comparable](a, b []T) []T {
	return append(slices.Clip(a), slices.DeleteFunc(slices.Clone(b), func(v T) bool { return slices.Contains(a, v) })...)
}

// within gives the origin of a part of the value: step is ".field" or "[]".
func (o *origin) within(step string) *origin {
	if o == nil || o.isMap {
		return nil
	}
	part := &origin{}
	for _, place := range o.places {
		part.places = append(part.places, place+step)
	}
	if o.item != nil && step == "[]" {
		return either(part, o.item)
	}
	return part
}

// items gives the origin of what a loop walks, and of what `in` looks among.
func (o *origin) items() *origin {
	if o != nil && o.isMap && len(o.places) == 0 {
		return o.item
	}
	return o.within("[]")
}

// tracer follows values through one expression, to the comparisons that they reach.
type tracer struct {
	scope    *Scope
	source   *document.Node
	lets     map[string]*Expr
	literals int
}

// trace takes a tree that CEL has checked. locals are the variables of the loops around it.
func (t *tracer) trace(e ast.Expr, locals map[string]*origin) *origin {
	switch e.Kind() {
	case ast.IdentKind:
		return t.name(e.AsIdent(), locals)
	case ast.ComprehensionKind:
		return t.loop(e.AsComprehension(), locals)
	case ast.CallKind:
		if args := e.AsCall().Args(); e.AsCall().FunctionName() == operators.In && args[1].Kind() == ast.ListKind {
			// Item by item, so that one whose origin is unknown does not hide the others.
			sought := t.trace(args[0], locals)
			for _, item := range parts(args[1]) {
				t.compare(sought, t.trace(item, locals))
			}
			return nil
		}
	default:
	}
	var operands []*origin
	for _, part := range parts(e) {
		operands = append(operands, t.trace(part, locals))
	}
	switch e.Kind() {
	case ast.LiteralKind:
		if written, isText := e.AsLiteral().(types.String); isText {
			t.literals++
			return &origin{literals: []writtenText{{t.source, t.literals, string(written)}}}
		}
	case ast.SelectKind:
		if !e.AsSelect().IsTestOnly() {
			return operands[0].within("." + e.AsSelect().FieldName())
		}
	case ast.ListKind:
		item := &origin{}
		for _, operand := range operands {
			item = either(item, operand)
		}
		return listOf(item)
	case ast.MapKind:
		key := &origin{}
		for entry := range slices.Chunk(operands, 2) {
			key = either(key, entry[0])
		}
		if key != nil {
			return &origin{item: key, isMap: true}
		}
	case ast.CallKind:
		return t.call(e.AsCall(), operands)
	default:
	}
	return nil
}

func (t *tracer) name(name string, locals map[string]*origin) *origin {
	if local, ok := locals[name]; ok {
		return local
	}
	if let := t.lets[name]; let != nil {
		return let.origin
	}
	if name == "item" {
		return t.scope.item
	}
	return &origin{places: []string{name}}
}

func (t *tracer) loop(loop ast.ComprehensionExpr, locals map[string]*origin) *origin {
	over, result := t.trace(loop.IterRange(), locals), t.trace(loop.AccuInit(), locals)
	inner := map[string]*origin{}
	maps.Copy(inner, locals)
	inner[loop.AccuVar()] = result
	after := maps.Clone(inner)
	inner[loop.IterVar()] = over.items()
	after[loop.AccuVar()] = either(result, t.trace(loop.LoopStep(), inner))
	return t.trace(loop.Result(), after)
}

func (t *tracer) call(call ast.CallExpr, operands []*origin) *origin {
	switch function := call.FunctionName(); function {
	case operators.Equals, operators.NotEquals:
		t.compare(operands[0], operands[1])
	case operators.In:
		t.compare(operands[0], operands[1].items())
	case operators.Index, operators.OptIndex, operators.OptSelect:
		if field, isText := call.Args()[1].AsLiteral().(types.String); isText {
			return operands[0].within("." + string(field))
		}
		return operands[0].within("[]")
	case "first", "last":
		return operands[0].items()
	case operators.Conditional:
		return either(operands[1], operands[2])
	case "or", "orValue":
		return either(operands[0], operands[1])
	case operators.Add:
		return listOf(either(operands[0].items(), operands[1].items()))
	case "reverse", "slice", "sort", "distinct", "@sortByAssociatedKeys":
		return listOf(operands[0].items())
	case "dyn", "string", "value", "optional.of", sortedKeys, "@array", "@object", "@string":
		return operands[0]
	}
	return nil
}

func (t *tracer) compare(a, b *origin) {
	if a == nil || b == nil {
		return
	}
	if a.item != nil && b.item != nil {
		t.compare(a.item, b.item)
	}
	t.checkLiterals(a, b)
	t.checkLiterals(b, a)
}

// checkLiterals notes which of the literals of written the subject can equal.
func (t *tracer) checkLiterals(subject, written *origin) {
	if len(subject.places) == 0 || subject.item != nil || len(written.places) > 0 {
		return
	}
	compared := t.scope.compared
	var possible Choices
	mismatches, verdict := &compared.mismatches, "can never match"
	for _, place := range subject.places {
		choices, known := t.scope.settings.Choices[place]
		if listed := t.scope.settings.Enums[place]; !known && listed != nil {
			choices, mismatches, verdict = Choices{"in the enum of " + place, listed}, &compared.unlisted, "may never match"
		} else if !known {
			return
		}
		possible = Choices{choices.What, union(possible.Texts, choices.Texts)}
	}
	for _, literal := range written.literals {
		isDefault := slices.ContainsFunc(subject.literals, func(other writtenText) bool { return other.text == literal.text })
		// The empty text stands for none, as last.outcome is before any work.
		if literal.text == "" || isDefault || slices.Contains(possible.Texts, literal.text) {
			compared.matched[literal] = true
			continue
		}
		problem := fmt.Sprintf("%q is not %s, so it %s%s", text.Clip(literal.text, 60), possible.What, verdict, text.Hint(literal.text, possible.Texts))
		*mismatches = append(*mismatches, textMismatch{literal, problem})
	}
}
