package expr

import (
	"cmp"
	"math"
	"math/bits"
	"reflect"
	"strings"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/data/value"
)

// This file is the arithmetic. While an expression runs, a number is a types.Int if it is
// whole and fits 64 bits, and otherwise a decimal. Only speed depends on which it is.

// quotientDigits is how many significant digits a division gives.
const quotientDigits = 34

var (
	// unrounded has room for any result of two numbers within the limit.
	unrounded = decimalContext(3 * value.MaxDigits)
	division  = decimalContext(quotientDigits)
)

func decimalContext(digits uint32) *apd.Context {
	c := apd.BaseContext.WithPrecision(digits)
	c.Rounding = apd.RoundHalfUp // which is away from zero
	return c
}

// decimal holds a [value.Big] or a [value.Decimal].
type decimal struct{ number any }

// decimalType is not CEL's double, so that no function of CEL's takes a decimal for one.
var decimalType = types.NewOpaqueType("number")

func (d decimal) Type() ref.Type { return decimalType }
func (d decimal) Value() any     { return d.number }

func (d decimal) Equal(other ref.Val) ref.Val {
	return types.Bool(isNumber(other) && compareNumbers(d, other) == 0)
}

func (d decimal) ConvertToNative(reflect.Type) (any, error) {
	return nil, ownError("a whole number of at most 64 bits is needed, not " + value.Plain(d.number))
}

func (d decimal) ConvertToType(t ref.Type) ref.Val {
	if t == types.StringType {
		return types.String(value.Plain(d.number))
	}
	return errorf("the number %s can't be converted to %s", value.Plain(d.number), t.TypeName())
}

// digits is about the length of d when it is written with no exponent.
func (d decimal) digits() uint64 {
	written, _ := value.NumberText(d.number)
	if strings.Contains(written, "e") {
		written = value.Plain(d.number)
	}
	return uint64(len(written))
}

// numberOf gives a number of package value as an expression holds it.
func numberOf(number any) ref.Val {
	if n, small := number.(int64); small {
		return types.Int(n)
	}
	return decimal{number}
}

func toAPD(number ref.Val) *apd.Decimal {
	if n, small := number.(types.Int); small {
		return apd.New(int64(n), 0)
	}
	d, _, _ := apd.NewFromString(value.Text(number.Value())) // it is a number within the limit
	return d
}

// compute gives the number that step leaves in its result.
func compute(step func(result *apd.Decimal) (apd.Condition, error)) ref.Val {
	var result apd.Decimal
	if _, err := step(&result); err == nil {
		if number, err := value.Number(result.Text('f')); err == nil {
			return numberOf(number)
		}
	}
	return errorf("the result has %v; round what it is computed from", value.ErrTooManyDigits)
}

func compareNumbers(a, b ref.Val) int {
	x, smallA := a.(types.Int)
	y, smallB := b.(types.Int)
	if smallA && smallB {
		return cmp.Compare(x, y)
	}
	return value.CompareNumbers(a.Value(), b.Value())
}

// numberMismatch is mismatch with one name for every number, whole or not.
func numberMismatch(operator string, a, b ref.Val) ref.Val {
	if isNumber(a) {
		a = decimal{}
	}
	if isNumber(b) {
		b = decimal{}
	}
	return mismatch(operator, a, b)
}

// numberOperator is one of the binary operators on numbers.
type numberOperator struct {
	symbol string // as CEL names it
	// small reports false to leave the work to general.
	small   func(a, b int64) (int64, bool)
	general func(result, a, b *apd.Decimal) (apd.Condition, error)
	divides bool
}

var (
	addition = numberOperator{symbol: operators.Add, general: unrounded.Add, small: func(a, b int64) (int64, bool) {
		return a + b, (a+b > a) == (b > 0)
	}}
	subtraction = numberOperator{symbol: operators.Subtract, general: unrounded.Sub, small: func(a, b int64) (int64, bool) {
		return a - b, (a-b < a) == (b > 0)
	}}
	multiplication = numberOperator{symbol: operators.Multiply, general: unrounded.Mul, small: func(a, b int64) (int64, bool) {
		high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
		return a * b, high == 0 && low <= math.MaxInt64
	}}
	exactDivision = numberOperator{symbol: operators.Divide, divides: true, general: division.Quo, small: func(a, b int64) (int64, bool) {
		return a / b, a%b == 0 && a != math.MinInt64
	}}
	intDivision = numberOperator{symbol: operators.Divide, divides: true, general: unrounded.QuoInteger, small: func(a, b int64) (int64, bool) {
		return a / b, a != math.MinInt64
	}}
	remainder = numberOperator{symbol: operators.Modulo, divides: true, general: unrounded.Rem, small: func(a, b int64) (int64, bool) {
		return a % b, true
	}}
)

// apply leaves text, lists and times to CEL.
func (o *numberOperator) apply(args ...ref.Val) ref.Val {
	a, b := args[0], args[1]
	x, smallA := a.(types.Int)
	y, smallB := b.(types.Int)
	switch {
	case o.divides && smallB && y == 0:
		return errorf("division by zero")
	case smallA && smallB:
		if n, ok := o.small(int64(x), int64(y)); ok {
			return types.Int(n)
		}
	case !isNumber(a) && !isNumber(b):
		return celArithmetic(o.symbol, a, b)
	case !isNumber(a) || !isNumber(b):
		return numberMismatch(o.symbol, a, b)
	}
	return compute(func(result *apd.Decimal) (apd.Condition, error) { return o.general(result, toAPD(a), toAPD(b)) })
}

// roundTo rounds halves away from zero. Negative places round to tens, hundreds and so on.
func roundTo(number ref.Val, places int) ref.Val {
	if _, small := number.(types.Int); small && places >= 0 {
		return number
	}
	return compute(func(result *apd.Decimal) (apd.Condition, error) {
		return unrounded.Quantize(result, toAPD(number), int32(-places))
	})
}

// digitsCost is what a call is charged for each decimal that it takes or gives, so that the
// limit on cost bounds the time that long numbers take.
func digitsCost(v ref.Val) uint64 {
	if d, ok := v.(decimal); ok {
		return 4 + d.digits()/10
	}
	return 0
}
