package expr

import (
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

// conversions take or give numbers. Each gives nil for a value that CEL's own function converts.
var conversions = map[string]func(v ref.Val) ref.Val{
	decimalName:                 toDecimal,
	overloads.TypeConvertDouble: toDecimal,
	overloads.TypeConvertInt:    toInt,
	overloads.TypeConvertUint:   toUint,
	overloads.TypeConvertString: toString,
	overloads.TypeConvertType:   toType,
}

// exactConversion replaces a call of one of the conversions. It converts a constant at once,
// since every literal with a fraction is such a call.
func exactConversion(env *cel.Env, call interpreter.InterpretableCall) interpreter.InterpretableV2 {
	name := call.Function()
	convert := conversions[name]
	if constant, ok := call.Args()[0].(interpreter.InterpretableConst); ok {
		if converted := convert(constant.Value()); converted != nil && !types.IsError(converted) {
			return interpreter.NewConstValue(call.ID(), converted)
		}
	}
	var celConvert operation
	if name != decimalName {
		celConvert = builtin(env, name)
	}
	return interpreter.NewCall(call.ID(), name, "", call.Args(), func(args ...ref.Val) ref.Val {
		if converted := convert(args[0]); converted != nil {
			return converted
		}
		return celConvert(args...)
	})
}

func toDecimal(v ref.Val) ref.Val {
	written, isText := v.(types.String)
	switch {
	case isNumber(v):
		return v
	case !isText:
		return errorf("only text can be converted to a decimal, not %s", v.Type().TypeName())
	}
	number, err := value.Number(string(written))
	if err != nil {
		return errorf("%q is not a plain number of at most %d digits, such as -1234.50", text.Clip(string(written), 40), value.MaxDigits)
	}
	return numberOf(number)
}

// toInt drops a number's fraction. It refuses text with a point, so that a limit on
// int(TEXT) does not pass an amount that is a little over it.
func toInt(v ref.Val) ref.Val {
	switch v := v.(type) {
	case types.Int, decimal:
		return intDivision.apply(v, types.IntOne)
	case types.String:
		number, err := value.Number(string(v))
		if err != nil || strings.ContainsAny(string(v), ".eE") {
			return errorf("%q is not an integer in plain digits; decimal() reads a fraction", text.Clip(string(v), 40))
		}
		return numberOf(number)
	}
	return nil
}

func toUint(v ref.Val) ref.Val {
	whole := toInt(v)
	if isNumber(whole) && compareNumbers(whole, types.IntZero) < 0 {
		return errorf("a uint can't be negative")
	}
	return whole
}

func toString(v ref.Val) ref.Val {
	if isNumber(v) || v.Type() == types.StringType {
		return v.ConvertToType(types.StringType)
	}
	return nil
}

// toType gives double for every number, as CEL does for JSON's.
func toType(v ref.Val) ref.Val {
	if isNumber(v) {
		return types.DoubleType
	}
	return nil
}
