package value_test

import (
	"crypto/sha256"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
)

func TestMerge(t *testing.T) {
	for _, c := range []struct{ base, over, want string }{
		{`{"a":{"b":1,"c":2},"d":3}`, `{"a":{"c":4,"e":5}}`, `{"a":{"b":1,"c":4,"e":5},"d":3}`},
		{`{"a":[1,2]}`, `{"a":[3]}`, `{"a":[3]}`},
		{`{"a":{"b":1}}`, `{"a":null}`, `{"a":null}`},
		{`1`, `{"a":1}`, `{"a":1}`},
	} {
		base, over := parse(t, c.base), parse(t, c.over)
		if got := value.Text(value.Merge(base, over)); got != c.want {
			t.Errorf("%s under %s is %s, want %s", c.base, c.over, got, c.want)
		}
		if value.Text(base) != c.base || value.Text(over) != c.over {
			t.Errorf("merging changed %s or %s", c.base, c.over)
		}
	}
}

func TestRewriteCopiesKeysAndScalars(t *testing.T) {
	const data = `{"a":["b",1,{"c":null}]}`
	v := parse(t, data)
	got := value.Rewrite(v, func(scalar any) any {
		if s, ok := scalar.(string); ok {
			return strings.ToUpper(s)
		}
		return scalar
	})
	if value.Text(got) != strings.ReplaceAll(strings.ToUpper(data), "NULL", "null") || value.Text(v) != data {
		t.Errorf("got %s, and the original is %s", value.Text(got), value.Text(v))
	}
}

func TestTypeName(t *testing.T) {
	for data, want := range map[string]string{
		`null`: "null", `true`: "boolean", `""`: "string", `1.0`: "integer", `99999999999999999999`: "integer",
		`1.5`: "number", `[]`: "array", `{}`: "object",
	} {
		if got := value.TypeName(parse(t, data)); got != want {
			t.Errorf("%s is of type %s, want %s", data, got, want)
		}
	}
}

func TestDigest(t *testing.T) {
	d := value.Sum("kind", []byte("a"), []byte("b"))
	if d != sha256.Sum256([]byte("kind\nab")) {
		t.Errorf("%s is not the hash of the domain, a line feed and the parts", d)
	}
	var back value.Digest
	written, _ := d.MarshalText()
	if err := back.UnmarshalText(written); err != nil || back != d || string(written) != d.String() {
		t.Errorf("%s comes back as %s, %v", written, back, err)
	}
	for _, bad := range []string{"", d.String() + "00", strings.Repeat("g", 64)} {
		if back.UnmarshalText([]byte(bad)) == nil {
			t.Errorf("%q passes for a digest", bad)
		}
	}
}
