package schema_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/schema"
)

func try(source string) (*schema.Schema, error) {
	report := &document.Report{File: "f"}
	s := schema.Compile(document.YAML([]byte(source), report), report)
	return s, report.Err()
}

func compile(t *testing.T, source string) *schema.Schema {
	t.Helper()
	s, err := try(source)
	if err != nil {
		t.Fatalf("%.80s: %v", source, err)
	}
	return s
}

func parse(t *testing.T, data string) any {
	t.Helper()
	v, err := value.Parse([]byte(data))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// doubling has definitions that each apply the one before twice.
func doubling(levels int) string {
	source := fmt.Sprintf("$ref: '#/$defs/d%d'\n$defs:\n  d0: {type: string}\n", levels)
	for i := range levels {
		source += fmt.Sprintf("  d%d: {allOf: [{$ref: '#/$defs/d%d'}, {$ref: '#/$defs/d%[2]d'}]}\n", i+1, i)
	}
	return source
}

func TestCompileRefuses(t *testing.T) {
	for _, c := range []struct{ source, place, reason string }{
		{`string`, "f:1:1:", "expected a schema, such as {type: string}"},
		{`{type: interger}`, "f:1:8:", `did you mean "integer"?`},
		{`{type: [string, null]}`, "f:1:17:", `write "null" in quotes`},
		{`{items: {maximun: 3}}`, "f:1:10:", `did you mean "maximum"?`},
		{`{type: object, cents: {type: integer}}`, "f:1:16:", `go under "properties"`},
		{`{anyOf: [{format: emial}]}`, "f:1:19:", `did you mean "email"?`},
		{`{minimum: low}`, "f:1:11:", "not a valid schema"},
		{`{required: true}`, "f:1:12:", "not a valid schema"},
		{`{pattern: "("}`, "f:1:11:", "not a valid schema"},
		{`{$schema: draft-07}`, "f:1:11:", "leave $schema out"},
		{`{$ref: other.json}`, "f:1:8:", "must point into this schema"},
		{`{$ref: "#/$defs/absent"}`, "f:1:8:", "must point into this schema"},
		{`{$ref: "#/x-hidden", x-hidden: {maximun: 3}}`, "f:1:33:", `did you mean "maximum"?`},
		{`{$ref: "#"}`, "f:1:8:", "leads back to itself"},
		{`{items: {$ref: "#/$defs/a"}, $defs: {a: {not: {$ref: "#/$defs/a"}}}}`, "f:1:54:", "leads back to itself"},
		{doubling(60), "f:", "references multiply"},
	} {
		s, err := try(c.source)
		if got := fmt.Sprint(err); s != nil || !strings.HasPrefix(got, c.place) || !strings.Contains(got, c.reason) {
			t.Errorf("%.70s:\n got %s\nwant %s … %s", c.source, got, c.place, c.reason)
		}
	}
}

func TestCheck(t *testing.T) {
	const tree = `{properties: {id: {type: integer}, parts: {items: {$ref: "#"}}}}`
	for _, c := range []struct{ source, fits, unfit, message string }{
		{`{type: integer}`, `2.0`, `2.5`, "must be of type integer, not number"},
		{`{type: string}`, `"\u0000"`, `99999999999999999999`, "must be of type string, not number"},
		{`{maximum: 9007199254740992}`, `9007199254740992`, `9007199254740993`, "must be at most 9007199254740992, not 9007199254740993"},
		{`{exclusiveMinimum: 99999999999999999998}`, `99999999999999999999`, `99999999999999999998`, "must be more than 99999999999999999998, not 99999999999999999998"},
		{`{const: 99999999999999999999}`, `99999999999999999999`, `99999999999999999998`, "99999999999999999998 is not 99999999999999999999"},
		{`{multipleOf: 0.01}`, `19.99`, `0.015`, "must be a multiple of 0.01, not 0.015"},
		{`{enum: [no, on]}`, `"no"`, `false`, `false is not one of ["no","on"]`},
		{`{format: date}`, `"2024-02-29"`, `"2023-02-29"`, `"2023-02-29" is not a valid date`},
		{`{pattern: "^a$"}`, `"a"`, `"a\n"`, `"a\n" does not match ^a$`},
		{`{required: [b, a], x-note: 1}`, `{"a":1,"b":2}`, `{}`, `lacks "a","b"`},
		{`{additionalProperties: false}`, `{}`, `{"b":1,"a":2}`, `may not have "a","b"`},
		{`{anyOf: [{type: string}, {type: "null"}]}`, `null`, `1`, "fits none of the schemas under anyOf"},
		{tree, `{"parts":[{"id":1}]}`, `{"parts":[{},{"id":""}]}`, "parts.1.id: must be of type integer, not string"},
		{doubling(5), `""`, `[]`, "must be of type string, not array"},
	} {
		s := compile(t, c.source)
		if err := s.Check(parse(t, c.fits)); err != nil {
			t.Errorf("%s refuses %s: %v", c.source, c.fits, err)
		}
		if got := fmt.Sprint(s.Check(parse(t, c.unfit))); got != c.message {
			t.Errorf("%.60s of %s:\n got %s\nwant %s", c.source, c.unfit, got, c.message)
		}
	}
}

// A violation's words enter records, which a replay must derive again.
func TestViolationsAreStableAndShort(t *testing.T) {
	s := compile(t, `{additionalProperties: {const: 0}}`)
	v := parse(t, `{"g":1,"f":1,"e":1,"d":1,"c":1,"b":1,"a":"`+strings.Repeat("x", 1<<20)+`"}`)
	first, _ := errors.AsType[*schema.Violation](s.Check(v))
	if got := first.Error(); len(got) > 500 || !strings.HasSuffix(got, "e: 1 is not 0; and 2 more") || !slices.Equal(first.Path, []string{"a"}) {
		t.Errorf("got %.600s at %v", got, first.Path)
	}
	for range 10 {
		if got := s.Check(v).Error(); got != first.Error() {
			t.Fatalf("got %s, and then %s", first, got)
		}
	}
}

func TestCheckAppendAgreesWithCheck(t *testing.T) {
	for _, source := range []string{
		`true`, `{type: array}`, `{items: {type: integer}, maxItems: 3}`, `{uniqueItems: true}`,
		`{prefixItems: [{type: integer}], items: {type: string}}`, `{items: false}`, `{contains: {const: 1}, minContains: 0, maxContains: 1}`,
	} {
		s := compile(t, source)
		var list []any
		for _, item := range parse(t, `["a",1,1,"b",2,null,3,"b"]`).([]any) {
			longer := append(slices.Clone(list), item)
			want := s.Check(longer)
			if got := s.CheckAppend(list, item); fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%s of %v: got %v, want %v", source, longer, got, want)
			}
			if want == nil {
				list = longer
			}
		}
	}
}

func TestEnumerates(t *testing.T) {
	s := compile(t, `{properties: {a: {enum: [-v]}, b: {const: -1}, c: {$ref: "#/properties/a"}, d: {type: string}}}`)
	for property, want := range map[string]bool{"a": true, "b": false, "c": true, "d": false, "absent": false} {
		if s.Enumerates(property, "-v") != want {
			t.Errorf("%s lists -v: want %v", property, want)
		}
	}
	if !s.Enumerates("b", int64(-1)) {
		t.Error("const lists nothing")
	}
}

func TestNoSchemaAcceptsAllAndListsNothing(t *testing.T) {
	var s *schema.Schema
	if s.Check(1) != nil || s.CheckAppend(nil, 1) != nil || s.Shape() != nil || s.Enumerates("a", "-v") {
		t.Error("a nil schema has an opinion")
	}
}

func TestBoundsAreExact(t *testing.T) {
	const justOver = "5000.0000000000000000000000001"
	for _, c := range []struct{ schema, value, want string }{
		{`{multipleOf: 0.01}`, `19.99`, ""},
		{`{multipleOf: 0.01}`, `90071992547409.93`, ""},
		{`{multipleOf: 0.01}`, `0.30000000000000001`, "must be a multiple of 0.01, not 0.30000000000000001"},
		{`{maximum: 5000}`, `5000.00`, ""},
		{`{maximum: 5000}`, justOver, "must be at most 5000, not " + justOver},
		{`{exclusiveMaximum: ` + justOver + `}`, `5000`, ""},
		{`{exclusiveMinimum: 0}`, `1e-400`, ""},
		{`{type: integer}`, justOver, "must be of type integer, not number"},
		{`{enum: [0.1]}`, `0.10000000000000001`, "0.10000000000000001 is not one of [0.1]"},
		{`{uniqueItems: true}`, `[0.1, 0.10000000000000001]`, ""},
	} {
		got := ""
		if err := compile(t, c.schema).Check(parse(t, c.value)); err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s against %s gives %q, want %q", c.value, c.schema, got, c.want)
		}
	}
}
