package expr_test

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
)

// Each awkward thing that CEL can make is put in each place of a result.
func TestEveryResultIsAValueOrAnError(t *testing.T) {
	awkward := []string{
		`'%s'.format([b'\xff'])`, `'%s'.format([b'\xed\xa0\x80'])`, `'%s'.format([{'a': [b'\xc3']}])`, `'\u0000\uffff'`, `b'\xff'`,
		`0.0 / 0.0`, `-1.0 / 0.0`, `-0.0`, `5e-324`, `1.7976931348623157e308`, `1e20`, `18446744073709551615u`, `input.big`,
		`timestamp('9999-12-31T23:59:59-00:00')`, `duration('-2562047h')`, `google.protobuf.Timestamp{seconds: 9223372036854775807}`,
		`google.protobuf.Value{number_value: 0.0 / 0.0}`, `google.protobuf.Empty{}`, `google.protobuf.Any{}`,
		`type(1)`, `null`, `optional.none()`, `optional.of(optional.of(b'a'))`, `[1]`, `{}`,
		"cel.bind(x, 1, " + strings.Repeat("cel.bind(x, [[[[[dyn(x)]]]]], ", 20) + "x" + strings.Repeat(")", 21),
	}
	values := 0
	for _, place := range []string{`X`, `[X]`, `{'a': X}`, `{X: 1}`, `{X: 1, 'a': 2}`, `optional.of({'a': [{X: 1}]})`, `{X: 1}.map(k, k)`} {
		for _, part := range awkward {
			source := strings.Replace(place, "X", "dyn("+part+")", 1)
			got := run(t, source)
			if strings.HasPrefix(got, "run: ") || strings.HasPrefix(got, "load: ") {
				continue
			}
			values++
			if read, err := value.Parse([]byte(got)); err != nil || string(value.Canonical(read)) != got {
				t.Errorf("%s gives %s, which is read back as %v: %v", source, got, read, err)
			}
		}
	}
	if values < len(awkward) {
		t.Errorf("only %d expressions gave a value", values)
	}
}

func TestKeysThatCannotBeUsed(t *testing.T) {
	for source, want := range map[string]string{
		`{'%s'.format([b'\xff']): 1}`:                  "a key in the result is not Unicode text",
		`{b'a': 1}`:                                    "a map's keys must be strings",
		`{dyn([1]): 1, dyn([2]): 2}.map(k, k)`:         "its keys have no order",
		`{dyn(0.5): 1, dyn(1.5): 2}.all(k, k)`:         "its keys have no order",
		`{input.big: 1, input.n: 2}.map(k, string(k))`: "its keys have no order",
	} {
		if got := run(t, source); !strings.Contains(got, want) {
			t.Errorf("%s\n got %s\nwant …%s…", source, got, want)
		}
	}
}
