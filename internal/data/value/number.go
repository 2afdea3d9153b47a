package value

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxNumberChars = 1000
	// doubleDigits is how many decimal digits it takes to name any float64.
	doubleDigits = 17
	// exponentFrom is where RFC 8785 stops writing a number's digits out.
	exponentFrom = 1e21
)

// Big is the decimal digits of an integer that does not fit an int64.
type Big string

// MarshalJSONTo writes b as a number.
func (b Big) MarshalJSONTo(enc *jsontext.Encoder) error {
	return enc.WriteValue(jsontext.Value(b))
}

// Number reads a JSON number. An integer keeps every digit. Anything else is a
// double, and is refused if it overflows, vanishes, loses its whole fraction, or
// has more than 17 digits that the double does not.
func Number(literal string) (any, error) {
	if len(literal) > maxNumberChars {
		return nil, fmt.Errorf("a number is longer than %d characters; write it as a string", maxNumberChars)
	}
	if !strings.ContainsAny(literal, ".eE") {
		return integer(literal), nil
	}
	f, err := strconv.ParseFloat(literal, 64)
	digits := significantDigits(literal)
	switch {
	case err != nil, f == 0 && digits != "":
	case f == 0:
		return int64(0), nil
	case f == math.Trunc(f) && math.Abs(f) < exponentFrom:
		if exact, ok := new(big.Rat).SetString(literal); ok && exact.IsInt() {
			return integer(exact.Num().String()), nil
		}
	case len(digits) <= doubleDigits,
		digits == significantDigits(strconv.FormatFloat(f, 'e', len(digits)-1, 64)):
		return f, nil
	}
	return nil, fmt.Errorf("the number %s can't be kept exactly; write it as a string", literal)
}

// Float gives the value of a computed double.
func Float(f float64) (any, error) {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return nil, errors.New("the result is not a finite number")
	case f == math.Trunc(f) && math.Abs(f) < exponentFrom:
		return integer(strconv.FormatFloat(f, 'f', -1, 64)), nil
	}
	return f, nil
}

func integer(digits string) any {
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return n
	}
	return Big(digits)
}

func significantDigits(literal string) string {
	if e := strings.IndexAny(literal, "eE"); e >= 0 {
		literal = literal[:e]
	}
	return strings.Trim(strings.Replace(literal, ".", "", 1), "-0")
}
