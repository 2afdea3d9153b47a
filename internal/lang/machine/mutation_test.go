package machine

import (
	"errors"
	"iter"
	"slices"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// mutants yields n with each of its parts in turn replaced by with, or left out if that is nil.
func mutants(n, with *node) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		if !yield(with) {
			return
		}
		for i, item := range n.Items {
			for mutant := range mutants(item, with) {
				items := slices.Clone(n.Items)
				items[i] = mutant
				if !yield(&node{Kind: n.Kind, Items: slices.DeleteFunc(items, func(n *node) bool { return n == nil })}) {
					return
				}
			}
		}
		for i, f := range n.Fields {
			for mutant := range mutants(f.Value, with) {
				fields := slices.Clone(n.Fields)
				fields[i].Value = mutant
				if !yield(&node{Kind: n.Kind, Fields: slices.DeleteFunc(fields, func(f document.Field) bool { return f.Value == nil })}) {
					return
				}
			}
		}
	}
}

// explainedOrWhole holds that a file either has problems, or is a machine with
// no loose end that loads again from its definition. It returns that machine.
func explainedOrWhole(t *testing.T, data []byte) *Machine {
	t.Helper()
	defer func() {
		if r := recover(); r != nil {
			t.Errorf("panic: %v\n%s", r, data)
		}
	}()
	m, err := Load("m.yaml", data, funcs)
	if err != nil {
		if found, _ := errors.AsType[document.Problems](err); len(found) == 0 {
			t.Errorf("%v is no list of problems", err)
		}
		return nil
	}
	for _, s := range m.Order {
		if slices.ContainsFunc(s.Edges(), func(e Edge) bool { return e.To == nil }) ||
			slices.ContainsFunc(s.Calls, func(p Proposal) bool { return p.Tool == nil }) {
			t.Errorf("the state %s has a loose end:\n%s", s.Name, data)
		}
	}
	if pinned, err := Pinned(m.Definition); err != nil || pinned.Hash != m.Hash || m.Start == nil {
		t.Errorf("the definition does not load again: %v\n%s", err, data)
	}
	return m
}

func TestAnyOneChangeIsExplainedOrWhole(t *testing.T) {
	testenv.Slow(t)
	root, editors := tree(t, fixture(t, "everything")), fileSchema(t)
	for _, with := range append(tree(t, `[null, "", {}, [{x: -1}]]`).Items, nil) {
		for mutant := range mutants(root, with) {
			if mutant == nil || explainedOrWhole(t, mutant.JSON()) == nil {
				continue
			}
			if err := editors.Check(mutant.Value()); err != nil {
				t.Errorf("the file schema refuses a machine that loads: %v", err)
			}
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{minimal, fixture(f, "refund"), fixture(f, "everything")} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) { explainedOrWhole(t, data) })
}
