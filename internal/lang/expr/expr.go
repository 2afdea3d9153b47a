package expr

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/schema"
)

// Vars gives the value of one of [Names]: a value, or a time.Time.
type Vars func(name string) any

// Expr is a compiled expression. It is safe for use by many goroutines.
type Expr struct {
	Source  string
	scope   *Scope
	program cel.Program
	shape   *schema.Shape
	origin  *origin
	lets    map[string]*Expr
	direct  direct
	// hasDenial says that `last` has its [Denial] here.
	hasDenial bool
	// givesSeries says that it gives a list which is made, item by item, from one that only grows.
	givesSeries bool
	// intQuotients says of each division whether it drops its remainder.
	intQuotients []bool
	numberType   numberType
	brief        string
	// secrets is nil if their marks are ordinary text. optionals is as in [operandChecks].
	secrets   *Secrets
	optionals bool

	// These describe the expression without evaluating it, and are worked out when first
	// needed. facts holds the bounds that follow if it is false, then those if it is true.
	parseOnce, readOnce, factOnce sync.Once
	parsed                        *ast.AST
	reads                         []Read
	facts                         [2][]Bound

	outlineOnce sync.Once
	outlined    *outline
}

// Test evaluates a condition.
func (e *Expr) Test(vars Vars) (bool, error) { return e.truth(e.eval(vars, nil), vars) }

func (e *Expr) truth(result ref.Val, vars Vars) (bool, error) {
	if b, ok := result.(types.Bool); ok {
		return bool(b), nil
	}
	if err, ok := result.(*types.Err); ok {
		return false, e.failed(e.explained(err, vars))
	}
	return false, e.failed(fmt.Errorf("the result is of type %s, not bool", result.Type().TypeName()))
}

func (e *Expr) value(vars Vars, x *exporter, depth int) (any, error) {
	return e.export(e.eval(vars, nil), vars, x, depth)
}

// export gives a result of e as a value, or else as an error.
func (e *Expr) export(result ref.Val, vars Vars, x *exporter, depth int) (any, error) {
	if err, ok := result.(*types.Err); ok {
		return nil, e.failed(e.explained(err, vars))
	}
	v, err := x.export(result, depth)
	if err != nil {
		return nil, e.failed(err)
	}
	return v, nil
}

// explained puts an error of evaluation in pawl's words, and adds that a secret was hidden
// in what e reads, if one was.
func (e *Expr) explained(err error, vars Vars) error {
	if _, named := errors.AsType[hiddenError](err); named {
		return err
	}
	reason := inOwnWords(err)
	if variable := e.hiddenAt(vars); variable != "" {
		return fmt.Errorf("%s; %w", text.Clip(reason, 80), hiddenError(variable))
	}
	return ownError(reason)
}

func (e *Expr) failed(err error) error {
	return &Error{Source: e.Brief(), Reason: strings.ToValidUTF8(text.Clip(err.Error(), 300), "\uFFFD")}
}

// Error says why an expression could not be evaluated.
type Error struct{ Source, Reason string }

func (e *Error) Error() string { return e.Source + ": " + e.Reason }

// Brief gives the source on one short line.
func (e *Expr) Brief() string { return e.brief }

func (e *Expr) eval(vars Vars, cache *letCache) ref.Val {
	if e.hasDenial {
		vars = withDenial(vars)
	}
	if e.direct != nil {
		switch v := e.direct(vars).(type) {
		case bool:
			return types.Bool(v)
		case int64:
			return types.Int(v)
		case string:
			return types.String(v)
		}
	}
	if cache == nil && len(e.lets) > 0 {
		cache = &letCache{values: map[string]ref.Val{}}
	}
	names := &activation{vars: vars, lets: e.lets, cache: cache}
	if e.secrets != nil {
		names.search.variables = e.secrets.Variables
	}
	result, details, err := e.program.Eval(names)
	if cache != nil {
		if cost := details.ActualCost(); cost != nil {
			cache.cost += *cost
		}
	}
	if _, ok := errors.AsType[interpreter.EvalCancelledError](err); ok || cache != nil && cache.cost > maxCost {
		return tooCostly("it")
	}
	if err != nil {
		return types.WrapErr(err)
	}
	return result
}

// activation evaluates a let when it is first read, and at most once.
type activation struct {
	vars   Vars
	lets   map[string]*Expr
	cache  *letCache
	search markSearch
	// handed is the list that a [shortcut] has just handed to its plain form.
	handed ref.Val
	// itemName, unless empty, is a loop's name for item.
	itemName string
	item     any
}

// letCache holds the lets that an expression has read, whose cost counts as its own.
type letCache struct {
	values map[string]ref.Val
	cost   uint64
}

func (a *activation) Parent() interpreter.Activation { return nil }

func (a *activation) ResolveName(name string) (any, bool) {
	switch name {
	case searchVariable:
		return &a.search, true
	case activationName:
		return a, true
	case a.itemName:
		return a.item, true
	}
	let, ok := a.lets[name]
	if !ok {
		return a.vars(name), true
	}
	if a.cache.cost > maxCost {
		return tooCostly("it"), true
	}
	if a.cache.values[name] == nil {
		a.cache.values[name] = let.eval(a.vars, a.cache)
	}
	return a.cache.values[name], true
}
