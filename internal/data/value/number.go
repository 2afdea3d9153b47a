package value

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
)

// MaxDigits is the most digits that a number may have when it is written with no exponent.
const MaxDigits = 1000

// RFC 8785 writes an exponent rather than more whole digits, or more zeros after the point, than these.
const (
	maxWholeDigits  = 21
	maxLeadingZeros = 5
)

// ErrTooManyDigits reports a number past [MaxDigits].
var ErrTooManyDigits = fmt.Errorf("more than the limit of %d digits", MaxDigits)

// Big is the digits of an integer that does not fit an int64.
type Big string

// Decimal is the canonical text of a number that has a point or an exponent.
type Decimal string

// MarshalJSON writes b as a number.
func (b Big) MarshalJSON() ([]byte, error) { return []byte(b), nil }

// MarshalJSON writes d as a number.
func (d Decimal) MarshalJSON() ([]byte, error) { return []byte(d), nil }

// Number reads a number in base ten, and keeps every digit. Beside JSON's forms it accepts a
// plus sign, leading zeros, and a point with digits on only one side.
//
// The result is laid out as RFC 8785 lays out a double, so a number that is a double's shortest
// form has that standard's bytes. That leaves a whole number from 1e21 up with two forms: it has
// an exponent only if it was written with one. Stored digests cover both, so neither can go.
func Number(literal string) (any, error) {
	n, ok := splitNumber(literal)
	switch {
	case !ok:
		return nil, fmt.Errorf("%q is not a number", text.Clip(literal, 40))
	case max(n.point, 1)+max(len(n.digits)-n.point, 0) > MaxDigits:
		return nil, fmt.Errorf("the number %s has %w; write it as a string", text.Clip(literal, 40), ErrTooManyDigits)
	case n.point < -maxLeadingZeros, n.isWhole() && n.point > maxWholeDigits && strings.ContainsAny(literal, "eE"):
		return Decimal(n.withExponent()), nil
	case !n.isWhole():
		return Decimal(n.plain()), nil
	}
	digits := n.plain()
	if small, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return small, nil
	}
	return Big(digits), nil
}

// Float gives the shortest decimal that is read back as f.
func Float(f float64) (any, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil, errors.New("the result is not a finite number")
	}
	return Number(strconv.FormatFloat(f, 'e', -1, 64))
}

// NumberText gives the canonical text of v, and whether v is a number.
func NumberText(v any) (string, bool) {
	switch v := v.(type) {
	case int64:
		return strconv.FormatInt(v, 10), true
	case Big:
		return string(v), true
	case Decimal:
		return string(v), true
	}
	return "", false
}

// Plain gives a number's text with no exponent, which is the same for all equal numbers.
func Plain(number any) string { return partsOf(number).plain() }

// Rat gives v as a fraction, or nil if it is no number.
func Rat(v any) *big.Rat {
	written, _ := NumberText(v)
	r, _ := new(big.Rat).SetString(written)
	return r
}

// NearestFloat rounds v to a double, which suits statistics and never amounts. It reports false
// unless v is a number within a double's range.
func NearestFloat(v any) (float64, bool) {
	written, _ := NumberText(v)
	f, err := strconv.ParseFloat(written, 64)
	return f, err == nil
}

// CompareNumbers orders two numbers, as [cmp.Compare] does.
func CompareNumbers(a, b any) int {
	x, y := partsOf(a), partsOf(b)
	if x.sign != y.sign {
		return cmp.Compare(x.sign, y.sign)
	}
	return x.sign * cmp.Or(cmp.Compare(x.point, y.point), strings.Compare(x.digits, y.digits))
}

// numberParts is the number sign × 0.digits × 10^point. Its digits neither start nor end
// with 0, and zero is the zero value.
type numberParts struct {
	sign   int
	digits string
	point  int
}

func partsOf(number any) numberParts {
	written, ok := NumberText(number)
	if !ok {
		panic(fmt.Sprintf("value: %T is not a number", number))
	}
	n, _ := splitNumber(written)
	return n
}

// splitNumber takes time in proportion to the literal's length, whatever its exponent.
func splitNumber(literal string) (n numberParts, ok bool) {
	n.sign = 1
	if rest, negative := strings.CutPrefix(literal, "-"); negative {
		n.sign, literal = -1, rest
	} else {
		literal = strings.TrimPrefix(literal, "+")
	}
	whole, rest := cutDigits(literal)
	var fraction string
	if after, hasPoint := strings.CutPrefix(rest, "."); hasPoint {
		fraction, rest = cutDigits(after)
	}
	var exponent int64
	if rest != "" {
		// An exponent that is out of range comes back as the nearest in range, which is past the limit too.
		var err error
		exponent, err = strconv.ParseInt(rest[1:], 10, 30)
		_, trailing := cutDigits(strings.TrimLeft(rest[1:], "+-"))
		if rest[0] != 'e' && rest[0] != 'E' || trailing != "" || errors.Is(err, strconv.ErrSyntax) {
			return numberParts{}, false
		}
	}
	all := whole + fraction
	significant := strings.TrimLeft(all, "0")
	if significant == "" {
		return numberParts{}, all != ""
	}
	n.digits = strings.TrimRight(significant, "0")
	n.point = len(significant) - len(fraction) + int(exponent)
	return n, true
}

func cutDigits(s string) (digits, rest string) {
	i := 0
	for i < len(s) && '0' <= s[i] && s[i] <= '9' {
		i++
	}
	return s[:i], s[i:]
}

func (n numberParts) isWhole() bool { return n.point >= len(n.digits) }

func (n numberParts) minus() string {
	if n.sign < 0 {
		return "-"
	}
	return ""
}

func (n numberParts) plain() string {
	switch {
	case n.sign == 0:
		return "0"
	case n.isWhole():
		return n.minus() + n.digits + strings.Repeat("0", n.point-len(n.digits))
	case n.point > 0:
		return n.minus() + n.digits[:n.point] + "." + n.digits[n.point:]
	}
	return n.minus() + "0." + strings.Repeat("0", -n.point) + n.digits
}

func (n numberParts) withExponent() string {
	mantissa := strings.TrimSuffix(n.digits[:1]+"."+n.digits[1:], ".")
	return fmt.Sprintf("%s%se%+d", n.minus(), mantissa, n.point-1)
}
