package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// Names that start with @ can't be written: only the typing pass inserts them.
const (
	sortedKeys = "@sorted"
	// A hint declares the type that a schema gives a value. numbersHint is for a list of numbers.
	integerHint, numberHint, numbersHint = "@integer", "@number", "@numbers"
	stringHint, arrayHint                = "@string", "@array"
)

var celTypes = map[schema.Type]*cel.Type{
	schema.Boolean:   cel.BoolType,
	schema.Integer:   cel.IntType,
	schema.Number:    cel.DoubleType,
	schema.String:    cel.StringType,
	schema.Timestamp: cel.TimestampType,
	schema.Array:     cel.ListType(cel.DynType),
	schema.Object:    cel.MapType(cel.StringType, cel.DynType),
}

func unaryFunction(name string, result *cel.Type, run func(ref.Val) ref.Val) cel.EnvOption {
	return cel.Function(name, cel.Overload(name, []*cel.Type{cel.DynType}, result, cel.UnaryBinding(run)))
}

func functions(version semantics.Version) []cel.EnvOption {
	k, v := cel.TypeParamType("K"), cel.TypeParamType("V")
	options := append(provenanceFunctions(version), replaceMatchesFunction,
		cel.Function(sortedKeys,
			cel.Overload("sorted_list", []*cel.Type{cel.ListType(v)}, cel.ListType(v)),
			cel.Overload("sorted_map", []*cel.Type{cel.MapType(k, v)}, cel.ListType(k)),
			cel.SingletonUnaryBinding(loopRange)))
	for name, t := range celTypes {
		if name != schema.Number {
			options = append(options, unaryFunction("@"+string(name), t, func(v ref.Val) ref.Val { return v }))
		}
	}
	if !version.FirstLanguage() {
		options = append(append(options, pathFunctions()...), commandsFunction)
	}
	if version.FloatNumbers() {
		return append(options, floatFunctions()...)
	}
	return append(options, numberFunctions()...)
}

func elements(v traits.Iterable) []ref.Val {
	var items []ref.Val
	for it := v.Iterator(); it.HasNext() == types.True; {
		items = append(items, it.Next())
	}
	return items
}

// loopRange gives what a comprehension walks. It refuses a map whose keys have no order,
// since Go would walk those differently each time.
func loopRange(v ref.Val) ref.Val {
	walked := inOrder(v)
	if _, isMap := v.(traits.Mapper); !isMap || length(v) < 2 {
		return walked
	}
	for _, key := range elements(walked.(traits.Lister)) {
		if ordered, ok := key.(traits.Comparer); !ok || types.IsError(ordered.Compare(key)) {
			return errorf("this map can't be walked, as its keys have no order; convert them to strings")
		}
	}
	return walked
}

// inOrder gives a list as it is, and a map's keys sorted.
func inOrder(v ref.Val) ref.Val {
	m, ok := v.(traits.Mapper)
	if !ok {
		return v
	}
	keys := elements(m)
	slices.SortFunc(keys, func(a, b ref.Val) int {
		byType := cmp.Compare(a.Type().TypeName(), b.Type().TypeName())
		if first, ok := a.(traits.Comparer); ok && byType == 0 {
			order, _ := first.Compare(b).(types.Int)
			return int(order)
		}
		return byType
	})
	return types.NewRefValList(adapter{}, keys)
}

// builtin gives CEL's own function of that name.
func builtin(env *cel.Env, name string) func(...ref.Val) ref.Val {
	bindings, err := env.Functions()[name].Bindings()
	if err != nil {
		panic(fmt.Sprintf("expr: %v", err))
	}
	// The last binding picks among the overloads by its arguments' types.
	last := bindings[len(bindings)-1]
	return func(args ...ref.Val) ref.Val {
		switch {
		case len(args) == 1 && last.Unary != nil:
			return last.Unary(args[0])
		case len(args) == 2 && last.Binary != nil:
			return last.Binary(args[0], args[1])
		}
		return last.Function(args...)
	}
}

// decorate swaps in exact number operators, and adds checks before the calls that could
// read the host's time zone or do far too much work in one step.
func decorate(env *cel.Env, version semantics.Version) interpreter.InterpretableDecoratorV2 {
	operations, exact := exactOperations, !version.FloatNumbers()
	if !exact {
		operations = floatOperations
	}
	return func(i interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		call, ok := i.(interpreter.InterpretableCall)
		if !ok {
			return i, nil
		}
		name := call.Function()
		var run func(args ...ref.Val) ref.Val
		switch {
		case name == overloads.Matches:
			return limitedMatches(call), nil
		case operations[name] != nil:
			run = operations[name]
		case exact && conversions[name] != nil:
			return exactConversion(env, call), nil
		case exact && name == "format":
			run = withLimits(name, withExactNumbers(builtin(env, name)))
		case exact && (name == "sort" || name == sortByKeys):
			// With no overload named, CEL leaves the cost to this package.
			return interpreter.NewCall(call.ID(), name, "", call.Args(), sortList), nil
		case slices.Contains(expensiveFunctions, name):
			run = withLimits(name, builtin(env, name))
		case strings.HasPrefix(name, "get") && len(call.Args()) == 2:
			run = withPinnedZones(builtin(env, name))
		case name == overloads.TypeConvertTimestamp:
			run = withFixedOffset(builtin(env, name))
		default:
			return i, nil
		}
		return interpreter.NewCall(call.ID(), name, call.OverloadID(), call.Args(), run), nil
	}
}
