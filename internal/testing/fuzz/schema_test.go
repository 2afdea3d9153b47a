package fuzz

import (
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/schema"
)

func compile(t *testing.T, source string) *schema.Schema {
	report := &document.Report{}
	n := document.YAML([]byte(source), report)
	var s *schema.Schema
	if report.Len() == 0 {
		s = schema.Compile(n, report)
	}
	if s == nil {
		checkExplained(t, []byte(source), report.Err())
	}
	return s
}

// FuzzSchema compares pawl's own reasoning about schemas with what the validator says of a value.
func FuzzSchema(f *testing.F) {
	for _, seed := range [][3]string{
		{`{type: integer, minimum: 1, maximum: 5}`, `{type: [number, "null"], minimum: 0, exclusiveMaximum: 6}`, `5`},
		{`{enum: [a, 1, null]}`, `{enum: [a, 1, null, {}]}`, `"a"`},
		{`{type: string, pattern: "^(a+)+$", maxLength: 3, format: email}`, `{type: string, minLength: 1}`, `"aa"`},
		{`{type: array, items: {type: integer, multipleOf: 2}, maxItems: 2, minItems: 1}`, `{items: {}, prefixItems: [{const: 2}], uniqueItems: true}`, `[2,4]`},
		{`{type: object, required: [a], properties: {a: {$ref: "#/$defs/x"}}, additionalProperties: false, $defs: {x: {type: array, items: {$ref: "#"}}}}`, `{required: [a]}`, `{"a":[{"a":[]}]}`},
		{`{anyOf: [{const: 1e21}, {not: {type: boolean}}], if: {minimum: 2}, then: false}`, `{oneOf: [true, {allOf: [{examples: [1], default: 2}]}]}`, `1.5`},
		{`{patternProperties: {"^a": {type: string}}, properties: {b: true}, unevaluatedProperties: false}`, `{additionalProperties: {type: string}}`, `{"ab":"c"}`},
	} {
		f.Add(seed[0], seed[1], seed[2])
	}
	f.Fuzz(func(t *testing.T, innerText, outerText, valueText string) {
		inner, outer := compile(t, innerText), compile(t, outerText)
		v, err := value.Parse([]byte(valueText))
		if inner == nil || err != nil {
			return
		}
		source := inner.Source.Value()
		normal := compile(t, string(value.Canonical(schema.Normalize(source, false))))
		for _, v := range []any{v, inner.Sample()} {
			fits := inner.Check(v) == nil
			if normal != nil && fits != (normal.Check(v) == nil) {
				t.Errorf("its normal form %s judges %#v otherwise", normal.Source.JSON(), v)
			}
			if fits && outer != nil && schema.Within(source, outer.Source.Value()) && outer.Check(v) != nil {
				t.Errorf("%#v fits the inner schema alone, which is said to be within the outer", v)
			}
			if list, _ := v.([]any); len(list) > 0 {
				rest, last := list[:len(list)-1], list[len(list)-1]
				if inner.Check(rest) == nil && fits != (inner.CheckAppend(rest, last) == nil) {
					t.Errorf("appending judges %#v otherwise", v)
				}
			}
		}
	})
}

// FuzzForeignSchema checks that another program's schema is refused, or can judge a value.
func FuzzForeignSchema(f *testing.F) {
	f.Add(`{"$schema":"http://json-schema.org/draft-07/schema#","definitions":{"a":{"items":[{"$ref":"#"}]}},"$ref":"#/definitions/a"}`, `[[1]]`)
	f.Add(`{"$dynamicAnchor":"a","properties":{"b":{"$dynamicRef":"#a","pattern":"(?=x)"}},"multipleOf":1e-9}`, `{"b":1e300}`)
	f.Fuzz(func(t *testing.T, source, valueText string) {
		s, err := schema.ForeignAsListed(schema.Mend(source))
		v, unread := value.Parse([]byte(valueText))
		if err != nil || unread != nil {
			return
		}
		// What is said of a value is recorded, so it must be the same each time.
		if first, second := s.Check(v), s.Check(v); (first == nil) != (second == nil) || first != nil && first.Error() != second.Error() {
			t.Errorf("it says %v, then %v", first, second)
		}
	})
}
