package expr

import (
	"cmp"
	"strings"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// expensiveFunctions have their cost worked out before they run, since CEL charges for a
// call only once it has returned.
var expensiveFunctions = []string{"replace", "join", "format", "flatten", "distinct", operators.In}

func tooCostly(function string) ref.Val {
	symbol, _ := operators.FindReverse(function)
	return errorf("%s costs more than the limit of %d steps", cmp.Or(symbol, function), maxCost)
}

// withLimits makes one of the expensiveFunctions refuse a call that would pass a limit.
func withLimits(name string, run func(...ref.Val) ref.Val) func(...ref.Val) ref.Val {
	return func(args ...ref.Val) ref.Val {
		switch {
		case addedBytes(name, args) > value.MaxBytes:
			return errorf("%s would pass the limit of %d MiB", name, value.MaxBytes>>20)
		case containerCost(name, args) > maxCost:
			return tooCostly(name)
		}
		return run(args...)
	}
}

// addedBytes is the most bytes that join gives, or that replace adds.
func addedBytes(name string, args []ref.Val) (total uint64) {
	switch name {
	case "join":
		list, ok := args[0].(traits.Lister)
		if !ok {
			return 0
		} else if len(args) == 2 {
			total = length(list) * length(args[1])
		}
		for it := list.Iterator(); total <= value.MaxBytes && it.HasNext() == types.True; {
			total += length(it.Next())
		}
	case "replace":
		in, _ := args[0].(types.String)
		old, _ := args[1].(types.String)
		return uint64(strings.Count(string(in), string(old))) * length(args[2])
	}
	return total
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
type costs struct{ version semantics.Version }

func (c costs) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	digits := digitsCost(result)
	for _, arg := range args {
		digits += digitsCost(arg)
	}
	if !c.version.FloatNumbers() {
		digits += numberCallCost(function, args, result)
	}
	cost := 1 + digits
	switch function {
	case operators.Add:
		if _, accumulating := args[0].(traits.MutableLister); !accumulating {
			cost += length(result) / 10
		}
	case operators.In:
		if _, isList := args[1].(traits.Lister); isList {
			cost += max(length(args[1]), containerCost(function, args))
		}
	case operators.Equals, operators.NotEquals:
		if !isContainer(args[0]) && digits == 0 {
			return nil
		}
		cost = digits + containerCost(function, args)
	case overloads.Size:
		if !isContainer(args[0]) {
			cost += length(args[0]) / 10
		}
	case matchesName:
		cost += patternOf(args[1]).cost(args[0])
	case sortedKeys:
		if _, isMap := args[0].(traits.Mapper); isMap {
			cost += length(result)
		}
	case replaceMatchesName:
		_, cost = replaceMatches(args)
	case underName:
		cost += (length(args[0]) + length(args[1])) / 10
	case globName:
		cost += globCost(args[0], args[1])
	case urlName:
		cost += length(args[0])
	case commandsName:
		cost += parseCost*length(args[0]) + searchCost(result, 1)
	case "sum", numbersHint:
		cost += length(args[0])
	case mentionsName, mentionsIDName, fieldsName:
		cost += provenanceCost(c.version, function, args[0], args[1])
	default:
		if digits == 0 {
			return nil
		}
	}
	return &cost
}

// containerCost is the cost of walking the lists and maps that a call is given. It stops
// counting once it has passed maxCost.
func containerCost(function string, args []ref.Val) (total uint64) {
	switch function {
	case operators.Equals, operators.NotEquals:
		if isContainer(args[0]) {
			addComparison(&total, args[0], args[1])
		}
	case operators.In:
		if list, ok := args[1].(traits.Lister); ok && (isContainer(args[0]) || digitsCost(args[0]) > 0) {
			for it := list.Iterator(); total <= maxCost && it.HasNext() == types.True; {
				addComparison(&total, args[0], it.Next())
			}
		}
	case "flatten":
		addItems(&total, args[0])
	case "format":
		return walkCost(args[1], 1)
	case "distinct":
		return walkCost(args[0], 0) * length(args[0])
	}
	return total
}

func isContainer(v ref.Val) bool {
	switch v.(type) {
	case traits.Lister, traits.Mapper, *types.Optional:
		return true
	}
	return false
}

// addItems counts the items of a list, and of the lists that are its items.
func addItems(total *uint64, v ref.Val) {
	if list, ok := v.(traits.Lister); ok {
		for it := list.Iterator(); *total <= maxCost && it.HasNext() == types.True; *total++ {
			addItems(total, it.Next())
		}
	}
}

// walkCost is the cost of visiting each part of v and reading its text the given number of times.
func walkCost(v ref.Val, readings uint64) (total uint64) {
	walk(nil, v, func(key, part ref.Val) bool {
		if total += 1 + readings*length(key)/10; !isContainer(part) {
			total += readings*length(part)/10 + digitsCost(part)
		}
		return total <= maxCost
	})
	return total
}

// addComparison adds the most that comparing a with b can cost. It does not stop at the
// first difference, which in a map depends on the order of the walk.
func addComparison(total *uint64, a, b ref.Val) {
	if *total++; length(a) != length(b) {
		return
	}
	switch a := a.(type) {
	case types.String, types.Bytes:
		*total += length(a) / 10
	case decimal:
		*total += digitsCost(a)
	case *types.Optional:
		if b, ok := b.(*types.Optional); ok && a.HasValue() && b.HasValue() {
			addComparison(total, a.GetValue(), b.GetValue())
		}
	case traits.Lister:
		if b, ok := b.(traits.Lister); ok {
			for i := range types.Int(length(a)) {
				if addComparison(total, a.Get(i), b.Get(i)); *total > maxCost {
					return
				}
			}
		}
	case traits.Mapper:
		if b, ok := b.(traits.Mapper); ok {
			for it := a.Iterator(); *total <= maxCost && it.HasNext() == types.True; {
				key := it.Next()
				addComparison(total, a.Get(key), b.Get(key))
			}
		}
	}
}
