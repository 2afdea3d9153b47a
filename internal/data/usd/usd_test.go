package usd_test

import (
	"testing"

	"github.com/pawl/pawl/internal/data/usd"
	"github.com/pawl/pawl/internal/data/value"
)

func TestAnAmountKeepsEveryDigit(t *testing.T) {
	for written, shown := range map[string]string{
		"0": "$0.00", "3": "$3.00", "0.1": "$0.10", "1e-12": "$0.000000000001", "1234567.123456789012": "$1234567.123456789012",
	} {
		var read struct {
			USD usd.Optional `json:"usd,omitzero"`
		}
		source := `{"usd":` + written + `}`
		err := value.Unmarshal([]byte(source), &read)
		if again := string(value.Canonical(read)); err != nil || again != source || read.USD.String() != shown {
			t.Errorf("%s is shown as %s, and written as %s (error: %v)", written, read.USD, again, err)
		}
	}
}

func TestWhatIsNoExactAmountIsRefused(t *testing.T) {
	for _, written := range []string{"-1", "1e-13", "10000000", `"1"`, "null"} {
		if err := new(usd.Amount).UnmarshalJSON([]byte(written)); err == nil {
			t.Errorf("%s is read", written)
		}
	}
}

func TestArithmeticNeverWrapsRound(t *testing.T) {
	if usd.Most.Plus(1) != usd.Most || usd.Dollar.Times(1<<62) != usd.Most || usd.Dollar.Times(-1) != 0 {
		t.Error("an amount left its range")
	}
}
