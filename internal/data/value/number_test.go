package value_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
)

func TestNumberHasOneForm(t *testing.T) {
	for want, literals := range map[string]string{
		"0":                        "0 -0 0.000 0e99999999999999999999 .0",
		"19.99":                    "19.99 19.990 +019.99 1999e-2 0.1999E+2",
		"-5":                       "-5 -5. -5.00 -500e-2",
		"0.000001":                 "1e-6 .0000010",
		"1.5e-7":                   "0.00000015 15e-8",
		"100000000000000000000":    "1e20 100000000000000000000.0",
		"1234567890123456789012.5": "1234567890123456789012.50 1.2345678901234567890125e21",
		"1000000000000000000000":   "1000000000000000000000 1000000000000000000000.00",
		"1e+21":                    "1e21 10.0E20",
		"1e+999":                   "1e999",
		"-1e-999":                  "-0." + strings.Repeat("0", 998) + "1",
		"0.10000000000000001":      "0.10000000000000001",
		strings.Repeat("9", 1000):  strings.Repeat("9", 1000) + ".000",
	} {
		for literal := range strings.FieldsSeq(literals) {
			if got, err := value.Number(literal); err != nil || value.Text(got) != want {
				t.Errorf("%.40s is %.40v (%v), want %.40s", literal, got, err, want)
			}
		}
	}
}

func TestNumberRefusesOtherText(t *testing.T) {
	for _, literal := range []string{"", "-", ".", "e5", "1e", "1e+", "1e+-2", "--1", "-+1", " 1", "1 ", "1,000", "1_000", "1.2.3",
		"0x10", "1e1_0", "NaN", "Infinity", "١٢", "0e99999999999999999999x"} {
		if got, err := value.Number(literal); err == nil || !strings.Contains(err.Error(), "is not a number") {
			t.Errorf("%q gives %#v, %v", literal, got, err)
		}
	}
}

func TestNumbersAgreeWithMathBig(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	some := func() (any, *big.Rat) {
		literal := fmt.Sprintf("%d.%de%d", r.Int64()>>r.IntN(64)*int64(r.IntN(3)-1), r.Int64()>>r.IntN(64), r.IntN(60)-30)
		n := parse(t, literal)
		want, _ := new(big.Rat).SetString(literal)
		places, _ := want.FloatPrec()
		if value.Rat(n).Cmp(want) != 0 || value.Plain(n) != want.FloatString(places) || !value.Equal(parse(t, value.Text(n)), n) {
			t.Fatalf("%s is read as %#v, or in full %s", literal, n, value.Plain(n))
		}
		return n, want
	}
	for range 5000 {
		a, x := some()
		b, y := some()
		if got := value.CompareNumbers(a, b); got != x.Cmp(y) || value.CompareNumbers(a, a) != 0 {
			t.Fatalf("%v against %v gives %d", a, b, got)
		}
	}
}
