package semantics

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
)

// Dialect says how numbers are read in text that a record holds as it came, such as a model's
// reply or a tool's output. Nobody can be asked to quote a code there, so it is taken for text.
func (v Version) Dialect() document.Dialect {
	if v.FloatNumbers() {
		return document.Dialect{Number: roundedNumber}
	}
	return document.Dialect{Number: value.Number, Code: func(written string) (any, error) { return written, nil }}
}

// ParseJSON is [value.Parse] in the version's [Version.Dialect].
func (v Version) ParseJSON(data []byte) (any, error) {
	return value.ParseWith(data, v.Dialect().Number)
}

// roundedNumber reads a number under [Version.FloatNumbers]. An integer keeps every digit.
// Anything else is rounded to a double, and is refused if it overflows, vanishes, loses its
// whole fraction, or has more than 17 digits that the double does not.
func roundedNumber(literal string) (any, error) {
	const maxChars, doubleDigits = 1000, 17
	if len(literal) > maxChars {
		return nil, fmt.Errorf("a number is longer than %d characters; write it as a string", maxChars)
	}
	exact, exactErr := value.Number(literal)
	if !strings.ContainsAny(literal, ".eE") {
		return exact, exactErr
	}
	f, err := strconv.ParseFloat(literal, 64)
	digits := significantDigits(literal)
	switch {
	case err != nil, f == 0 && digits != "":
	case f == math.Trunc(f) && math.Abs(f) < 1e21:
		if exactErr == nil && value.TypeName(exact) == "integer" {
			return exact, nil
		}
	case len(digits) <= doubleDigits, digits == significantDigits(strconv.FormatFloat(f, 'e', len(digits)-1, 64)):
		return value.Float(f)
	}
	return nil, fmt.Errorf("the number %s can't be kept exactly; write it as a string", literal)
}

func significantDigits(literal string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(literal), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}
