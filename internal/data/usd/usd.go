// Package usd holds exact amounts of US dollars.
package usd

import (
	"fmt"
	"math"
	"math/big"

	"github.com/pawl/pawl/internal/data/value"
)

// Amount counts trillionths of a dollar, and is never negative. At a price with six decimal
// places for a million tokens, one token costs a whole number of those, so nothing is rounded.
type Amount int64

const (
	// Dollar is one dollar.
	Dollar Amount = 1_000_000_000_000
	// Most is where sums and products stop: about 9.2 million dollars, which is past any budget.
	Most Amount = math.MaxInt64
)

// FromNumber reads a JSON value. It reports false unless that is exactly some amount.
func FromNumber(v any) (Amount, bool) {
	n := value.Rat(v)
	if n == nil {
		return 0, false
	}
	n.Mul(n, big.NewRat(int64(Dollar), 1))
	if !n.IsInt() || n.Sign() < 0 || !n.Num().IsInt64() {
		return 0, false
	}
	return Amount(n.Num().Int64()), true
}

// Number gives the dollars as a JSON value.
func (a Amount) Number() any {
	n, _ := value.Number(fmt.Sprintf("%de-12", int64(a)))
	return n
}

// Plus adds two amounts.
func (a Amount) Plus(b Amount) Amount { return a + min(b, Most-a) }

// Times multiplies an amount. A negative count is taken as none.
func (a Amount) Times(n int64) Amount {
	if n > 0 && a > Most/Amount(n) {
		return Most
	}
	return a * Amount(max(n, 0))
}

// String gives every digit, and at least the cents.
func (a Amount) String() string {
	dollars := big.NewRat(int64(a), int64(Dollar))
	places, _ := dollars.FloatPrec()
	return "$" + dollars.FloatString(max(places, 2))
}

// MarshalJSON writes the dollars as a number.
func (a Amount) MarshalJSON() ([]byte, error) { return []byte(value.Plain(a.Number())), nil }

// UnmarshalJSON reads a number of dollars.
func (a *Amount) UnmarshalJSON(data []byte) error {
	n, _ := value.Number(string(data))
	amount, ok := FromNumber(n)
	if !ok {
		return fmt.Errorf("%.40s is no amount of dollars", data)
	}
	*a = amount
	return nil
}

// Optional is an amount, or none, which is not the same as nothing to pay.
type Optional struct {
	Amount
	Valid bool
}

// Some gives an amount as an [Optional].
func Some(a Amount) Optional { return Optional{a, true} }

// UnmarshalJSON reads a number of dollars.
func (o *Optional) UnmarshalJSON(data []byte) error {
	o.Valid = true
	return o.Amount.UnmarshalJSON(data)
}
