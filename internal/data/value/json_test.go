package value_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
)

func parse(t testing.TB, data string) any {
	t.Helper()
	v, err := value.Parse([]byte(data))
	if err != nil {
		t.Fatalf("%.80s: %v", data, err)
	}
	return v
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestParseKeepsValuesExactly(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	for data, want := range map[string]any{
		`9007199254740993`:        int64(9007199254740993),
		`-9223372036854775808`:    int64(-9223372036854775808),
		`9223372036854775808`:     value.Big("9223372036854775808"),
		`9007199254740993.0`:      int64(9007199254740993),
		`12345678901234567891e0`:  value.Big("12345678901234567891"),
		`2.0`:                     int64(2),
		`2e3`:                     int64(2000),
		`-0`:                      int64(0),
		`-0.0`:                    int64(0),
		`0.1`:                     value.Decimal("0.1"),
		`1e21`:                    value.Decimal("1e+21"),
		`0.10000000000000000555`:  value.Decimal("0.10000000000000000555"),
		`"a\u0000b"`:              "a\x00b",
		`"\ud83d\ude00 שלום 你好"`:  "😀 שלום 你好",
		" \r\n[null, true, {}]\n": []any{nil, true, map[string]any{}},
		`{"":[],"a":{"b":false}}`: map[string]any{"": []any{}, "a": map[string]any{"b": false}},
		`"` + long + `"`:          long,
	} {
		if got := parse(t, data); !value.Equal(got, want) {
			t.Errorf("%.80s is %T %.80v, want %T", data, got, got, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct{ data, reason string }{
		{``, "there is no JSON value"},
		{`{"a":1,"\u0061":2}`, `the key "a" is repeated`},
		{`{"a":[1`, "ends early"},
		{`1 2`, "more follows"},
		{`[1,]`, "not valid JSON"},
		{`NaN`, "not valid JSON"},
		{`"\ud800"`, "not valid JSON"},
		{"\"\xff\"", "not valid JSON"},
		{`1e1000`, "more than the limit of 1000 digits"},
		{`1e-1000`, "more than the limit of 1000 digits"},
		{`1e99999999999999999999`, "more than the limit of 1000 digits"},
		{`-1e-99999999999999999999`, "more than the limit of 1000 digits"},
		{"0." + strings.Repeat("3", 1000), "more than the limit of 1000 digits"},
		{strings.Repeat("9", 1001), "more than the limit of 1000 digits"},
		{nested(value.MaxDepth + 1), "more than 100 levels"},
		{strings.Repeat(`{"a":`, 100_000), "more than 100 levels"},
	} {
		_, err := value.Parse([]byte(c.data))
		syntax, ok := errors.AsType[*value.SyntaxError](err)
		if !ok || !strings.Contains(syntax.Reason, c.reason) || syntax.Offset > len(c.data) {
			t.Errorf("%.40s: got %#v, want %q", c.data, err, c.reason)
		}
	}
	if _, depth := value.Measure(parse(t, nested(value.MaxDepth))); depth != value.MaxDepth {
		t.Errorf("the deepest value measures %d levels", depth)
	}
}

func TestGoValuesKeepEveryDigit(t *testing.T) {
	type order struct {
		ID    uint64 `json:"id"`
		Extra any    `json:"extra,omitempty"` // which leaves the struct to the library
	}
	const data = `{"extra":[9007199254740993,18446744073709551616,0.5,0.1234567890123456789012345678],"id":18446744073709551615}`
	var o order
	if err := value.Unmarshal([]byte(data), &o); err != nil {
		t.Fatal(err)
	}
	if got, err := value.Marshal(o); err != nil || string(got) != data {
		t.Errorf("Marshal gives %s, %v", got, err)
	}
	if got, err := value.From(o); err != nil || !value.Equal(got, parse(t, data)) {
		t.Errorf("From gives %#v, %v", got, err)
	}
	if got, err := json.Marshal(parse(t, data)); err != nil || string(got) != data {
		t.Errorf("encoding/json gives %s, %v", got, err)
	}
}

func TestFromRefuses(t *testing.T) {
	for name, v := range map[string]any{
		"a channel":    make(chan int),
		"broken UTF-8": "\xff",
		"too large":    strings.Repeat("x", value.MaxBytes),
	} {
		if _, err := value.From(v); err == nil {
			t.Errorf("%s became a value", name)
		}
	}
}

// FuzzParse holds that whatever parses has canonical bytes that parse to the same.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"b":[1,2.5,-0.0,1e21,1e-7],"a":"\u0000\u2028"}`, `123456789012345678901234567890`, `1.5e300`,
		`999999999999999999999.0`, `1e20`, `5e-324`, `{"a":1,"a":2}`, `[`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := value.Parse(data)
		if err != nil {
			return
		}
		if again := parse(t, string(value.Canonical(v))); !value.Equal(v, again) {
			t.Errorf("%#v comes back as %#v", v, again)
		}
	})
}

// These words are recorded, and machines read them, so no upgrade of the library may change one.
func TestTheWordsOfEachSyntaxError(t *testing.T) {
	const mistyped = "; look for a missing comma or colon, or a mistyped number, true, false or null"
	for source, want := range map[string]string{
		``:                 "there is no JSON value",
		`{"a": [1`:         "the JSON ends early; close every bracket and quote",
		`{"a": 1, "a": 2}`: `the key "a" is repeated; keep one`,
		`1 2`:              "more follows the JSON value; give exactly one",
		`Here it is`:       "not valid JSON: unexpected 'H', where a value should start",
		`{"a": NaN}`:       "not valid JSON: unexpected 'N', where a value should start",
		`[“a”]`:            "not valid JSON: unexpected character U+201C, where a value should start",
		`{a: 1}`:           "not valid JSON: unexpected 'a', where a key in double quotes should start",
		`{1: 1}`:           "not valid JSON: unexpected '1', where a key in double quotes should start",
		`{"a": 1, b: 2}`:   "not valid JSON: unexpected 'b', where the next item, or key in double quotes, should start",
		`[1, ]`:            "not valid JSON: a comma comes before a closing bracket; remove it",
		`{"a": 1,}`:        "not valid JSON: a comma comes before a closing bracket; remove it",
		`[1 2]`:            "not valid JSON: unexpected '2'" + mistyped,
		`{"a" 1}`:          "not valid JSON: unexpected '1'" + mistyped,
		`[trux]`:           "not valid JSON: unexpected 'x'" + mistyped,
		`[1.e]`:            "not valid JSON: unexpected 'e'" + mistyped,
		`[1}`:              "not valid JSON: unexpected '}'" + mistyped,
		"\"a\nb\"":         "not valid JSON: the control character U+000A must be escaped, within a string",
		"\"a\xff\"":        "not valid JSON: the text is not UTF-8",
		`"a\ud800"`:        `not valid JSON: \ud800 is half of a surrogate pair`,
		`"a\q"`:            `not valid JSON: a backslash starts no escape that JSON has; write \\ for a backslash`,
	} {
		if _, err := value.Parse([]byte(source)); err == nil || err.Error() != want {
			t.Errorf("%s\n got %v\nwant %s", source, err, want)
		}
	}
}
