// Package expr compiles and evaluates a machine's CEL expressions. The same
// expression and values always give the same result, at a bounded cost.
//
// To CEL's checker every name is dynamic. Types come from a pass of this
// package's own (types.go), which knows the schemas, so that an object stays a
// map and x.f stays the same as x['f'].
package expr

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/ext"

	"github.com/pawl/pawl/internal/lang/semantics"
)

// Limits on one expression.
const (
	maxSourceChars = 20_000
	maxCost        = 5_000_000 // about one for each operation or ten characters
	maxRange       = 100_000   // of lists.range
)

// Names are all that a scope can offer, apart from a machine's lets.
var Names = []string{
	"input", "data", "last", "calls", "signals", "visits", "now", "principal", Tainted,
	"args", "tool", "item", "exit", "status", "is_error", "result",
}

var (
	presentEnv = sync.OnceValue(func() *cel.Env { return newEnv(semantics.Present) })
	floatEnv   = sync.OnceValue(func() *cel.Env { return newEnv(semantics.First) })
)

func baseEnv(version semantics.Version) *cel.Env {
	if version.FloatNumbers() {
		return floatEnv()
	}
	return presentEnv()
}

// newEnv holds every library and the cost model at a version, because recorded runs are
// decided again by later releases.
func newEnv(version semantics.Version) *cel.Env {
	options := []cel.EnvOption{
		cel.CustomTypeAdapter(adapterOf(version)),
		cel.CrossTypeNumericComparisons(true),
		cel.EnableMacroCallTracking(),
		cel.DefaultUTCTimeZone(true),
		cel.ParserExpressionSizeLimit(maxSourceChars),
		cel.CostModelVersion(1),
		cel.OptionalTypes(cel.OptionalTypesVersion(2)),
		ext.Strings(ext.StringsVersion(5)),
		ext.Lists(ext.ListsVersion(3), ext.ListsMaxRangeSize(maxRange)),
		ext.Bindings(ext.BindingsVersion(0)),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateRegexLiterals()),
	}
	env, err := cel.NewEnv(append(append(options, functions(version)...), variables(Names)...)...)
	if err != nil {
		panic(fmt.Sprintf("expr: %v", err))
	}
	return env
}

func variables(names []string) []cel.EnvOption {
	options := make([]cel.EnvOption, len(names))
	for i, name := range names {
		options[i] = cel.Variable(name, cel.DynType)
	}
	return options
}

// plan makes the program of a tree that CEL has checked.
func (e *Expr) plan(tree *ast.AST, checks *operandChecks) (cel.Program, error) {
	env, version := e.scope.lets.env, e.scope.settings.Semantics
	cuts := &shortcuts{expr: e, tree: tree, factory: ast.NewExprFactory(), nextID: ast.MaxID(tree) + 1, byID: map[int64]*shortcut{}}
	cuts.compile = func(part ast.Expr) (cel.Program, error) {
		return program(env, version, ast.NewCheckedAST(ast.NewAST(part, tree.SourceInfo()), tree.TypeMap(), tree.ReferenceMap()), checks, cuts)
	}
	if !version.FirstLanguage() {
		e.givesSeries = cuts.add(tree.Expr(), nil, false)
	}
	whole, err := cuts.compile(tree.Expr())
	return whole, cmp.Or(err, cuts.err)
}

func program(env *cel.Env, version semantics.Version, checked *ast.AST, checks *operandChecks, cuts *shortcuts) (_ cel.Program, err error) {
	// CEL works out constants here, and recovers from a panic only when it evaluates.
	defer func() {
		if recover() != nil {
			err = errors.New("a constant in the expression can't be built; a map's keys must be strings, integers or booleans")
		}
	}()
	return env.PlanProgram(checked,
		cel.CustomDecoratorV2(cuts.decorate),
		cel.CustomDecoratorV2(checks.decorate),
		cel.CustomDecoratorV2(decorate(env, version)),
		cel.EvalOptions(cel.OptOptimize),
		cel.CostTracking(costs{version}),
		cel.CostLimit(maxCost))
}
