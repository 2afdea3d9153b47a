package expr

import (
	"cmp"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/pawl/pawl/internal/data/value"
)

// This file is the arithmetic of semantics 1, in which a fraction is a double. It serves
// only to derive stored records again, so nothing in it may change what it gives.

var floatOperations = func() map[string]operation {
	all := map[string]operation{}
	for operator := range comparisons {
		all[operator] = binaryOperation(operator, floatCompare)
	}
	for _, operator := range []string{operators.Add, operators.Subtract, operators.Multiply, operators.Divide} {
		all[operator] = binaryOperation(operator, floatArithmetic)
	}
	return all
}()

func floatFunctions() []cel.EnvOption {
	list := cel.ListType(cel.DynType)
	return []cel.EnvOption{
		unaryFunction(numberHint, cel.DoubleType, asDouble),
		unaryFunction(numbersHint, list, asDoubles),
		cel.Function("sum",
			cel.Overload("sum_list", []*cel.Type{list}, cel.DynType, cel.UnaryBinding(floatSum)),
			cel.MemberOverload("list_sum", []*cel.Type{list}, cel.DynType, cel.UnaryBinding(floatSum))),
	}
}

// floatOf takes a [value.Big] or a [value.Decimal].
func floatOf(number any) ref.Val {
	if digits, ok := number.(value.Big); ok {
		return bigInt(digits)
	}
	f, _ := value.NearestFloat(number)
	return types.Double(f)
}

// bigInt is an integer past 64 bits. It can be compared, passed on and turned
// into a string or a double.
type bigInt value.Big

const errBigArithmetic = ownError("an integer past 64 bits can be compared and passed on, but not computed with")

func (b bigInt) Type() ref.Type { return types.IntType }
func (b bigInt) Value() any     { return value.Big(b) }

func (b bigInt) Equal(other ref.Val) ref.Val {
	order, ok := floatOrder(b, other)
	return types.Bool(ok && order == 0)
}

func (b bigInt) ConvertToNative(reflect.Type) (any, error) { return nil, errBigArithmetic }

func (b bigInt) ConvertToType(t ref.Type) ref.Val {
	switch t {
	case types.IntType:
		return b
	case types.TypeType:
		return types.IntType
	case types.StringType, types.DoubleType, types.UintType:
		return types.String(b).ConvertToType(t)
	}
	return types.WrapErr(errBigArithmetic)
}

// asDouble gives a whole number the type that its schema declares, unless that
// would round it.
func asDouble(v ref.Val) ref.Val {
	if n, ok := v.(types.Int); ok {
		if order, _ := floatOrder(n, types.Double(n)); order == 0 {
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

// bigFloat gives a number with nothing rounded, or nil for NaN and for other types.
func bigFloat(v ref.Val) *big.Float {
	switch v := v.(type) {
	case types.Int:
		return new(big.Float).SetInt64(int64(v))
	case types.Uint:
		return new(big.Float).SetUint64(uint64(v))
	case types.Double:
		if !math.IsNaN(float64(v)) {
			return big.NewFloat(float64(v))
		}
	case bigInt:
		n, _ := new(big.Int).SetString(string(v), 10)
		return new(big.Float).SetInt(n)
	}
	return nil
}

func floatOrder(a, b ref.Val) (order int, ok bool) {
	if x, isInt := a.(types.Int); isInt {
		if y, isInt := b.(types.Int); isInt {
			return cmp.Compare(x, y), true
		}
	}
	x, y := bigFloat(a), bigFloat(b)
	if x == nil || y == nil {
		return 0, false
	}
	return x.Cmp(y), true
}

// floatCompare does not round numbers of different types to doubles first, as CEL would.
func floatCompare(operator string, a, b ref.Val) ref.Val {
	if !isNumber(a) || !isNumber(b) {
		return celCompare(operator, a, b)
	}
	order, ok := floatOrder(a, b)
	if !ok {
		return errorf("NaN can't be compared")
	}
	return types.Bool(comparisons[operator](order))
}

// floatArithmetic is CEL's, except that an int beside a double becomes one.
func floatArithmetic(operator string, a, b ref.Val) ref.Val {
	if a.Type() == types.DoubleType || b.Type() == types.DoubleType {
		a, b = asDouble(a), asDouble(b)
	}
	_, bigA := a.(bigInt)
	_, bigB := b.(bigInt)
	if bigA || bigB {
		return types.WrapErr(errBigArithmetic)
	}
	return celArithmetic(operator, a, b)
}

func floatSum(v ref.Val) ref.Val {
	var total ref.Val = types.IntZero
	for _, item := range elements(v.(traits.Lister)) {
		if !isNumber(item) {
			return errorf("sum needs numbers, not %s", item.Type().TypeName())
		}
		total = floatArithmetic(operators.Add, total, item)
		if types.IsError(total) {
			break
		}
	}
	return total
}

// floatWithoutExponent gives another way to write a double that has an exponent, or "".
func floatWithoutExponent(number ref.Val, written string) string {
	if f, ok := number.(types.Double); ok && strings.Contains(written, "e") && math.Abs(float64(f)) >= 1 && math.Abs(float64(f)) < 1<<53 {
		return strconv.FormatFloat(float64(f), 'f', -1, 64)
	}
	return ""
}
