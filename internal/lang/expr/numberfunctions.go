package expr

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/pawl/pawl/internal/data/value"
)

const (
	decimalName = "decimal"
	// intQuotient stands for a division of two numbers that are ints at load.
	intQuotient = "@quotient"
	// sortByKeys is the call that CEL's macro sortBy becomes.
	sortByKeys = "@sortByAssociatedKeys"

	maxPlaces = 100
	// maxExtremeArgs is the most arguments of min and max. More go in a list.
	maxExtremeArgs = 8
)

// numberFunctions declares the functions on numbers that CEL lacks. To CEL's checker every number is
// an int, which lets ints and decimals mix everywhere. numbertypes.go tells them apart.
func numberFunctions() []cel.EnvOption {
	number, list := cel.IntType, cel.ListType(cel.DynType)
	takes := func(name string, result *cel.Type, args ...*cel.Type) cel.EnvOption {
		return cel.Function(name, cel.Overload(fmt.Sprint(name, args), args, result))
	}
	takesList := func(name string) []cel.EnvOption {
		return []cel.EnvOption{takes(name, number, list), cel.Function(name, cel.MemberOverload("list."+name, []*cel.Type{list}, number))}
	}
	options := slices.Concat(takesList("sum"), takesList("min"), takesList("max"), []cel.EnvOption{
		takes(intQuotient, number, number, number),
		takes(decimalName, number, number), takes(decimalName, number, cel.StringType),
		takes("round", number, number), takes("round", number, number, number),
		takes("fixed", cel.StringType, number, number),
		takes("abs", number, number),
	})
	for count := 2; count <= maxExtremeArgs; count++ {
		args := slices.Repeat([]*cel.Type{number}, count)
		options = append(options, takes("min", number, args...), takes("max", number, args...))
	}
	return options
}

// exactOperations are the functions that take numbers, including those that replace CEL's.
var exactOperations = func() map[string]operation {
	all := map[string]operation{
		operators.Add: addition.apply, operators.Subtract: subtraction.apply, operators.Multiply: multiplication.apply,
		operators.Divide: exactDivision.apply, intQuotient: intDivision.apply, operators.Modulo: remainder.apply,
		operators.Negate: onNumbers("-", negate), "abs": onNumbers("abs", abs),
		"round": onNumbers("round", round), "fixed": onNumbers("fixed", fixed),
		"sum": onList("sum", sum), "min": onList("min", extreme(-1)), "max": onList("max", extreme(1)),
	}
	for operator := range comparisons {
		all[operator] = binaryOperation(operator, compare)
	}
	return all
}()

// onNumbers refuses any other argument before it calls run.
func onNumbers(name string, run operation) operation {
	return func(args ...ref.Val) ref.Val {
		for _, arg := range args {
			if arg.Type() == types.StringType {
				return errorf("%s needs numbers, not string; convert text with decimal()", name)
			} else if !isNumber(arg) {
				return errorf("%s needs numbers, not %s", name, arg.Type().TypeName())
			}
		}
		return run(args...)
	}
}

// onList is onNumbers for a function that can also take its numbers in one list.
func onList(name string, run operation) operation {
	run = onNumbers(name, run)
	return func(args ...ref.Val) ref.Val {
		list, isList := args[0].(traits.Lister)
		switch {
		case len(args) > 1:
			return run(args...)
		case !isList:
			return errorf("%s needs a list of numbers", name)
		case passCost(list) > maxCost:
			return tooCostly(name)
		}
		return run(elements(list)...)
	}
}

// passCost is the cost of one pass that computes on each item of a list. Each item counts
// as the longest does, since a running total grows as long as that.
func passCost(v ref.Val) uint64 {
	list, isList := v.(traits.Lister)
	if !isList || length(list) > maxCost {
		return length(v)
	}
	each := uint64(1)
	for it := list.Iterator(); it.HasNext() == types.True; {
		item := it.Next()
		if s, isText := item.(types.String); isText {
			each = max(each, uint64(len(s))/100)
		}
		each = max(each, digitsCost(item))
	}
	return each * length(list)
}

// numberCallCost is what a call on numbers costs, beside the [digitsCost] of what it takes and gives.
func numberCallCost(function string, args []ref.Val, result ref.Val) uint64 {
	switch function {
	case "sum", "min", "max":
		return passCost(args[0])
	case "sort", sortByKeys:
		return sortCost(args[len(args)-1])
	case "fixed":
		return length(result) / 10
	case decimalName, overloads.TypeConvertDouble, overloads.TypeConvertInt, overloads.TypeConvertUint:
		return length(args[0]) / 10
	}
	return 0
}

func sortCost(keys ref.Val) uint64 { return passCost(keys) * uint64(bits.Len64(length(keys))) }

func negate(args ...ref.Val) ref.Val { return subtraction.apply(types.IntZero, args[0]) }

func abs(args ...ref.Val) ref.Val {
	if compareNumbers(args[0], types.IntZero) < 0 {
		return negate(args[0])
	}
	return args[0]
}

func round(args ...ref.Val) ref.Val {
	if len(args) == 1 {
		return roundTo(args[0], 0)
	}
	places, whole := args[1].(types.Int)
	if !whole || places < -maxPlaces || places > maxPlaces {
		return errorf("round needs a whole number of places from -%d to %[1]d", maxPlaces)
	}
	return roundTo(args[0], int(places))
}

func fixed(args ...ref.Val) ref.Val {
	places, whole := args[1].(types.Int)
	if !whole || places < 0 || places > maxPlaces {
		return errorf("a number can be written with 0 to %d places", maxPlaces)
	}
	rounded := roundTo(args[0], int(places))
	if types.IsError(rounded) {
		return rounded
	}
	digits, fraction, _ := strings.Cut(value.Plain(rounded.Value()), ".")
	return types.String(strings.TrimSuffix(digits+"."+fraction+strings.Repeat("0", int(places)-len(fraction)), "."))
}

func sum(numbers ...ref.Val) ref.Val {
	var total ref.Val = types.IntZero
	for i := 0; i < len(numbers) && !types.IsError(total); i++ {
		total = addition.apply(total, numbers[i])
	}
	return total
}

// extreme gives min for a direction of -1, and max for 1.
func extreme(direction int) operation {
	return func(numbers ...ref.Val) ref.Val {
		if len(numbers) == 0 {
			return errorf("an empty list has no least or greatest item")
		}
		return slices.MaxFunc(numbers, func(a, b ref.Val) int { return direction * compareNumbers(a, b) })
	}
}
