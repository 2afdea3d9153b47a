package value_test

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// asDouble reads a number as RFC 8785 does. One of its vectors has a digit that a double drops.
func asDouble(literal string) (any, error) {
	f, err := strconv.ParseFloat(literal, 64)
	if err != nil {
		return nil, err
	}
	return value.Float(f)
}

func TestCanonicalMatchesRFC8785Vectors(t *testing.T) {
	root := testenv.Data(t, "rfc8785")
	inputs, _ := filepath.Glob(filepath.Join(root, "input", "*.json"))
	if len(inputs) == 0 {
		t.Fatal("there are no vectors")
	}
	for _, input := range inputs {
		name := filepath.Base(input)
		want := read(t, root, "output", name)
		rounded, err := value.ParseWith([]byte(read(t, input)), asDouble)
		if got := string(value.Canonical(rounded)); err != nil || got != want {
			t.Errorf("%s:\n got %s, %v\nwant %s", name, got, err, want)
		}
		if got := string(value.Canonical(parse(t, want))); got != want {
			t.Errorf("%s is written again as %s", want, got)
		}
	}
}

// Each case is a double's bits in hex, and its canonical text.
func TestCanonicalMatchesRFC8785Numbers(t *testing.T) {
	cases := strings.Fields(read(t, testenv.Data(t, "rfc8785"), "es6-numbers-10k.txt"))
	if len(cases) == 0 {
		t.Fatal("there are no numbers")
	}
	for _, c := range cases {
		hex, want, _ := strings.Cut(c, ",")
		bits, err := strconv.ParseUint(hex, 16, 64)
		if err != nil {
			t.Fatal(err)
		}
		computed, err := value.Float(math.Float64frombits(bits))
		if got := string(value.Canonical(computed)); err != nil || got != want {
			t.Errorf("%s is written %s (%v), want %s", hex, got, err, want)
		}
		if parsed := parse(t, want); !value.Equal(parsed, computed) {
			t.Errorf("%s is %#v when read, and %#v when computed", want, parsed, computed)
		}
	}
}

// RFC 8785 would round each of these to a double.
func TestCanonicalNumbersKeepEveryDigit(t *testing.T) {
	for _, data := range []string{`9007199254740993`, `333333333.33333329`, `[-1234567890123456789]`, `{"n":123456789012345678901234567890}`} {
		if got := string(value.Canonical(parse(t, data))); got != data {
			t.Errorf("%s is written %s", data, got)
		}
	}
}

func TestFloatRefusesWhatIsNotFinite(t *testing.T) {
	for _, f := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		if v, err := value.Float(f); err == nil {
			t.Errorf("%v became %#v", f, v)
		}
	}
}
