package machine_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/analysis/keys/keystest"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

var machineType = reflect.TypeFor[machine.Machine]()

func isExpression(t reflect.Type) bool {
	return t == reflect.TypeFor[*expr.Expr]() || t == reflect.TypeFor[*expr.Template]()
}

func isContainer(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map
}

func isOwnStruct(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.PkgPath() == machineType.PkgPath()
}

// expressionFields names each field, in t or a type that it leads to, that can hold an expression.
func expressionFields(t reflect.Type, field string, seen map[reflect.Type]bool) (fields []string) {
	switch {
	case isExpression(t):
		return []string{field}
	case isContainer(t):
		return expressionFields(t.Elem(), field, seen)
	case isOwnStruct(t) && !seen[t]:
		seen[t] = true
		for f := range t.Fields() {
			fields = append(fields, expressionFields(f.Type, t.Name()+"."+f.Name, seen)...)
		}
	}
	return fields
}

// visitExpressions finds each expression that v leads to, with the field that holds it.
func visitExpressions(v reflect.Value, field string, seen map[uintptr]bool, visit func(field string, address uintptr)) {
	switch t := v.Type(); {
	case isContainer(t) && v.IsNil():
	case isExpression(t):
		visit(field, v.Pointer())
	case t.Kind() == reflect.Pointer:
		if !seen[v.Pointer()] {
			seen[v.Pointer()] = true
			visitExpressions(v.Elem(), field, seen, visit)
		}
	case isContainer(t):
		for _, item := range v.Seq2() {
			visitExpressions(item, field, seen, visit)
		}
	case isOwnStruct(t):
		for f, inner := range v.Fields() {
			visitExpressions(inner, t.Name()+"."+f.Name, seen, visit)
		}
	}
}

func TestExpressionsLeavesOutNoField(t *testing.T) {
	m := keystest.Machine(t)
	listed := map[uintptr]bool{}
	for _, s := range m.Order {
		for _, e := range s.Expressions() {
			listed[reflect.ValueOf(e.Condition).Pointer()], listed[reflect.ValueOf(e.Template).Pointer()] = true, true
		}
	}
	used := map[string]bool{}
	visitExpressions(reflect.ValueOf(m), "", map[uintptr]bool{}, func(field string, address uintptr) {
		used[field] = true
		if !listed[address] && !strings.HasPrefix(field, "Trigger.") && !strings.HasPrefix(field, "Pages.") && field != "Machine.Labels" { // These decide nothing in a run.
			t.Errorf("State.Expressions leaves out an expression in %s", field)
		}
	})
	fields := expressionFields(machineType, "", map[reflect.Type]bool{})
	if len(fields) == 0 {
		t.Fatal("no field holds an expression")
	}
	for _, field := range fields {
		if !used[field] {
			t.Errorf("every_key.yaml puts no expression in %s", field)
		}
	}
}
