package eval

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
)

type expectation struct {
	name          string
	line          int
	when, require *expr.Expr
	// asserts says that require reads something of the run, and not only of the case.
	asserts bool
}

// namesOfTheCase are the facts that are the same whatever the run does.
var namesOfTheCase = []string{"id", "category", "input", "labels"}

func (c *Case) asserts() bool {
	return slices.ContainsFunc(c.steps, step.asserts) || slices.ContainsFunc(c.expect, func(e expectation) bool { return e.asserts })
}

// caseExpectations gives the shared expectations, and those of the case n, which replace them by name.
func (l *loader) caseExpectations(n *node) []expectation {
	own := l.expectations(n.Get("expect"))
	return append(slices.DeleteFunc(slices.Clone(l.shared), func(shared expectation) bool {
		return slices.ContainsFunc(own, func(e expectation) bool { return e.name == shared.name })
	}), own...)
}

func (l *loader) expectations(n *node) (all []expectation) {
	if n == nil {
		return nil
	} else if l.isolated && n.Kind != document.Scalar && len(n.Items)+len(n.Fields) == 0 {
		l.Addf(n.Pos, "expect is empty; write a condition, such as `status == 'succeeded'`")
	}
	fields := []document.Field{{Value: n}}
	if n.Kind == document.List {
		fields = nil
		for _, item := range n.Items {
			fields = append(fields, document.Field{Value: item})
		}
	} else if n.Kind == document.Map && n.Get("require") == nil && n.Get("if") == nil {
		fields = l.Entries(n, "expect")
	}
	for _, f := range fields {
		if e, ok := l.expectation(f); ok {
			all = append(all, e)
		}
	}
	return all
}

func (l *loader) expectation(f document.Field) (e expectation, ok bool) {
	require := f.Value
	if l.writtenAsValue(f) {
		return e, false
	} else if require.Kind == document.Map && l.Keys(require, "an expectation", []string{"if", "require"}) {
		e.when, require = l.condition(require.Get("if")), l.Need(require, "require", "the expectation", "status == 'succeeded'")
	}
	e.require = l.condition(require)
	if e.require == nil {
		return e, false
	}
	e.name, e.line = cmp.Or(f.Key, strings.Join(strings.Fields(e.require.Source), " ")), require.Line
	e.asserts = slices.ContainsFunc(e.require.Mentions(), func(name string) bool { return !slices.Contains(namesOfTheCase, name) })
	if l.isolated && !e.asserts {
		l.Addf(require.Pos, "`%s` reads nothing of the run, so it asserts nothing; write a condition, such as `status == 'succeeded'`", e.require.Brief())
	}
	return e, true
}

// writtenAsValue reports `state: paid`, where `state == 'paid'` is meant.
func (l *loader) writtenAsValue(f document.Field) bool {
	_, isFact := factShapes(l.m, nil)[f.Key]
	word, isText := f.Value.Scalar.(string)
	_, readsFact := factShapes(l.m, nil)[strings.Split(word, ".")[0]]
	isCondition := isText && (strings.ContainsAny(word, " =<>(![") || readsFact) || f.Value.Get("require") != nil || f.Value.Get("if") != nil
	if _, isBool := f.Value.Scalar.(bool); !isFact || isCondition || isBool {
		return false
	}
	literal := strings.ReplaceAll(string(value.Canonical(f.Value.Value())), `"`, "'")
	l.Addf(f.Pos, "expect holds conditions, and not values; write `%s == %s`", f.Key, literal)
	return true
}

// unmetBy gives nil if a run meets the expectation. applied says that its `if` held.
func (e *expectation) unmetBy(f facts) (unmet *Unmet, applied bool) {
	applies, err := holds(e.when, f)
	met, culprit := !applies, e.when
	if applies {
		culprit = e.require
		met, err = e.require.Test(f.get)
	}
	if met && err == nil {
		return nil, applies
	}
	unmet = &Unmet{Name: e.name, Line: e.line, Why: e.require.Brief() + " is false"}
	if err != nil {
		unmet.Why = "it can't be evaluated: " + err.Error()
	}
	for _, part := range culprit.Causes(f.get) {
		unmet.Values = append(unmet.Values, part.Describe(detailChars))
	}
	return unmet, true
}

// holds is true of a condition that is left out.
func holds(when *expr.Expr, f facts) (bool, error) {
	if when == nil {
		return true, nil
	}
	return when.Test(f.get)
}
