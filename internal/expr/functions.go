package expr

import (
	"cmp"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/pawl/pawl/internal/schema"
	"github.com/pawl/pawl/internal/value"
)

// Names that start with @ can't be written: only the typing pass inserts them.
const (
	sortedKeys   = "@sorted"
	listOfDouble = "@numbers"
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

func functions() []cel.EnvOption {
	unary := func(name string, arg, result *cel.Type, f func(ref.Val) ref.Val) cel.EnvOption {
		return cel.Function(name, cel.Overload(name, []*cel.Type{arg}, result, cel.UnaryBinding(f)))
	}
	anyList, k, v := cel.ListType(cel.DynType), cel.TypeParamType("K"), cel.TypeParamType("V")
	options := []cel.EnvOption{
		unary(listOfDouble, cel.DynType, anyList, asDoubles),
		cel.Function("sum",
			cel.Overload("sum_list", []*cel.Type{anyList}, cel.DynType, cel.UnaryBinding(sum)),
			cel.MemberOverload("list_sum", []*cel.Type{anyList}, cel.DynType, cel.UnaryBinding(sum))),
		cel.Function(sortedKeys,
			cel.Overload("sorted_list", []*cel.Type{cel.ListType(v)}, cel.ListType(v)),
			cel.Overload("sorted_map", []*cel.Type{cel.MapType(k, v)}, cel.ListType(k)),
			cel.SingletonUnaryBinding(inOrder)),
	}
	for name, t := range celTypes {
		as := func(v ref.Val) ref.Val { return v }
		if name == schema.Number {
			as = asDouble
		}
		options = append(options, unary("@"+string(name), cel.DynType, t, as))
	}
	return append(options, provenanceFunctions()...)
}

// asDouble gives a whole number the type that its schema declares, unless that
// would round it.
func asDouble(v ref.Val) ref.Val {
	if n, ok := v.(types.Int); ok {
		if order, _ := compareNumbers(n, types.Double(n)); order == 0 {
			return types.Double(n)
		}
	}
	return v
}

func asDoubles(v ref.Val) ref.Val {
	list, ok := v.(traits.Lister)
	if !ok {
		return v
	}
	items := elements(list)
	for i, item := range items {
		items[i] = asDouble(item)
	}
	return types.NewRefValList(adapter{}, items)
}

func elements(v traits.Iterable) []ref.Val {
	var items []ref.Val
	for it := v.Iterator(); it.HasNext() == types.True; {
		items = append(items, it.Next())
	}
	return items
}

func sum(v ref.Val) ref.Val {
	var total ref.Val = types.IntZero
	for _, item := range elements(v.(traits.Lister)) {
		if !isNumber(item) {
			return types.NewErr("sum needs numbers, not %s", item.Type().TypeName())
		}
		if total = arithmetic(operators.Add, total, item); types.IsError(total) {
			break
		}
	}
	return total
}

// inOrder gives what a comprehension walks: a list as it is, a map's keys sorted.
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

// decorate swaps in exact number operators, and puts guards before the calls
// that could read the host's time zone or build a huge string in one step.
func decorate(env *cel.Env) interpreter.InterpretableDecoratorV2 {
	return func(i interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		call, ok := i.(interpreter.InterpretableCall)
		if !ok {
			return i, nil
		}
		name := call.Function()
		var run func(args ...ref.Val) ref.Val
		switch {
		case comparisons[name] != nil:
			run = func(args ...ref.Val) ref.Val { return compare(name, args[0], args[1]) }
		case slices.Contains([]string{operators.Add, operators.Subtract, operators.Multiply, operators.Divide}, name):
			run = func(args ...ref.Val) ref.Val { return arithmetic(name, args[0], args[1]) }
		case name == "replace", name == "join", strings.HasPrefix(name, "get") && len(call.Args()) == 2:
			var err error
			if run, err = guarded(env, name); err != nil {
				return nil, err
			}
		default:
			return i, nil
		}
		return interpreter.NewCall(call.ID(), name, call.OverloadID(), call.Args(), run), nil
	}
}

func guarded(env *cel.Env, name string) (func(...ref.Val) ref.Val, error) {
	bindings, err := env.Functions()[name].Bindings()
	if err != nil {
		return nil, err
	}
	// The last binding picks among the overloads by its arguments' types.
	dispatch := bindings[len(bindings)-1].Function
	return func(args ...ref.Val) ref.Val {
		switch {
		case strings.HasPrefix(name, "get") && args[1] == types.String("Local"):
			return types.NewErr("the time zone Local depends on the host; name a zone")
		case growth(name, args) > value.MaxBytes:
			return types.NewErr("%s would pass the limit of %d MiB", name, value.MaxBytes>>20)
		}
		return dispatch(args...)
	}, nil
}

// growth is the most bytes that a call adds to its arguments'.
func growth(name string, args []ref.Val) uint64 {
	switch {
	case name == "join" && len(args) == 2:
		return length(args[0]) * length(args[1])
	case name == "replace":
		in, _ := args[0].(types.String)
		old, _ := args[1].(types.String)
		return uint64(strings.Count(string(in), string(old))) * length(args[2])
	}
	return 0
}

func length(v ref.Val) uint64 {
	switch v := v.(type) {
	case types.String:
		return uint64(len(v))
	case traits.Sizer:
		n, _ := v.Size().(types.Int)
		return uint64(n)
	}
	return 0
}

// costs charges by size for calls that CEL would count as one step, since it
// can't tell their overload from dynamic arguments.
type costs struct{}

func (costs) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	cost := uint64(1)
	switch function {
	case operators.Add:
		if _, accumulating := args[0].(traits.MutableLister); !accumulating {
			cost += length(result) / 10
		}
	case operators.In:
		if _, isList := args[1].(traits.Lister); isList {
			cost += length(args[1])
		}
	case sortedKeys:
		if _, isMap := args[0].(traits.Mapper); isMap {
			cost += length(result)
		}
	case "sum", listOfDouble:
		cost += length(args[0])
	case mentionsName, mentionsIDName, fieldsName:
		cost += provenanceCost(function, args[0], args[1])
	default:
		return nil
	}
	return &cost
}
